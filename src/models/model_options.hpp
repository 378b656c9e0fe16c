#pragma once

#include "models/registry.hpp"

namespace rankfold {

/// The options that decide what training produces, read and checked.
struct ModelOptions {
  const ModelKind* kind = nullptr;
  std::uint64_t seed = 0;
  std::uint32_t sweeps = 0;             ///< At most, in each stage.
  std::optional<double> tolerance = 0;  ///< Zero for none, and nothing if the method decides.
  std::uint32_t patience = 0;           ///< Zero for none.
  Times times = Times::none;
  bool depends_on_times = false;  ///< If the ratings have any.
  Settings settings;  ///< All of them, with the defaults that do not depend on the ratings.

  /// Refuses any option that the model has no use for. Only a run that `stops_early` on validation
  /// data gets a default patience. The `inherited` options of an earlier run of the same model come
  /// before the defaults.
  explicit ModelOptions(const Settings& given, bool stops_early = false,
                        const Settings& inherited = {});

  /// Those of the options that their model has no use for.
  static Settings unread(const Settings& given);

  [[nodiscard]] Components build(const RatingSummary& data) const;

  [[nodiscard]] Feedback feedback() const { return kind->feedback; }

  [[nodiscard]] double tolerance_for(const Method& method) const;

  /// `settings`, and the defaults that the ratings have decided.
  [[nodiscard]] Settings settings_of(const Method& method) const;

 private:
  ModelOptions() = default;
  OptionReader read(const Settings& given, bool stops_early, const Settings& inherited);

  MethodFactory main_;
  std::vector<ComponentFactory> further_;
};

}  // namespace rankfold
