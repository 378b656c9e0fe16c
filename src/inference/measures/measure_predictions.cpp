#include <cmath>
#include <numeric>

#include "comm/router.hpp"
#include "core/units.hpp"
#include "inference/measures/measuring.hpp"
#include "inference/measures/user_errors.hpp"
#include "inference/predictor.hpp"

namespace rankfold {
namespace {

/// The MAE of uniform guesses on uniform ratings, which NMAE divides by: 1.6 for five stars.
double chance_error(const TrainedModel& model) {
  const RatingSummary& data = model.record.trained_on;
  const std::vector<float>& levels =
      model.method.outcomes.levels.empty() ? data.levels : model.method.outcomes.levels;
  if (levels.size() < 2 || levels.size() > max_levels) return (data.highest - data.lowest) / 3;
  double total = 0;
  for (const double a : levels) {
    for (const double b : levels) total += std::abs(a - b);
  }
  return total / static_cast<double>(levels.size() * levels.size());
}

/// Sums over test ratings. Each thread has its own.
struct Sums {
  /// For the pairs of each of Findings::kinds, and then for all: how many, and their errors.
  enum Error : std::size_t { squares, distances, error_count };
  static constexpr std::size_t all = Findings::kinds.size();
  std::vector<Count> counts = std::vector<Count>(all + 1);
  std::vector<ExactSum> errors = std::vector<ExactSum>((all + 1) * error_count);
  ExactSum baseline_squares;

  std::vector<Count> confusion;  ///< Which level was predicted for which.
  std::vector<ExactSum> level_distances;
  std::vector<ExactSum> own;  ///< The method's.

  Sums(std::size_t levels, std::size_t own_count)
      : confusion(levels * levels), level_distances(levels), own(own_count) {}

  void add_errors(std::size_t kind, float truth, const Prediction& prediction) {
    const double error = double{prediction.value} - truth;
    ++counts[kind];
    errors[kind * error_count + squares] += error * error;
    errors[kind * error_count + distances] += std::abs(double{prediction.median} - truth);
  }

  void add_level(std::span<const float> levels, float truth, const Prediction& prediction) {
    const std::size_t level = nearest_level(levels, truth);
    ++confusion[level * levels.size() + nearest_level(levels, prediction.median)];
    level_distances[level] += std::abs(double{prediction.median} - truth);
  }

