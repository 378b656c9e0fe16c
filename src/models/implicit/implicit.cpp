#include "models/implicit/implicit.hpp"

#include "core/option_key.hpp"
#include "core/units.hpp"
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

// A part's numbers.
constexpr std::string_view confidence_unit = "confidence_unit";  ///< Scales them to their mean.
constexpr std::string_view used_lambda = "lambda";
constexpr std::string_view by_popularity = "by_popularity";  ///< One if that is all that it knows.
constexpr std::string_view gram_diagonal = "item_gram_diagonal";
constexpr std::string_view gram_square = "item_gram";

void keep_item_gram(Part& part, Implicit::Gram gram) {
  part.numbers[gram_diagonal] = std::move(gram.diagonal);
  part.numbers[gram_square] = std::move(gram.square);
}

}  // namespace

FactorTable Implicit::Gram::as_table(std::size_t k) const {
  FactorTable table({k, 0}, square.empty() ? 0 : kernels::padded(k));
  for (std::size_t i = 0; i < square.size() / k; ++i)
    std::copy_n(&square[i * k], k, table.vector(i));
  return table;
}

Implicit::Gram Implicit::item_gram(const Numbers& numbers) {
  return {numbers[gram_diagonal], numbers[gram_square]};
}

Implicit::Implicit(const ImplicitOptions& options, const RatingSummary& data)
    : Method(PartLayout(options.suited_to(data).rows.k)),
      options_(options.suited_to(data)),
      k_(options_.rows.k),
      alpha_(options_.alpha.value_or(0)),
      mean_value_(options.ignores_values ? 1 : data.mean_size()),
      pairs_(static_cast<double>(data.ratings)),
      unrated_(data.unrated),
      decay_(options.half_life, data),
      features_(data, layout) {
  if (options_.rows.nonnegative) refuse_features(data, option::nonnegative());
  for (const Side side : both_sides) mean_length_[side] = data.mean_length(side);
  // Where every value is the same, no power changes it.
  if (data.lowest == data.highest) options_.value_exponent = 1;
  layout.add_biases({});  // They stay zero.
  for (const Side side : both_sides) {
    if (has_weights()) weight_column_ = layout.add_column(side, {"weight"});
  }
  layout.numbers.declare(confidence_unit, {1});
  layout.numbers.declare(used_lambda, {options_.lambda.value_or(0)});
  layout.numbers.declare(by_popularity, {0}, true);
  layout.numbers.declare(gram_diagonal, {});
  layout.numbers.declare(gram_square, {});
  regimen = {
      .measure = Measure::ndcg,
      .training_error = "loss",
      .advice = fmt::format("lower {} or raise {}", alpha_option, option::lambda),
      .hyperparameters = {{key_of(option::lambda), {options_.lambda.value_or(lambda_for(1))}},
                          {key_of(alpha_option), {alpha_}, key_of(option::lambda)}},
      .decided = {{key_of(option::factors), std::to_string(k_)}},
      .opening_sweeps = features_.opening_sweeps()};
  footprint = {.half_sweeps = options_.rows.half_sweeps(layout),
               .fold_in_half_sweeps = options_.rows.exact().half_sweeps(layout),
               .copied_bytes = options_.rows.halving.bytes(layout.shape(Side::users).extras),
               .axes = k_};
  for (const Side side : both_sides) footprint.half_sweeps.push_back({side, structure_shape, 0, 0});
}

void Implicit::initialise(Engine& engine, Part& part, std::uint32_t /*stage*/) const {
  initialise_items(engine, part, options_.rows, options_.seed, 1);
}

/// Before the first sweep.
void Implicit::take_stock(Engine& engine, Part& part) const {
  for (const Side side : both_sides) weigh_rows(engine, side, part, true);
  if (mean_value_ > 0)
    part.numbers.at(confidence_unit) = mean_value_ / mean_confidence(engine, part);
  bool is_popularity = false;
  if (!options_.lambda) {
    const double structure = structure_of(engine, options_.seed);
    part.numbers.at(used_lambda) = lambda_for(structure);
    // Where users have only a pick or two, no penalty parts popularity from noise.
    const double length = mean_length_.users;
    is_popularity = pairs_ >= 200 && length < 6 && structure * length * length < 1;
  }
  // An earlier model that knew only popularity has no other factors from which to start.
  if (std::exchange(part.numbers.at(by_popularity), is_popularity ? 1 : 0) > 0)
    initialise(engine, part, 0);
  keep_item_gram(part, gram_of(engine, Side::items, part, !options_.rows.nonnegative));
}

