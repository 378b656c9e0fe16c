#include "models/implicit/implicit.hpp"

#include "core/units.hpp"
#include "kernels/matrix.hpp"
#include "models/common/basis.hpp"
#include "models/implicit/structure.hpp"
#include "rankfold/options/training.hpp"
#include "solvers/row_sums.hpp"

namespace rankfold {
namespace {

/// The values' sizes, to a power.
void raise(std::span<float> values, double exponent) {
  for (float& value : values) value = std::abs(value);
  if (exponent == 1) return;
  if (exponent == 0.25) {
    for (float& value : values) value = std::sqrt(std::sqrt(value));
    return;
  }
  for (float& value : values) value = value > 0 ? std::pow(value, static_cast<float>(exponent)) : 0;
}

float is_rated(Count ratings) { return ratings > 0 ? 1 : 0; }

/// Σ v vᵀ, without the extra.
std::vector<double> square_of(const Moments& moments) {
  const std::size_t k = moments.sums.size() - 1;
  std::vector<double> gram(k * k);
  for (std::size_t i = 0; i < k; ++i) std::copy_n(&moments.products[i * (k + 1)], k, &gram[i * k]);
  return gram;
}

}  // namespace

Implicit::Implicit(const ImplicitOptions& options, const RatingSummary& data)
    : options_(options.suited_to(data)),
      k_(options_.rows.k),
      alpha_(options_.alpha.value_or(0)),
      mean_value_(options.ignores_values ? 1 : data.mean_size()),
      unrated_(data.unrated),
      decay_(options.half_life, data),
      features_(data,
                {.k = k_, .first_table = both_sides.size(), .first_number = feature_numbers}) {
  if (options_.rows.nonnegative) refuse_features(data, option::nonnegative());
  for (const Side side : both_sides) mean_length_[side] = data.mean_length(side);
  // Where every value is the same, no power changes it.
  if (data.lowest == data.highest) options_.value_exponent = 1;
  own_traits = {
      .measure = Measure::ndcg,
      .training_error = "loss",
      .advice = fmt::format("lower {} or raise {}", alpha_option, option::lambda),
      .hyperparameters = {{"lambda", {options_.lambda.value_or(lambda_for(1))}},
                          {"alpha", {alpha_}, "lambda"}},
      .decided = {{"factors", std::to_string(k_)}},
      .opening_sweeps = features_.opening_sweeps(),
      .half_sweeps = options_.rows.half_sweeps({shape().extras, shape().extras}),
      .fold_in_half_sweeps = options_.rows.exact().half_sweeps({shape().extras, shape().extras}),
      .axes = k_};
  for (const Side side : both_sides)
    own_traits.half_sweeps.push_back({side, structure_shape, 0, 0});
}

std::vector<TableSpec> Implicit::tables(std::size_t /*part*/) const {
  std::vector<TableSpec> specs{{"users", Side::users, shape()}, {"items", Side::items, shape()}};
  features_.add_tables(specs);
  return specs;
}

void Implicit::initialise(Engine& engine, Part& part, std::uint32_t /*stage*/) const {
  initialise_items(engine, part, options_.rows, options_.seed, 1);
}

SweepLoss Implicit::sweep(Engine& engine, Part& part, Step step) const {
  const bool may_turn = !options_.rows.nonnegative;
  if (part.shared.empty()) {
    for (const Side side : both_sides) weigh_rows(engine, side, part, true);
    part.shared = {
        mean_value_ > 0 ? mean_value_ / mean_confidence(engine, part) : 1,
        options_.lambda ? *options_.lambda : lambda_for(structure_of(engine, options_.seed))};
    keep_item_gram(part, gram_of(engine, Side::items, part, may_turn));
  }
  const auto half_sweep = [&](Side side, std::span<const double> gram) {
    const RowLoss loss = solve(engine, side, part, gram, step.sweep);
    features_.update(engine, part, side, step.sweep);
    return loss;
  };
  const RowLoss users = half_sweep(Side::users, item_gram(part.shared));
  const RowLoss items = half_sweep(Side::items, gram_of(engine, Side::users, part, may_turn));
  keep_item_gram(part, gram_of(engine, Side::items, part, may_turn));
  features_.place_unrated(engine, part, FeaturePrior::Purpose::lists);
  if (features_.shifts(part, Side::items, step.sweep) != nullptr)
    features_.lean_to_places(engine, part, false);
  return {items.data + items.penalty + users.penalty,
          items.data / static_cast<double>(engine.ratings())};
}

// Nothing is turned, so that the other rows keep their bits.
RowLoss Implicit::fit_rows(Engine& engine, Side side, Part& part, std::size_t /*index*/) const {
  const auto whole_gram = [&](Side of) { return square_of(engine.moments(part[of])); };
  if (part.shared.empty()) {
    part.shared = {1, options_.lambda.value_or(0)};
    keep_item_gram(part, whole_gram(Side::items));
  }
  weigh_rows(engine, side, part, false);
  if (side == Side::users) return solve(engine, side, part, item_gram(part.shared), std::nullopt);

  const RowLoss loss = solve(engine, side, part, whole_gram(Side::users), std::nullopt);
  if (features_.has(side)) {
    // Users have not had the time to pass over these items, so the Gram matrix stays as it is.
    features_.lean_to_places(engine, part, true);
  } else {
    keep_item_gram(part, whole_gram(side));
  }
  return loss;
}

bool Implicit::fits_users_from_their_items(std::span<const double> shared) const {
  return !shared.empty();
}

std::string Implicit::describe(std::span<const double> shared) const {
  std::string more = features_.describe(shared);
  if (options_.lambda) return more;
  return fmt::format("{} suits the data{}{}", option::lambda(shared[used_lambda]),
                     more.empty() ? "" : "; ", more);
}

/// The penalty takes λ off each singular value of the weighted pairs, and noise alone has values up
/// to the edge below. Where there are clear tastes, much of what lies under that edge is signal
/// too. Where there are none, all of it has to go, and then the lists are those by popularity.
double Implicit::lambda_for(double structure) const {
  const double edge = std::sqrt(mean_length_.users) + std::sqrt(mean_length_.items);
  const double clarity = structure / 0.15;
  const double typical = std::sqrt(mean_length_.users * mean_length_.items);
  // Popularity's own singular value is at least `typical`, and has to survive.
  const double ridge = (1 + alpha_ * mean_value_) *
                       std::min(edge * (0.5 + 0.5 / (1 + clarity * clarity)), 0.7 * typical);
  return to_three_digits(ridge /
                         Penalty(1, options_.weighting.value_or(Weighting::sqrt)).ridge(typical));
}

/// A row with n ratings weighs (n / mean n)^−exponent.
void Implicit::weigh_rows(const Engine& engine, Side side, Part& part, bool also_unrated) const {
  if (!has_weights()) return;
  engine.for_each_row(side, [&](const Engine::OwnRow& row) {
    if (row.ratings == 0 && !also_unrated) return;
    part[side].extras(row.local)[weight_extra] = static_cast<float>(
        std::pow(static_cast<double>(std::max(row.ratings, Count{1})) / mean_length_[side],
                 -options_.confidence_exponent));
  });
}

/// Over the observed pairs, of what α multiplies.
double Implicit::mean_confidence(Engine& engine, Part& part) const {
  if (!has_weights() && options_.value_exponent == 1) return mean_value_;
  const PairTerms terms{{0, shape().extras}, [&](RowView user, RowView item, TimedRating rating) {
                          float value = rating.value;
                          if (options_.ignores_values) value = 1;
                          raise({&value, 1}, options_.value_exponent);
                          value *= decay_ ? decay_.of(rating.time) : 1;
                          return has_weights()
                                     ? value * user.extras[weight_extra] * item.extras[weight_extra]
                                     : value;
                        }};
  const RowLoss sum = engine.half_sweep(Side::users, part[Side::items], part[Side::users],
                                        solvers_of<PairSum>(terms));
  return sum.data > 0 ? sum.data / static_cast<double>(engine.ratings()) : mean_value_;
}

/// The Gram matrix of a side, through which all unobserved pairs enter: its diagonal if the part
/// may be turned to its axes, and otherwise all of it.
std::vector<double> Implicit::gram_of(const Engine& engine, Side side, Part& part,
                                      bool may_turn) const {
  // Nobody has passed over a row that is known only from its features.
  const bool has_unrated = unrated_[side] > 0;
  const Factors rated = has_unrated ? engine.row_weights(side, is_rated) : Factors();
  const Moments moments = engine.moments(part[side], has_unrated ? &rated : nullptr);
  return may_turn ? turn_to_axes(part, moments) : square_of(moments);
}

void Implicit::keep_item_gram(Part& part, std::span<const double> gram) const {
  part.shared.resize(features_.numbers_end());
  part.shared.insert(part.shared.end(), gram.begin(), gram.end());
}

LeastSquaresProblem Implicit::problem_of(Side side, std::span<const double> shared) const {
  const auto read_values = [this](const RowBlock& ratings, float* out) {
    if (!options_.ignores_values) return ratings.read_ratings(out);
    std::fill_n(out, ratings.block.size(), 1);
  };
  const auto targets = [=](const RowBlock& ratings, float* out) {
    read_values(ratings, out);
    for (float& value : std::span(out, ratings.block.size())) value = value > 0 ? 1 : 0;
  };
  const auto alpha = static_cast<float>(alpha_ * (shared.empty() ? 1 : shared[confidence_unit]));
  const auto weights = [=, this](const RowBlock& ratings, float* out) {
    const Block& block = ratings.block;
    read_values(ratings, out);
    raise({out, block.size()}, options_.value_exponent);
    for (std::size_t j = 0; decay_ && j < block.size(); ++j) out[j] *= decay_.of(ratings.time(j));
    if (!has_weights()) return kernels::scale(alpha, out, out, kernels::padded(block.size()));
    const float own = alpha * ratings.own[weight_extra];
    for (std::size_t j = 0; j < block.size(); ++j) out[j] *= own * block.extras(j)[weight_extra];
  };
  LeastSquaresProblem problem{.k = k_,
                              .targets = targets,
                              .weights = weights,
                              .form = LeastSquaresProblem::Form::picks,
                              .own_extras = has_weights() ? shape().extras : 0};
  const double lambda = shared.empty() ? options_.lambda.value_or(0) : shared[used_lambda];
  const double exponent = options_.penalty_exponent;
  problem.charges.ridge =
      options_.weighting ? Penalty(lambda, *options_.weighting)
                         : Penalty(lambda * std::pow(mean_length_[side], 0.5 - exponent), exponent);
  return problem;
}

RowLoss Implicit::solve(Engine& engine, Side side, Part& part, std::span<const double> gram,
                        std::optional<std::uint32_t> sweep) const {
  LeastSquaresProblem problem = problem_of(side, part.shared);
  if (const Factors* shifts = features_.shifts(part, side, sweep))
    problem.charges.shifts = {shifts};
  FactorTable square;
  if (gram.size() == k_) {
    std::ranges::copy(gram, problem.charges.spread.vector());
  } else {
    square = FactorTable({k_, 0}, kernels::padded(k_));
    for (std::size_t i = 0; i < k_; ++i) std::copy_n(&gram[i * k_], k_, square.vector(i));
    problem.gram = square.vector(0);
  }
  return solve_least_squares(engine, side, part, sweep ? options_.rows : options_.rows.exact(),
                             problem);
}

void Implicit::add_evidence(const Pair& pair, std::span<double> evidence) const {
  evidence[0] = score_of(pair, k_);
}

double Implicit::loss(const Pair& pair, float value) const {
  const double error = score_of(pair, k_) - (value > 0 ? 1.0 : 0.0);
  return error * error;
}

void Implicit::add_scores(const ScoreRun& run) const {
  std::copy_n(run.products, run.count, run.scores);
}

std::vector<std::string> Implicit::extra_names(Side /*side*/,
                                               std::span<const double> /*shared*/) const {
  return std::vector<std::string>(shape().extras);
}

}  // namespace rankfold
