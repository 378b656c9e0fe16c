#include "models/als/als.hpp"
#include "models/als/time_fit.hpp"
#include "solvers/row_sums.hpp"

namespace rankfold {
namespace {

constexpr std::string_view time_ridge = "time_ridge";
constexpr PerSide<double> starting_time_ridge{12, 150};

}  // namespace

AlsMethod::AlsMethod(const AlsOptions& given, const RatingSummary& data)
    : DotProductMethod(given.rows.k, given.bias, data),
      options(given),
      features(data, layout),
      decay_(given.half_life, data) {
  options.rows.suit(data);
  for (const Side side : both_sides) {
    if (decay_) count_column_ = layout.add_column(side, {"weight_sum"});
    if (decay_ || options.time)
      layout.tables[static_cast<std::size_t>(side)].columns[bias_column].exported_as = "bias";
    if (options.time)
      layout.numbers.declare(name_for(side, time_ridge), {starting_time_ridge[side]});
  }
  if (options.time) times_ = TimeEffects(data, layout);

  const auto costs_of = [&](const LeastSquaresOptions& rows) {
    std::vector<HalfSweepCost> costs = rows.half_sweeps(layout);
    for (const Side side : both_sides) {
      if (times_)
        costs.push_back(
            {side, layout.shape(other(side)), als::TimeFit::hop_bytes(layout.shape(side))});
    }
    return costs;
  };
  footprint.half_sweeps = costs_of(options.rows);
  footprint.fold_in_half_sweeps = costs_of(options.rows.exact());
  footprint.copied_bytes = options.rows.halving.bytes(layout.shape(Side::users).extras + 1);
  regimen.opening_sweeps = features.opening_sweeps();
  outcomes.depend_on_time = options.time;
}

void AlsMethod::note_times(Engine& engine, Side side, Part& part) const {
  if (side == Side::users) times_.choose_days(engine, part[side]);
  if (!decay_) return;
  const PairTerms weights{
      .term = [&](RowView, RowView, TimedRating rating) { return decay_.of(rating.time); },
      .use = [this](const Row& row,
                    double sum) { row.extras[count_column_] = static_cast<float>(sum); }};
  engine.half_sweep(side, engine.make_factors(other(side), {}), part[side],
                    solvers_of<PairSum>(weights));
}

LeastSquaresProblem AlsMethod::problem_of(Side side, const std::optional<Factors>& shifts) const {
  // The standardised ratings, less all that the solver does not move.
  const auto targets = [this, side](const RowBlock& ratings, float* out) {
    const Block& block = ratings.block;
    ratings.read_ratings(out);
    scale.standardise(out, kernels::padded(block.size()));
    if (!has_bias[other(side)] && !times_) return;
    for (std::size_t j = 0; j < block.size(); ++j) out[j] -= block.bias(j);
    for (std::size_t j = 0; times_ && j < block.size(); ++j) {
      out[j] -= times_.change(side, ratings.own, ratings.time(j)) +
                times_.change(other(side), block.extras(j), ratings.time(j));
    }
  };
  LeastSquaresProblem problem{.k = k,
                              .targets = targets,
                              .own_extras = times_ ? layout.shape(side).extras : 0,
                              .has_bias = has_bias[side]};
  if (decay_) {
    problem.charges.count_extra = count_column_;
    problem.weights = [this](const RowBlock& ratings, float* out) {
      for (std::size_t j = 0; j < ratings.block.size(); ++j) out[j] = decay_.of(ratings.time(j));
    };
  }
  if (shifts) problem.charges.shifts.push_back(&*shifts);
  return problem;
}

RowLoss AlsMethod::fit_times(Engine& engine, Side side, Part& part,
                             const LeastSquaresProblem& problem) const {
  const als::TimeFit::Task task{problem, times_, side,
                                static_cast<float>(part.numbers.at(name_for(side, time_ridge)))};
  return engine.half_sweep(side, part[other(side)], part[side], solvers_of<als::TimeFit>(task));
}

RowLoss AlsMethod::train_rows(Engine& engine, Side side, Part& part,
                              const LeastSquaresProblem& problem,
                              const std::function<void()>& use) const {
  times_.open(engine, side, part[side]);
  const RowLoss loss = solve_least_squares(engine, side, part, options.rows, problem);
  if (times_) {
    const auto [determined, squares] = fit_times(engine, side, part, problem);
    const double noise = loss.data / rating_count(engine, part);
    if (squares > 0)
      part.numbers.at(name_for(side, time_ridge)) =
          std::clamp(noise * determined / squares, 4.0, 1e6);
  }
  use();
  times_.close(engine, side, part[side]);
  return loss;
}

RowLoss AlsMethod::fold_in_rows(Engine& engine, Side side, Part& part,
                                const LeastSquaresProblem& problem) const {
  constexpr int rounds_with_times = 4;
  if (side == Side::items) clear_rated_rows(engine, side, part[side]);
  note_times(engine, side, part);
  times_.open(engine, side, part[side]);
  RowLoss loss;
  for (int round = 0; round < (times_ ? rounds_with_times : 1); ++round) {
    if (round > 0) fit_times(engine, side, part, problem);
    loss = solve_least_squares(engine, side, part, options.rows.exact(), problem);
  }
  times_.close(engine, side, part[side]);
  return loss;
}

RowLengths AlsMethod::lengths(const Engine& engine, Side side, const Part& part) const {
  if (!decay_) return engine.lengths(side);
  constexpr double steps_per_rating = 1024;
  std::vector<Count> counts(part[side].size());
  engine.for_each_row(side, [&](const Engine::OwnRow& row) {
    const double left = row.ratings > 0 ? part[side].extras(row.local)[count_column_] : 0;
    counts[row.local] = static_cast<Count>(std::ceil(left * steps_per_rating));
  });
  RowLengths classes = engine.lengths(counts);
  for (LengthClass& rows : classes) rows.ratings /= steps_per_rating;
  return classes;
}

double AlsMethod::rating_count(const Engine& engine, const Part& part) const {
  double total = 0;
  for (const LengthClass& rows : lengths(engine, Side::items, part)) total += rows.ratings;
  return total;
}

double AlsMethod::score(const Pair& pair) const { return score_of(pair, k) + times_.change(pair); }

}  // namespace rankfold
