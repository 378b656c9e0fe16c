#include "models/common/options.hpp"

#include "core/error.hpp"

namespace rankfold {

Weighting read_weighting(SettingsReader& settings) {
  return static_cast<Weighting>(settings.choice("weighting", {"count", "sqrt", "none"}, 1));
}

double to_three_digits(double value) { return std::stod(fmt::format("{:.3g}", value)); }

double equivalent_lambda(double lambda, Weighting weighting, const RatingSummary& data) {
  const double typical =
      static_cast<double>(data.ratings) /
      std::sqrt(static_cast<double>(data.rows.users) * static_cast<double>(data.rows.items));
  if (weighting == Weighting::count) lambda /= std::sqrt(typical);
  if (weighting == Weighting::none) lambda *= std::sqrt(typical);
  return to_three_digits(lambda);
}

PerSide<bool> read_bias(SettingsReader& settings) {
  const std::size_t sides = settings.choice("bias", {"none", "user", "both"}, 2);
  return {sides >= 1, sides == 2};
}

std::optional<double> read_one_lambda(SettingsReader& settings) {
  if (!settings.has("lambda")) return std::nullopt;
  return settings.number("lambda", 0, 0, 1e3 * largest_coefficient);
}

}  // namespace rankfold