SweepLoss Implicit::sweep(Engine& engine, Part& part, Step step) const {
  if (!fits_users_from_their_items(part.numbers)) take_stock(engine, part);
  if (part.numbers.at(by_popularity) > 0) {
    count_picks(engine, part);
    std::vector<double> diagonal(k_);
    diagonal.front() = gram_of(engine, Side::items, part, false).square.front();
    keep_item_gram(part, {diagonal});
    clear_rated_rows(engine, Side::users, part[Side::users]);
    const RowLoss users = solve(engine, Side::users, part, {diagonal}, step.sweep);
    features_.place_unrated(engine, part, FeaturePrior::Purpose::lists);
    return {users.data + users.penalty, users.data / static_cast<double>(engine.ratings())};
  }

  const bool may_turn = !options_.rows.nonnegative;
  const auto half_sweep = [&](Side side, const Gram& gram) {
    const RowLoss loss = solve(engine, side, part, gram, step.sweep);
    features_.update(engine, part, side, step.sweep);
    return loss;
  };
  const RowLoss users = half_sweep(Side::users, item_gram(part.numbers));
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
  const auto whole_gram = [&](Side of) {
    return Gram{.square = square_of(engine.moments(part[of]))};
  };
  if (!fits_users_from_their_items(part.numbers)) keep_item_gram(part, whole_gram(Side::items));
  weigh_rows(engine, side, part, false);
  if (side == Side::users) return solve(engine, side, part, item_gram(part.numbers), std::nullopt);
  if (part.numbers.at(by_popularity) > 0) {
    count_picks(engine, part);
    return {};
  }

  const RowLoss loss = solve(engine, side, part, whole_gram(Side::users), std::nullopt);
  if (features_.has(side)) {
    // Users have not had the time to pass over these items, so the Gram matrix stays as it is.
    features_.lean_to_places(engine, part, true);
  } else {
    keep_item_gram(part, whole_gram(side));
  }
  return loss;
}

bool Implicit::fits_users_from_their_items(const Numbers& numbers) const {
  return !numbers[gram_diagonal].empty() || !numbers[gram_square].empty();
}

std::vector<double> Implicit::item_squares(const Numbers& numbers) const {
  std::vector<double> squares = numbers[gram_diagonal];
  const std::vector<double>& whole = numbers[gram_square];
  for (std::size_t at = 0; at < whole.size(); at += k_ + 1) squares.push_back(whole[at]);
  return squares;
}

std::string Implicit::describe(const Numbers& numbers) const {
  if (numbers.at(by_popularity) > 0)
    return "only popularity: users have too few picks to show tastes";
  std::string more = features_.describe(numbers);
  if (options_.lambda) return more;
  return fmt::format("{} suits the data{}{}", option::lambda(numbers.at(used_lambda)),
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
    part[side].extras(row.local)[weight_column_] = static_cast<float>(
        std::pow(static_cast<double>(std::max(row.ratings, Count{1})) / mean_length_[side],
                 -options_.confidence_exponent));
  });
}

/// Over the observed pairs, of what α multiplies.
double Implicit::mean_confidence(Engine& engine, Part& part) const {
  if (!has_weights() && options_.value_exponent == 1) return mean_value_;
  const PairTerms terms{
      {0, layout.shape(Side::users).extras}, [&](RowView user, RowView item, TimedRating rating) {
        float value = rating.value;
        if (options_.ignores_values) value = 1;
        raise({&value, 1}, options_.value_exponent);
        value *= decay_ ? decay_.of(rating.time) : 1;
        return has_weights() ? value * user.extras[weight_column_] * item.extras[weight_column_]
                             : value;
      }};
  const Factors& items = part[Side::items];
  Factors extras = engine.make_factors(Side::items, {0, items.shape().extras});
  std::copy(items.extras(0), items.extras(items.size()), extras.extras(0));
  const RowLoss sum =
      engine.half_sweep(Side::users, extras, part[Side::users], solvers_of<PairSum>(terms));
  return sum.data > 0 ? sum.data / static_cast<double>(engine.ratings()) : mean_value_;
}

