#include <cmath>
#include <numbers>
#include <numeric>

#include "comm/router.hpp"
#include "core/error.hpp"
#include "tasks/lists.hpp"
#include "tasks/messages.hpp"
#include "tasks/predictor.hpp"
#include "tasks/report.hpp"

namespace rankfold {
namespace {

/// The MAE of uniform guesses on uniform ratings, which NMAE divides by: 1.6 for five stars.
double chance_error(const StoredModel& stored) {
  const RatingSummary& data = stored.record.trained_on;
  const std::vector<float>& levels =
      stored.traits().levels.empty() ? data.levels : stored.traits().levels;
  if (levels.size() < 2 || levels.size() > max_levels) return (data.highest - data.lowest) / 3;
  double total = 0;
  for (const double a : levels) {
    for (const double b : levels) total += std::abs(a - b);
  }
  return total / static_cast<double>(levels.size() * levels.size());
}

/// The errors of predicted ratings.
class Errors {
 public:
  explicit Errors(const StoredModel& stored) : stored_(stored) {}

  void add(float truth, const Prediction& prediction) {
    const double error = double{prediction.value} - truth;
    const double spread = stored_.record.trained_on.mean - truth;
    sums_[0] += error * error;
    sums_[1] += std::abs(double{prediction.median} - truth);
    sums_[2] += spread * spread;
  }

  void report(const Communicator& comm, double count, Report& report) const {
    const std::vector<double> sums = comm.sum(sums_);
    const double chance = chance_error(stored_);
    report["rmse"] = std::sqrt(sums[0] / count);
    report["mae"] = sums[1] / count;
    report["nmae"] = chance > 0 ? Report(sums[1] / count / chance) : Report();
    report["baseline_rmse"] = std::sqrt(sums[2] / count);
  }

 private:
  const StoredModel& stored_;
  std::vector<ExactSum> sums_{3};
};

/// Which level was predicted for which.
class Confusion {
 public:
  explicit Confusion(const std::vector<float>& levels)
      : levels_(levels), counts_(levels.size() * levels.size()), errors_(levels.size()) {}

  void add(float truth, const Prediction& prediction) {
    if (levels_.empty()) return;
    const std::size_t level = nearest_level(levels_, truth);
    ++counts_[level * levels_.size() + nearest_level(levels_, prediction.median)];
    errors_[level] += std::abs(double{prediction.median} - truth);
  }

  void report(const Communicator& comm, Report& report) {
    if (levels_.empty()) return;
    comm.sum_in_place(counts_);
    const std::vector<double> errors = comm.sum(errors_);
    report["levels"] = shortest(levels_);
    for (std::size_t level = 0; level < levels_.size(); ++level) {
      const auto first = counts_.begin() + static_cast<std::ptrdiff_t>(level * levels_.size());
      const std::vector<Count> row(first, first + std::ssize(levels_));
      const Count total = std::accumulate(row.begin(), row.end(), Count{0});
      report["mae_per_level"].push_back(
          total > 0 ? Report(errors[level] / static_cast<double>(total)) : Report());
      report["confusion"].push_back(row);
    }
  }

 private:
  const std::vector<float>& levels_;
  std::vector<Count> counts_;
  std::vector<ExactSum> errors_;
};

/// How often the central intervals of a sampled model hold the true rating.
class Calibration {
 public:
  explicit Calibration(const Traits& traits) : levels_(traits.levels) {}

  void add(float truth, const Prediction& prediction) {
    // The true rating's place in the predicted distribution. A level spans an interval of places,
    // and counts as covered by the share of it that is inside.
    double from =
        std::erfc((prediction.value - truth) / (prediction.deviation * std::numbers::sqrt2)) / 2;
    double mass = 1e-12;
    if (!levels_.empty()) {
      const std::size_t level = nearest_level(levels_, truth);
      const auto below = prediction.probabilities.first(level);
      from = std::accumulate(below.begin(), below.end(), 0.0);
      mass = std::max(mass, prediction.probabilities[level]);
      sums_.back() += -std::log(mass);
    }
    for (std::size_t i = 0; i < percents.size(); ++i) {
      const double tail = (100 - percents[i]) / 200.0;
      sums_[i] += std::clamp((1 - tail - from) / mass, 0.0, 1.0) -
                  std::clamp((tail - from) / mass, 0.0, 1.0);
    }
  }

  void report(const Communicator& comm, double count, Report& report) const {
    const std::vector<double> sums = comm.sum(sums_);
    report["rmse_uses"] = "posterior mean";
    report["mae_uses"] = "posterior median";
    Report& calibration = report["calibration"];
    for (std::size_t i = 0; i < percents.size(); ++i)
      calibration[fmt::format("coverage_{}", percents[i])] = sums[i] / count;
    if (!levels_.empty()) calibration["log_loss"] = sums.back() / count;
  }

