#pragma once

#include <memory>

#include "models/method.hpp"

namespace rankfold {

/// One of the things that a model learns from its ratings, one after another.
struct Component {
  std::unique_ptr<const Method> method;
  // The first has none of the following: it is the model that the options name.
  std::string name{};  ///< Its group in a file.
  std::uint32_t sweeps = 0;
  std::string heading{};  ///< What the summary says when its training starts.
  std::string note{};
};

/// One part of a model, without its rows.
struct PartSpec {
  const Component& component;
  const Method& method;
  std::size_t number;  ///< Among those of its component.
  std::string group;
  std::vector<TableSpec> tables;
};

/// A model, with its options fixed and before any training.
struct Components {
  std::vector<Component> all;
  bool use_times = false;  ///< Their half-sweeps read the ratings' times.

  [[nodiscard]] const Method& main() const { return *all.front().method; }

  /// Those of the further components.
  [[nodiscard]] std::vector<std::string> names() const;

  /// Without the further components that have other names, as for a model from before they existed.
  [[nodiscard]] Components only(std::span<const std::string> kept) &&;

  /// So many of the main method, and then one for each further component. This must outlive them.
  [[nodiscard]] std::vector<PartSpec> parts(Count of_main) const;

  /// Those that stages train.
  [[nodiscard]] std::vector<PartSpec> stages() const {
    return parts(main().regimen.stages.count());
  }

  /// What an engine is planned for, in training or in fold-in.
  [[nodiscard]] std::vector<HalfSweepCost> half_sweeps(bool of_fold_in = false) const;

  /// The k of the first method that takes features; zero if none does.
  [[nodiscard]] std::size_t feature_factors() const;
};

}  // namespace rankfold