  Sums& operator+=(const Sums& that) {
    const auto add = [](auto& to, const auto& from) {
      for (std::size_t i = 0; i < to.size(); ++i) to[i] += from[i];
    };
    add(counts, that.counts);
    add(errors, that.errors);
    baseline_squares += that.baseline_squares;
    add(confusion, that.confusion);
    add(level_distances, that.level_distances);
    add(own, that.own);
    return *this;
  }
};

/// Whether the model has no ratings of the user, and of the item, of each test rating.
Buffer<PerSide<bool>> find_new(const Communicator& comm, const Ratings& test,
                               const Findings& findings) {
  RenumberedRatings flagged{test, {}};
  for (const Side side : both_sides) {
    const std::vector<bool>& flags = findings.is_new[side];
    flagged.numbers[side] = listed(flags.size(), [&](Count i) { return RowNumber{flags[i]}; });
  }
  Buffer<PerSide<bool>> is_new(test.by_user.size());
  PerSide<bool>* next = is_new.data();
  flagged.in_rounds(comm, round_length(comm), [&](std::span<const Entry> pairs) {
    parallel_steps(pairs.size(),
                   [&](Count i) { next[i] = {pairs[i].row == 1, pairs[i].column == 1}; });
    next += pairs.size();
  });
  return is_new;
}

void report_levels(const Communicator& comm, const std::vector<float>& levels, Sums& sums,
                   Report& report) {
  comm.sum_in_place(sums.confusion);
  const std::vector<double> errors = comm.sum(sums.level_distances);
  Report::List by_level;
  Report::List rows;
  for (std::size_t level = 0; level < levels.size(); ++level) {
    const auto first = sums.confusion.begin() + static_cast<std::ptrdiff_t>(level * levels.size());
    const std::vector<Count> row(first, first + std::ssize(levels));
    const Count total = std::accumulate(row.begin(), row.end(), Count{0});
    by_level.push_back(total > 0 ? Report(errors[level] / static_cast<double>(total)) : Report());
    rows.emplace_back(row);
  }
  report.set({{"levels", shortest(levels)}, {"mae_per_level", by_level}, {"confusion", rows}});
}

/// Predicts all test ratings, and adds up this rank's errors. Collective.
Sums sum_errors(const Communicator& comm, const TrainedModel& model, Predictor& predictor,
                const RenumberedRatings& test, const std::vector<float>& levels,
                std::span<ExactSum> part_losses, const Findings& findings, UserErrors& per_user) {
  const Method& method = model.method;
  const RatingMatrix& by_user = test.ratings.by_user;
  const Buffer<PerSide<bool>> is_new = find_new(comm, test.ratings, findings);
  PerThread<Sums> all(levels.size(), method.measure_count());
  const Count length = predictor.batch_length();
  const bool has_batches = comm.any(by_user.size() > length);
  Count done = 0;
  test.in_timed_rounds(comm, length, [&](std::span<const Entry> pairs, auto times) {
    const auto predictions = predictor.predict(pairs, times, has_batches, part_losses);
    parallel_chunks(pairs.size(), task_length, [&](Range chunk, int thread) {
      Sums sums(levels.size(), method.measure_count());
      for (Count i = chunk.begin; i < chunk.end; ++i) {
        const float truth = pairs[i].value;
        const auto [user, item] = is_new[done + i];
        const std::array<bool, Sums::all + 1> is_of_kind{!user && !item, user, item, true};
        for (std::size_t kind = 0; kind < is_of_kind.size(); ++kind) {
          if (is_of_kind[kind]) sums.add_errors(kind, truth, predictions[i]);
        }
        const double spread = model.record.trained_on.mean - truth;
        sums.baseline_squares += spread * spread;
        if (!levels.empty()) sums.add_level(levels, truth, predictions[i]);
        method.add_to_measures(truth, predictions[i], sums.own);
      }
      all[thread] += sums;
    });
    per_user.add(done, pairs, predictions);
    done += pairs.size();
  });
  for (int thread = 1; thread < thread_count(); ++thread) all[0] += all[thread];
  return all[0];
}

}  // namespace

void measure_predictions(const Runtime& runtime, const TrainedModel& model, const TestPairs& test,
                         bool round, Findings& findings) {
  Report& report = findings.report;
  const Communicator& comm = runtime.comm;
  const Method& method = model.method;
  Predictor predictor(runtime, model, round);
  const std::vector<float>& levels =
      predictor.levels().empty() ? method.outcomes.levels : predictor.levels();
  std::vector<ExactSum> part_losses(method.part_loss_name().empty() ? 0 : model.record.parts);
  UserErrors per_user(test.matched().ratings.by_user, model.record.trained_on);
  Sums sums =
      sum_errors(comm, model, predictor, test.matched(), levels, part_losses, findings, per_user);

  comm.sum_in_place(sums.counts);
  const std::vector<double> errors = comm.sum(sums.errors);
  const auto mean = [&](std::size_t kind, Sums::Error error) {
    return errors[kind * Sums::error_count + error] / static_cast<double>(sums.counts[kind]);
  };
  const auto means_of = [&](const std::vector<ExactSum>& totals) {
    std::vector<double> means = comm.sum(totals);
    for (double& value : means) value /= static_cast<double>(test.size());
    return means;
  };
  const double chance = chance_error(model);
  report.set("rmse", std::sqrt(mean(Sums::all, Sums::squares)));
  report.set("mae", mean(Sums::all, Sums::distances));
  report.set("nmae", chance > 0 ? Report(mean(Sums::all, Sums::distances) / chance) : Report());
  report.set("baseline_rmse", std::sqrt(means_of({sums.baseline_squares})[0]));
  std::vector<Report::Fields> groups = per_user.figures(comm, findings.segments);
  // The errors of all ratings have been summed exactly, and not user by user.
  std::erase_if(groups.back(), [&](const auto& field) { return report.contains(field.first); });
  findings.report_groups(groups);
  if (!findings.per_user.empty())
    per_user.write(findings.per_user.at("rmse"), findings.per_user.at("mae"));
  method.report_measures(means_of(sums.own), report);
  if (!part_losses.empty()) report.set(method.part_loss_name(), means_of(part_losses));
  if (!levels.empty()) report_levels(comm, levels, sums, report);
  const bool is_anything_new = sums.counts.front() < sums.counts.back();
  for (std::size_t kind = 0; is_anything_new && kind < Sums::all; ++kind) {
    if (sums.counts[kind] == 0) continue;
    findings.report_apart(kind, {{"count", sums.counts[kind]},
                                 {"rmse", std::sqrt(mean(kind, Sums::squares))},
                                 {"mae", mean(kind, Sums::distances)}});
  }
}

}  // namespace rankfold