 private:
  static constexpr std::array percents{50, 80, 90, 95};
  const std::vector<float>& levels_;
  std::vector<ExactSum> sums_{percents.size() + 1};
};

void measure_predictions(const Job& job, const StoredModel& stored, const RenumberedRatings& test,
                         bool round, Report& report) {
  const Communicator& comm = job.comm;
  const Traits& traits = stored.traits();
  Predictor predictor(job, stored, round);
  Errors errors(stored);
  Confusion confusion(predictor.levels().empty() ? traits.levels : predictor.levels());
  Calibration calibration(traits);
  std::vector<ExactSum> layer_errors(traits.is_layered() ? traits.stages : 0);
  test.in_rounds(comm, predictor.batch_length(), [&](std::span<const Entry> pairs) {
    const std::vector<Prediction> predictions = predictor.predict(pairs, layer_errors);
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      errors.add(pairs[i].value, predictions[i]);
      confusion.add(pairs[i].value, predictions[i]);
      if (traits.samples > 0) calibration.add(pairs[i].value, predictions[i]);
    }
  });
  const auto count = static_cast<double>(test.ratings.summary.ratings);
  errors.report(comm, count, report);
  if (traits.samples > 0) calibration.report(comm, count, report);
  for (const double wrong : comm.sum(layer_errors))
    report["zero_one_error"].push_back(wrong / count);
  confusion.report(comm, report);
}

void measure_lists(const Job& job, const StoredModel& stored, const RenumberedRatings& test,
                   const RatingsInput& input, const ListOptions& lists,
                   std::optional<double> relevant_from, Report& report) {
  const Communicator& comm = job.comm;
  const RatingMatrix relevant =
      test.to_matrix(comm, stored.ratings.ids.users.rows())
          .filtered([&](const Entry& entry, Count) {
            return relevant_from ? entry.value >= static_cast<float>(*relevant_from)
                                 : entry.value > 0 || !stored.plan.recipe.takes_counts;
          });
  const std::vector<RowNumber> candidates = choose_candidates(job, stored, lists, input);
  const auto measure = [&](Scoring scoring) -> Report {
    Ranker ranker(comm, std::move(scoring), candidates, lists.top, job.budget());
    const RankingMetrics metrics =
        measure_ranking(comm, ranker, lists.top, relevant, stored.ratings.by_user);
    if (metrics.users == 0) refuse("no known user has a relevant rating in {}", input.name());
    report["ranked_users"] = metrics.users;
    return {{"recall", metrics.recall},
            {"precision", metrics.precision},
            {"ndcg", metrics.ndcg},
            {"map", metrics.map}};
  };
  report["top"] = lists.top;
  report.update(measure(model_scoring(stored)));
  const Report baseline = measure(popularity_scoring(comm, stored));
  report["most_popular"] = baseline;
}

}  // namespace

void evaluate(const Job& job, const Path& model, const RatingsInput& ratings,
              EvaluateOptions options) {
  const Communicator& comm = job.comm;
  StoredModel stored(comm, model);
  // A model of counts predicts no ratings, so its lists are all there is to measure.
  const bool takes_counts = stored.plan.recipe.takes_counts;
  if (takes_counts && !options.lists) options.lists.emplace();
  if (options.lists) load_seen(comm, stored, *options.lists);
  const LoadedRatings test = load_ratings(
      comm, ratings, options.lists && !takes_counts ? Feedback::either : stored.plan.feedback());
  note_input(job.console, test);

  const RenumberedRatings matched = match(comm, test, stored.ratings.ids);
  Report report{{"count", test.summary.ratings}};
  UnknownTally tally;
  matched.in_rounds(comm, round_length(comm),
                    [&](std::span<const Entry> pairs) { tally.add(pairs); });
  tally.finish(comm);
  tally.refuse_mismatch(ratings.name());

  if (!takes_counts && test.summary.has_values) {
    measure_predictions(job, stored, matched, options.round, report);
    tally.note(job.console);
  }
  if (options.lists)
    measure_lists(job, stored, matched, ratings, *options.lists, options.relevant_from, report);
  report["unknown_users"] = comm.sum(Count(std::ranges::count(matched.numbers.users, no_row)));
  report["unknown_items"] = comm.sum(Count(std::ranges::count(matched.numbers.items, no_row)));
  report["pairs_with_unknown_user"] = tally.unknown(Side::users);
  report["pairs_with_unknown_item"] = tally.unknown(Side::items);
  print_report(job.console, report, options.json);
}

}  // namespace rankfold
