#pragma once

// The options of `implicit`, and the defaults that suit the data's shape.

#include "models/common/decay.hpp"
#include "models/common/least_squares.hpp"

namespace rankfold {

inline constexpr NumberOption alpha_option{
    {.name = "alpha",
     .value = "A",
     .most = largest_coefficient,
     .help = "implicit: a pair's confidence is 1 + A * value (the default suits the data)"}};
inline constexpr NumberOption confidence_exponent_option{
    {.name = "confidence-exponent",
     .value = "E",
     .most = 1,
     .help = "implicit: divide A by the user's and the item's popularity to this power (default: "
             "0.25, but 0 if --alpha is given)"}};
inline constexpr NumberOption value_exponent_option{
    {.name = "value-exponent",
     .value = "E",
     .most = 1,
     .help =
         "implicit: raise the values to this power, keeping their mean (default: 0.25, but 1 if "
         "--alpha is given)"}};
inline constexpr NumberOption penalty_exponent_option{
    {.name = "penalty-exponent",
     .value = "E",
     .most = 1,
     .help = "implicit: how a row's penalty grows with its popularity, where 0.5 is --weighting "
             "sqrt (default: 0.25, unless --lambda or --weighting is given)"}};

/// Those that are optional have defaults that depend on the data.
struct ImplicitOptions {
  LeastSquaresOptions rows;  ///< With k = 0 for the default.
  std::optional<double> lambda;
  std::optional<double> alpha;
  double confidence_exponent = 0;
  double value_exponent = 1;
  std::optional<Weighting> weighting;  ///< If there is none, the next one holds.
  double penalty_exponent = 0;
  std::optional<double> half_life;
  std::uint64_t seed;
  bool ignores_values = false;  ///< Every rating counts one.
  bool has_objective = true;    ///< Otherwise a sweep reports only the items' part of it.
  float overshoot = 1;          ///< See LeastSquaresProblem.

  ImplicitOptions(OptionReader& reader, std::uint64_t its_seed);

  /// With k and α filled in. The default λ takes a look at the pairs themselves.
  [[nodiscard]] ImplicitOptions suited_to(const RatingSummary& data) const;
};

}  // namespace rankfold
