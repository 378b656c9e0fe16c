// ALS that learns its own regularisation, by variational Bayes (Lim and Teh 2007; Raiko, Ilin and
// Karhunen 2007), with a prior mean from who rated what. docs/methods.md has the equations.

#include <numbers>
#include <numeric>

#include "core/bins.hpp"
#include "models/als/als.hpp"
#include "models/als/beliefs.hpp"
#include "models/common/basis.hpp"
#include "models/common/rated_prior.hpp"
#include "rankfold/options/training.hpp"

namespace rankfold {
namespace als {
namespace {

/// The first sweep holds the precisions and leaves out the variances. Rows that are still mostly
/// noise would otherwise look like evidence that there is nothing to find.
constexpr std::uint32_t warm_up_sweeps = 1;

/// In fewer ratings, even a plain pattern is too little evidence, and every factor would be
/// switched off. The warm-up then never ends, and holds a penalty like that of `--weighting sqrt`.
constexpr Count fewest_to_learn_from = 100;
constexpr double held_penalty = 2;

/// After the warm-up, the rows and the weights of who rated what move so many times as far as they
/// should. See LeastSquaresProblem.
constexpr float row_overshoot = 1.35F;
constexpr float weight_overshoot = 1.5F;

/// From this sweep on, the two sides' weights take turns, since they follow the rows slowly anyway.
constexpr std::uint32_t first_sweep_in_turns = 3;

/// The penalty on those weights.
constexpr float weight_penalty = 1.5F;

/// So many factors fill a cache line. Where the last two of them are not in use, sweeps leave out
/// all further ones.
constexpr std::size_t narrow_factors = 16;

/// A factor is in use if it accounts for this share of the ratings' variance.
constexpr double least_useful_share = 1e-4;

/// Factors past the first 32 start ever smaller, so that they add no noise until they are needed.
double starting_variance(std::size_t factor) {
  const double damping = std::min(1.0, 32.0 / static_cast<double>(factor + 1));
  return 0.062 * damping * damping;
}

class VariationalAls final : public AlsMethod {
 public:
  VariationalAls(const AlsOptions& given, const RatingSummary& data)
      : AlsMethod(given, data),
        prior_tables_(add_prior_tables(layout)),
        can_learn_(data.ratings >= fewest_to_learn_from) {
    constexpr double noise_precision = 1.6;
    std::vector<double> precisions(k + 1, 5);
    for (std::size_t d = 0; d < k; ++d)
      precisions[d] = can_learn_ ? 1 / starting_variance(d) : held_penalty * noise_precision;
    Beliefs::declare(layout.numbers, noise_precision, precisions);
    regimen.advice = fmt::format("give {} a number", option::lambda);
    for (const Side side : both_sides) {
      footprint.half_sweeps.push_back(RatedPrior::products(k, side, 2, options.rows.halving));
      if (auto& costs = footprint.fold_in_half_sweeps)
        costs->push_back(RatedPrior::products(k, side, 1));
    }
    regimen.opening_sweeps = std::max(regimen.opening_sweeps, warm_up_sweeps);
    footprint.working_rows = RatedPrior::working_shape(k);
    footprint.working_tables = {2, 2};
    // The shorter the rows, the more of a late gain in free energy is only a better fit of the
    // prior.
    const double rows = data.rated(Side::users) + data.rated(Side::items);
    regimen.tolerance = 5e-3 * std::sqrt(rows / static_cast<double>(data.ratings));
    if (k <= narrow_factors || features.has_any() || !is_iterative()) return;
    AlsOptions fewer = given;
    fewer.rows.k = narrow_factors;
    narrow_ = std::make_unique<VariationalAls>(fewer, data);
  }

  void initialise(Engine& engine, Part& part, std::uint32_t stage) const override {
    Factors& items = part[Side::items];
    randomise(engine, Side::items, items, options.seed, stage, std::sqrt(k));
    engine.for_each_row(Side::items, [&](const Engine::OwnRow& row) {
      for (std::size_t d = 0; d < k; ++d)
        items.vector(row.local)[d] *= static_cast<float>(std::sqrt(starting_variance(d)));
    });
  }

  [[nodiscard]] bool inherits_from(const Numbers& earlier) const override {
    // Beliefs that never left the warm-up say nothing about these ratings.
    const std::vector<double>* sweeps = earlier.find(Beliefs::sweeps_name);
    return !features.has_any() && sweeps != nullptr && sweeps->front() >= warm_up_sweeps;
  }

