#include "models/common/decay.hpp"

#include "core/error.hpp"
#include "rankfold/options/training.hpp"

namespace rankfold {

std::optional<double> read_half_life(OptionReader& reader) {
  const std::optional<Seconds> given = reader.find(option::half_life);
  if (!given) return std::nullopt;
  if (given->count() <= 0) refuse("{} must be more than zero, such as 90d", option::half_life);
  return given->count();
}

}  // namespace rankfold
