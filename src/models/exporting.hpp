#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/types.hpp"

namespace rankfold {

/// How a model's rows appear in exported tables, after their ids and vectors.
class Exporting {
 public:
  virtual ~Exporting() = default;

  /// The column name of each extra; an empty name leaves it out.
  [[nodiscard]] virtual std::vector<std::string> extra_names(
      Side side, std::span<const double> shared) const = 0;

  /// Restates a row's extras as their names say.
  virtual void restate_extras(Side /*side*/, std::span<const double> /*shared*/,
                              std::span<float> /*extras*/) const {}
};

}  // namespace rankfold
