#include "models/implicit/implicit_options.hpp"

#include "core/error.hpp"
#include "core/units.hpp"
#include "models/implicit/implicit.hpp"
#include "models/registry.hpp"
#include "rankfold/options/training.hpp"

namespace rankfold {
namespace {

constexpr double usual_exponent = 0.25;

/// Zero if the data is to decide.
std::size_t read_factors(OptionReader& reader) {
  if (reader.is_word(option::factors, automatic)) return 0;
  return reader.get(up_to(option::factors, option::most_factors));
}

MethodFactory read_implicit(OptionReader& reader, std::uint64_t seed) {
  // A λ that was not chosen for the data may leave the rows' systems much harder.
  if (reader.has(option::lambda) && !reader.is_word(option::lambda, automatic))
    reader.use_defaults({option::sweeps(20), option::cg_steps(2)});
  return factory_of<Implicit>(ImplicitOptions(reader, seed));
}

}  // namespace

ImplicitOptions::ImplicitOptions(OptionReader& reader, std::uint64_t its_seed)
    : rows(reader, read_factors(reader)),
      alpha(reader.find(alpha_option)),
      half_life(read_half_life(reader)),
      seed(its_seed) {
  reader.use_defaults({option::lambda(automatic)});
  if (!reader.is_word(option::lambda, automatic)) lambda = reader.get(option::lambda);
  // An α or a λ that comes alone means what it does in the published form.
  reader.use_defaults({confidence_exponent_option(alpha ? 0 : usual_exponent),
                       value_exponent_option(alpha ? 1 : usual_exponent),
                       penalty_exponent_option(usual_exponent)});
  confidence_exponent = reader.get(confidence_exponent_option);
  value_exponent = reader.get(value_exponent_option);
  if (reader.is_given(option::weighting) && reader.is_given(penalty_exponent_option))
    refuse("give {} or {}, not both", option::weighting, penalty_exponent_option);
  if (reader.is_given(option::weighting) ||
      (!reader.has(penalty_exponent_option) && (lambda || reader.has(option::weighting)))) {
    weighting = read_weighting(reader);
  } else {
    penalty_exponent = reader.get(penalty_exponent_option);
  }
}

ImplicitOptions ImplicitOptions::suited_to(const RatingSummary& data) const {
  const double size = std::sqrt(data.rated(Side::users) * data.rated(Side::items));
  const double length = static_cast<double>(data.ratings) / size;  // Of a typical row.
  const double sparsity = std::sqrt(size / length);
  const double mean = data.mean_size() > 0 && !ignores_values ? data.mean_size() : 1;

  ImplicitOptions suited = *this;
  if (rows.k == 0) {
    const auto nearest =
        static_cast<Count>(std::exp2(std::round(std::log2(2.5 * std::sqrt(size)))));
    suited.rows.k = std::min({nearest, Count{256}, data.rows.users - data.unrated.users,
                              data.rows.items - data.unrated.items});
  }
  suited.rows.suit(data);
  // The sparser the data, the more an observed pair has to weigh against all the others.
  suited.alpha = alpha.value_or(to_three_digits(0.6 * sparsity / mean));
  return suited;
}

ModelKind implicit_kind() {
  return {.name = "implicit",
          .summary = "ALS for clicks and counts",
          .feedback = Feedback::counts,
          .most_factors = option::most_factors,
          .own_options = {alpha_option, confidence_exponent_option, value_exponent_option,
                          penalty_exponent_option},
          .defaults = {option::factors(automatic), option::sweeps(8), option::cg_steps(1),
                       option::links(100)},
          .read = read_implicit};
}

}  // namespace rankfold
