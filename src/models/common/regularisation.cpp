#include "models/common/regularisation.hpp"

#include "core/units.hpp"
#include "rankfold/options/training.hpp"

namespace rankfold {

Weighting read_weighting(OptionReader& reader) {
  return static_cast<Weighting>(reader.choice(option::weighting));
}

double equivalent_lambda(double lambda, Weighting weighting, const RatingSummary& data) {
  const double typical = static_cast<double>(data.ratings) /
                         std::sqrt(data.rated(Side::users) * data.rated(Side::items));
  if (weighting == Weighting::count) lambda /= std::sqrt(typical);
  if (weighting == Weighting::none) lambda *= std::sqrt(typical);
  return to_three_digits(lambda);
}

}  // namespace rankfold
