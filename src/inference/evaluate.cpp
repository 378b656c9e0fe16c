#include <cmath>

#include <numeric>

#include "comm/router.hpp"
#include "core/error.hpp"
#include "core/units.hpp"
#include "inference/predictor.hpp"
#include "inference/questions.hpp"
#include "inference/scorings.hpp"
#include "inference/unknown_tally.hpp"
#include "rankfold/options/questions.hpp"

namespace rankfold {
namespace {

/// The MAE of uniform guesses on uniform ratings, which NMAE divides by: 1.6 for five stars.
double chance_error(const TrainedModel& model) {
  const RatingSummary& data = model.record.trained_on;
  const std::vector<float>& levels =
      model.traits().levels.empty() ? data.levels : model.traits().levels;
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
  explicit Errors(const TrainedModel& model) : model_(model) {}

  void add(float truth, const Prediction& prediction) {
    const double error = double{prediction.value} - truth;
    const double spread = model_.record.trained_on.mean - truth;
    sums_[squares] += error * error;
    sums_[distances] += std::abs(double{prediction.median} - truth);
    sums_[baseline_squares] += spread * spread;
  }

  void report(const Communicator& comm, double count, Report& report) const {
    const std::vector<double> sums = comm.sum(sums_);
    const double chance = chance_error(model_);
    report.set("rmse", std::sqrt(sums[squares] / count));
    report.set("mae", sums[distances] / count);
    report.set("nmae", chance > 0 ? Report(sums[distances] / count / chance) : Report());
    report.set("baseline_rmse", std::sqrt(sums[baseline_squares] / count));
  }

 private:
  enum Sum : std::size_t { squares, distances, baseline_squares, sum_count };

  const TrainedModel& model_;
  std::vector<ExactSum> sums_{sum_count};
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
    Report::List by_level;
    Report::List rows;
    for (std::size_t level = 0; level < levels_.size(); ++level) {
      const auto first = counts_.begin() + static_cast<std::ptrdiff_t>(level * levels_.size());
      const std::vector<Count> row(first, first + std::ssize(levels_));
      const Count total = std::accumulate(row.begin(), row.end(), Count{0});
      by_level.push_back(total > 0 ? Report(errors[level] / static_cast<double>(total)) : Report());
      rows.emplace_back(row);
    }
    report.set({{"levels", shortest(levels_)}, {"mae_per_level", by_level}, {"confusion", rows}});
  }

 private:
  const std::vector<float>& levels_;
  std::vector<Count> counts_;
  std::vector<ExactSum> errors_;
};

void measure_predictions(const Runtime& runtime, const TrainedModel& model,
                         const RenumberedRatings& test, bool round, Report& report) {
  const Communicator& comm = runtime.comm;
  const Method& method = *model.method;
  Predictor predictor(runtime, model, round);
  Errors errors(model);
  Confusion confusion(predictor.levels().empty() ? method.traits().levels : predictor.levels());
  std::vector<ExactSum> own_sums(method.measure_count());
  std::vector<ExactSum> part_losses(method.part_loss_name().empty() ? 0 : model.record.parts);
  test.in_rounds(comm, predictor.batch_length(), [&](std::span<const Entry> pairs) {
    const std::vector<Prediction> predictions = predictor.predict(pairs, part_losses);
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      errors.add(pairs[i].value, predictions[i]);
      confusion.add(pairs[i].value, predictions[i]);
      method.add_to_measures(pairs[i].value, predictions[i], own_sums);
    }
  });
  const auto count = static_cast<double>(test.ratings.summary.ratings);
  errors.report(comm, count, report);
  const auto means_of = [&](const std::vector<ExactSum>& sums) {
    std::vector<double> means = comm.sum(sums);
    for (double& mean : means) mean /= count;
    return means;
  };
  method.report_measures(means_of(own_sums), report);
  if (!part_losses.empty()) report.set(method.part_loss_name(), means_of(part_losses));
  confusion.report(comm, report);
}

void measure_lists(const Runtime& runtime, const TrainedModel& model, const RenumberedRatings& test,
                   const RatingMatrix& seen, const std::string& name, const ListOptions& lists,
                   std::optional<double> relevant_from, Report& report) {
  const Communicator& comm = runtime.comm;
  const RatingMatrix relevant = test.to_matrix(comm, model.ratings->ids.users.rows())
                                    .filtered([&](const Entry& entry, Count) {
                                      return relevant_from
                                                 ? entry.value >= static_cast<float>(*relevant_from)
                                                 : entry.value > 0 || !model.takes_counts();
                                    });
  const RankBy order = choose_order(runtime, model, lists);
  const std::vector<RowNumber> candidates =
      choose_candidates(runtime, model, lists, order == RankBy::rating);
  const auto measure = [&](Scoring scoring) -> Report::Fields {
    TopItems best(comm, std::move(scoring), candidates, lists.top, runtime.budget());
    const ListQuality metrics = measure_list_quality(comm, best, lists.top, relevant, seen);
    if (metrics.users == 0) refuse("no known user has a relevant rating in {}", name);
    report.set("ranked_users", metrics.users);
    return {{"recall", metrics.recall},
            {"precision", metrics.precision},
            {"ndcg", metrics.ndcg},
            {"map", metrics.map}};
  };
  report.set("top", lists.top);
  report.set(measure(model_scoring(comm, model, order)));
  report.set("most_popular", measure(popularity_scoring(comm, model)));
}

}  // namespace

EvaluateOptions::EvaluateOptions(OptionReader& reader)
    : lists(reader),
      relevant_from(reader.find(option::relevant_from)),
      round(reader.get(option::round)),
      asks_for_lists(relevant_from || lists.min_ratings || lists.rank_by ||
                     reader.is_given(option::top) || reader.is_given(option::include_seen)) {}

Report evaluate(const Runtime& runtime, TrainedModel& model, RatingsSource& ratings,
                const EvaluateOptions& options) {
  const Communicator& comm = runtime.comm;
  // A model of counts predicts no ratings, so its lists are all there is to measure.
  const bool takes_counts = model.takes_counts();
  const auto seen =
      takes_counts || options.asks_for_lists ? seen_items(comm, model, options.lists) : nullptr;
  const auto loaded =
      ratings.get(comm, seen && !takes_counts ? Feedback::either : model.options.feedback());
  const LoadedRatings& test = *loaded;
  note_input(runtime.notify, test);

  const RenumberedRatings matched = match(comm, test, model.ratings->ids);
  Report report;
  report.set("count", test.summary.ratings);
  UnknownTally tally;
  matched.in_rounds(comm, round_length(comm),
                    [&](std::span<const Entry> pairs) { tally.add(pairs); });
  tally.finish(comm);
  tally.refuse_mismatch(ratings.name());

  if (!takes_counts && test.summary.has_values) {
    measure_predictions(runtime, model, matched, options.round, report);
    tally.note(runtime.notify);
  }
  if (seen)
    measure_lists(runtime, model, matched, *seen, ratings.name(), options.lists,
                  options.relevant_from, report);
  report.set("unknown_users", comm.sum(Count(std::ranges::count(matched.numbers.users, no_row))));
  report.set("unknown_items", comm.sum(Count(std::ranges::count(matched.numbers.items, no_row))));
  report.set("pairs_with_unknown_user", tally.unknown(Side::users));
  report.set("pairs_with_unknown_item", tally.unknown(Side::items));
  return report;
}

}  // namespace rankfold
