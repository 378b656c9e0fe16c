#include "models/common/options.hpp"

#include "core/error.hpp"
#include "core/random.hpp"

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

RatingScale::RatingScale(const RatingSummary& data, bool centred)
    : offset(centred ? data.mean : 0),
      unit(centred ? data.deviation : std::hypot(data.mean, data.deviation)),
      lowest(data.lowest),
      highest(data.highest) {
  if (unit < std::numeric_limits<float>::min()) unit = 1;
}

void randomise(const Engine& engine, Side side, Factors& factors, std::uint64_t seed,
               std::uint32_t stage, double length) {
  const std::size_t k = factors.shape().k;
  const auto width = static_cast<float>(length * std::sqrt(12.0 / static_cast<double>(k)));
  engine.for_each_row(side, [&](const Engine::OwnRow& row) {
    const std::span vector(factors.vector(row.local), k);
    Random({seed, static_cast<std::uint32_t>(side), stage, 0, row.number}).fill_uniform(vector);
    for (float& value : vector) value = (value - 0.5F) * width;
  });
}

}  // namespace rankfold