/// Gives each item that has picks their number as its only factor. Any user's fit to such items is
/// positive, and so lists them by popularity.
void Implicit::count_picks(Engine& engine, Part& part) const {
  const PairTerms picks{
      .term =
          [&](RowView, RowView, TimedRating pick) {
            return pick.value < 0 && !options_.ignores_values ? 0 : decay_.of(pick.time);
          },
      .use =
          [&](const Row& row, double sum) {
            std::fill_n(row.vector, k_, 0);
            *row.vector = static_cast<float>(sum / std::sqrt(pairs_));
          }};
  engine.half_sweep(Side::items, engine.make_factors(Side::users, {}), part[Side::items],
                    solvers_of<PairSum>(picks));
}

Implicit::Gram Implicit::gram_of(const Engine& engine, Side side, Part& part, bool may_turn) const {
  // Nobody has passed over a row that is known only from its features.
  const bool has_unrated = unrated_[side] > 0;
  const Factors rated = has_unrated ? engine.row_weights(side, is_rated) : Factors();
  const Moments moments = engine.moments(part[side], has_unrated ? &rated : nullptr);
  return may_turn ? Gram{.diagonal = turn_to_axes(part, moments)}
                  : Gram{.square = square_of(moments)};
}

LeastSquaresProblem Implicit::problem_of(Side side, const Numbers& numbers) const {
  const auto read_values = [this](const RowBlock& ratings, float* out) {
    if (!options_.ignores_values) return ratings.read_ratings(out);
    std::ranges::fill(ratings.block.padded(out), 1);
  };
  const auto targets = [=](const RowBlock& ratings, float* out) {
    read_values(ratings, out);
    for (float& value : ratings.block.padded(out)) value = value > 0 ? 1 : 0;
  };
  const auto alpha = static_cast<float>(alpha_ * numbers.at(confidence_unit));
  const auto weights = [=, this](const RowBlock& ratings, float* out) {
    const Block& block = ratings.block;
    read_values(ratings, out);
    if (!options_.ignores_values) raise({out, block.size()}, options_.value_exponent);
    for (std::size_t j = 0; decay_ && j < block.size(); ++j) out[j] *= decay_.of(ratings.time(j));
    if (!has_weights()) return kernels::scale(alpha, out, out, kernels::padded(block.size()));
    const float own = alpha * ratings.own[weight_column_];
    for (std::size_t j = 0; j < block.size(); ++j) out[j] *= own * block.extras(j)[weight_column_];
  };
  LeastSquaresProblem problem{.k = k_,
                              .targets = targets,
                              .weights = weights,
                              .form = LeastSquaresProblem::Form::picks,
                              .own_extras = has_weights() ? layout.shape(Side::users).extras : 0};
  problem.has_even_weights = options_.ignores_values && !decay_;
  const double lambda = numbers.at(used_lambda);
  const double exponent = options_.penalty_exponent;
  problem.charges.ridge =
      options_.weighting ? Penalty(lambda, *options_.weighting)
                         : Penalty(lambda * std::pow(mean_length_[side], 0.5 - exponent), exponent);
  return problem;
}

RowLoss Implicit::solve(Engine& engine, Side side, Part& part, const Gram& gram,
                        std::optional<std::uint32_t> sweep) const {
  LeastSquaresProblem problem = problem_of(side, part.numbers);
  if (const Factors* shifts = features_.shifts(part, side, sweep))
    problem.charges.shifts = {shifts};
  std::ranges::copy(gram.diagonal, problem.charges.spread.vector());
  if (sweep > 0) problem.overshoot = options_.overshoot;
  problem.has_loss = side == Side::items || !sweep || options_.has_objective;
  const FactorTable square = gram.as_table(k_);
  if (square.size() > 0) problem.gram = square.vector(0);
  return solve_least_squares(engine, side, part, sweep ? options_.rows : options_.rows.exact(),
                             problem);
}

}  // namespace rankfold