  SweepLoss sweep(Engine& engine, Part& part, Step step) const override {
    if (needs_few_factors(Beliefs(part.numbers))) return narrow_sweep(engine, part, step);
    for (const Side side : both_sides) {
      if (step.sweep == 0) note_times(engine, side, part);
    }
    const Beliefs beliefs(part.numbers);
    PerSide<Scatter> scatters;
    half_sweep(engine, Side::users, part, step.sweep, scatters.users);
    const RowLoss items = half_sweep(engine, Side::items, part, step.sweep, scatters.items);

    const double ratings = rating_count(engine, part);
    const double mean_square = std::max(items.data / ratings + variance_of_scores(beliefs), 1e-6);
    if (!std::isfinite(items.data)) return {NAN, NAN};
    if (!is_warming_up(beliefs)) beliefs.noise_precision() = 1 / mean_square;
    const double energy = free_energy(beliefs, scatters, mean_square, ratings);
    if (can_learn_) rotate(part, decorrelate(beliefs, scatters));
    features.place_unrated(engine, part, FeaturePrior::Purpose::ratings);
    if (can_learn_) beliefs.sweeps_done() += 1;
    return {std::exp(energy), scale.unit * std::sqrt(std::max(items.data, 0.0) / ratings)};
  }

  RowLoss fit_rows(Engine& engine, Side side, Part& part, std::size_t /*index*/) const override {
    const RatedPrior rated(engine, side, part.tables[prior_tables_[side]]);
    const std::optional<Factors> shifts = feature_shifts(engine, part, rated, std::nullopt);
    return fold_in_rows(engine, side, part, with_prior(part, rated, shifts));
  }

  [[nodiscard]] std::string describe(const Numbers& numbers) const override {
    Numbers copy = numbers;
    const Beliefs beliefs(copy);
    if (beliefs.sweeps_done() == 0) return "no regularisation from so few ratings; it is fixed";
    std::size_t in_use = 0;
    for (std::size_t d = 0; d < k; ++d) in_use += share_of(beliefs, d) > least_useful_share ? 1 : 0;
    const std::string more = features.describe(numbers);
    return fmt::format("{} of {} factors are in use{}{}", in_use, k, more.empty() ? "" : "; ",
                       more);
  }

 private:
  static bool is_warming_up(const Beliefs& beliefs) {
    return beliefs.sweeps_done() < warm_up_sweeps;
  }

  /// Of the ratings' variance.
  static double share_of(const Beliefs& beliefs, std::size_t factor) {
    return beliefs.square(Side::users)[factor] * beliefs.square(Side::items)[factor];
  }

  [[nodiscard]] bool is_iterative() const {
    return options.rows.solver == LeastSquaresOptions::Solver::cg;
  }

  /// The factors are in descending order. Their shares mean little in the first sweeps.
  [[nodiscard]] bool needs_few_factors(const Beliefs& beliefs) const {
    return narrow_ && beliefs.sweeps_done() >= first_sweep_in_turns &&
           share_of(beliefs, narrow_factors - 2) < least_useful_share;
  }

  /// A sweep over a copy of the first factors.
  SweepLoss narrow_sweep(Engine& engine, Part& part, Step step) const {
    Part few{.numbers = Beliefs::narrowed(part.numbers, narrow_factors)};
    for (const TableSpec& table : narrow_->layout.tables) {
      const Factors& all = part.tables[few.tables.size()];
      Factors& own = few.tables.emplace_back(engine.make_factors(table.side, table.shape));
      parallel_steps(own.size(), [&](Count i) { own.set_row(i, all.row(i)); });
    }
    const SweepLoss loss = narrow_->sweep(engine, few, step);

    // The others shrink out of the scores, but not to zero, from where they could never come back.
    const float rest = share_of(Beliefs(part.numbers), narrow_factors) > 1e-7 ? 0.1F : 1;
    Beliefs::widen(few.numbers, rest, part.numbers);
    for (std::size_t t = 0; t < few.tables.size(); ++t) {
      const Factors& own = few.tables[t];
      Factors& all = part.tables[t];
      parallel_steps(own.size(), [&](Count i) {
        if (rest < 1) kernels::scale(rest, all.vector(i), all.vector(i), all.stride());
        std::copy_n(own.vector(i), narrow_factors, all.vector(i));
        std::copy(own.extras(i), own.extras(i + 1), all.extras(i));
      });
    }
    return loss;
  }

  /// The rows, then the weights of their features and of who rated what, and then the mean and the
  /// variances.
  RowLoss half_sweep(Engine& engine, Side side, Part& part, std::uint32_t sweep,
                     Scatter& scatter) const {
    const Beliefs beliefs(part.numbers);
    std::ranges::copy(engine.mean_squares(other(side), part[other(side)]),
                      beliefs.square(other(side)).begin());
    RatedPrior rated(engine, side, part.tables[prior_tables_[side]], options.rows.halving);
    std::optional<Factors> by_features = feature_shifts(engine, part, rated, sweep);
    LeastSquaresProblem problem = with_prior(part, rated, by_features);
    if (!is_warming_up(beliefs)) problem.overshoot = row_overshoot;
    problem.has_loss = side == Side::items || options.time;
    const RowLoss loss = train_rows(engine, side, part, problem, [&] {
      by_features.reset();
      features.update(engine, part, side, sweep);
      const Factors* shifts = features.shifts(part, side, sweep + 1);
      // The rows of the very first sweep are mostly noise.
      const bool has_turn =
          sweep < first_sweep_in_turns || sweep % 2 == (side == Side::users ? 0 : 1);
      if (!can_learn_ || (beliefs.sweeps_done() > 0 && has_turn)) {
        rated.deviations(part[side], beliefs.mean(side), shifts);
        rated.regress(weight_penalty, {.steps = 1, .overshoot = weight_overshoot});
      }
      scatter = take_stock(beliefs, side, engine.moments(rated.deviations(part[side], {}, shifts)),
                           lengths(engine, side, part), curvature(beliefs, side));
    });
    if (!has_bias[side]) beliefs.variance(side).back() = 0;
    return loss;
  }

  /// What a rating adds on average to the diagonal of a row's system.
  static std::vector<double> curvature(const Beliefs& beliefs, Side side) {
    std::vector<double> sums(beliefs.mean(side).size());
    std::ranges::transform(beliefs.square(other(side)), beliefs.variance(other(side)), sums.begin(),
                           std::plus());
    sums.back() = 1;
    return sums;
  }

  std::optional<Factors> feature_shifts(const Engine& engine, Part& part, const RatedPrior& rated,
                                        std::optional<std::uint32_t> sweep) const {
    return features.prior_shifts(
        engine, part, rated.side(),
        {sweep, Beliefs(part.numbers).mean(rated.side()), &rated.shifts()});
  }

  LeastSquaresProblem with_prior(Part& part, const RatedPrior& rated,
                                 const std::optional<Factors>& by_features) const {
    const Side side = rated.side();
    const Beliefs beliefs(part.numbers);
    std::vector<double> weight(k + 1);
    std::vector<double> doubt(k + 1);
    for (std::size_t d = 0; d <= k; ++d)
      weight[d] = beliefs.precision(side)[d] / beliefs.noise_precision();
    if (!is_warming_up(beliefs))
      std::copy_n(beliefs.variance(other(side)).begin(), k, doubt.begin());
    LeastSquaresProblem problem = problem_of(side, by_features);
    problem.charges.weight = Point(weight);
    problem.charges.doubt = Point(doubt);
    problem.charges.curvature = Point(curvature(beliefs, side));
    problem.charges.mean = Point(beliefs.mean(side));
    problem.charges.shifts.push_back(&rated.shifts());
    return problem;
  }

  /// The mean variance of a rating's score, but for the part that the items' loss has counted.
  [[nodiscard]] double variance_of_scores(const Beliefs& beliefs) const {
    const std::vector<double> per_rating = curvature(beliefs, Side::items);
    return std::inner_product(per_rating.begin(), per_rating.end(),
                              beliefs.variance(Side::items).begin(),
                              beliefs.variance(Side::users).back());
  }

  /// For each rating. It bounds the negative log probability of the ratings from above.
  [[nodiscard]] double free_energy(const Beliefs& beliefs, const PerSide<Scatter>& scatters,
                                   double mean_square, double ratings) const {
    const double tau = beliefs.noise_precision();
    double twice = tau * mean_square + std::log(2 * std::numbers::pi / tau);
    for (const Side side : both_sides) {
      const Scatter& scatter = scatters[side];
      for (std::size_t d = 0; d < (has_bias[side] ? k + 1 : k); ++d) {
        twice +=
            (scatter.rows * std::log(scatter.diagonal(d)) - scatter.log_variances[d]) / ratings;
      }
    }
    return twice / 2;
  }

  void rotate(Part& part, const Rotation& rotation) const {
    for (const Side side : both_sides) {
      kernels::LinearMap map(k);
      for (std::size_t at = 0; at < k * k; ++at)
        map(at / k, at % k) = static_cast<float>(rotation[side][at]);
      transform(part[side], map);
      transform(part.tables[prior_tables_[side]], map);
      if (!features.has(side)) continue;
      transform(part.tables[features.shift_table(side)], map);
      transform(part.tables[features.weight_table(side)], map);
    }
  }

  PerSide<std::size_t> prior_tables_;
  bool can_learn_;
  std::unique_ptr<const VariationalAls> narrow_;  ///< The same with narrow_factors.
};

}  // namespace
}  // namespace als

MethodFactory variational_als(const AlsOptions& options) {
  return factory_of<als::VariationalAls>(options);
}

}  // namespace rankfold
