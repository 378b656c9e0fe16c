#include <cmath>
#include <numeric>

#include "comm/router.hpp"
#include "core/units.hpp"
#include "inference/measures/measuring.hpp"
#include "inference/predictor.hpp"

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

/// The errors on pairs whose user and item are known, whose user is new, and whose item is.
class ErrorsApart {
 public:
  /// It takes the ratings of `test` in order.
  ErrorsApart(const Communicator& comm, const Ratings& test, const Findings& findings) {
    RenumberedRatings flagged{test, {}};
    for (const Side side : both_sides) {
      flagged.numbers[side] = Buffer<RowNumber>(findings.is_new[side].size());
      std::ranges::copy(findings.is_new[side], flagged.numbers[side].begin());
    }
    flagged.in_rounds(comm, round_length(comm), [&](std::span<const Entry> pairs) {
      for (const Entry& pair : pairs) is_new_.push_back({pair.row == 1, pair.column == 1});
    });
  }

  void add(float truth, const Prediction& prediction) {
    const auto [user, item] = is_new_[done_++];
    const std::array<bool, Findings::kinds.size()> is_of_kind{!user && !item, user, item};
    const double error = double{prediction.value} - truth;
    for (std::size_t kind = 0; kind < is_of_kind.size(); ++kind) {
      if (!is_of_kind[kind]) continue;
      ++counts_[kind];
      sums_[2 * kind] += error * error;
      sums_[2 * kind + 1] += std::abs(double{prediction.median} - truth);
    }
  }

  /// Only if anything is new.
  void report(const Communicator& comm, Findings& findings) {
    comm.sum_in_place(counts_);
    if (counts_[1] + counts_[2] == 0) return;
    const std::vector<double> sums = comm.sum(sums_);
    for (std::size_t kind = 0; kind < counts_.size(); ++kind) {
      if (counts_[kind] == 0) continue;
      const auto count = static_cast<double>(counts_[kind]);
      findings.report_apart(kind, {{"count", counts_[kind]},
                                   {"rmse", std::sqrt(sums[2 * kind] / count)},
                                   {"mae", sums[2 * kind + 1] / count}});
    }
  }

 private:
  std::vector<PerSide<bool>> is_new_;
  Count done_ = 0;
  std::array<Count, Findings::kinds.size()> counts_{};
  std::vector<ExactSum> sums_{2 * Findings::kinds.size()};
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

/// The errors of each user. It takes the ratings of a matrix in order.
class UserErrors {
 public:
  explicit UserErrors(const RatingMatrix& by_user)
      : by_user_(by_user), rmse_(by_user.rows.size(), NAN), mae_(rmse_) {}

  void add(float truth, const Prediction& prediction) {
    while (by_user_.positions(user_).end <= done_) ++user_;
    const double error = double{prediction.value} - truth;
    squares_ += error * error;
    distances_ += std::abs(double{prediction.median} - truth);
    if (++done_ < by_user_.positions(user_).end) return;
    const auto count = static_cast<double>(by_user_.positions(user_).size());
    rmse_[user_] = static_cast<float>(std::sqrt(std::exchange(squares_, 0) / count));
    mae_[user_] = static_cast<float>(std::exchange(distances_, 0) / count);
  }

  void report(Findings& findings) && {
    findings.per_user["rmse"] = std::move(rmse_);
    findings.per_user["mae"] = std::move(mae_);
  }

 private:
  const RatingMatrix& by_user_;
  Table::Numbers rmse_;
  Table::Numbers mae_;
  std::size_t user_ = 0;
  Count done_ = 0;
  double squares_ = 0;
  double distances_ = 0;
};

}  // namespace

void measure_predictions(const Runtime& runtime, const TrainedModel& model, const TestPairs& test,
                         bool round, Findings& findings) {
  Report& report = findings.report;
  const Communicator& comm = runtime.comm;
  const Method& method = *model.method;
  Predictor predictor(runtime, model, round);
  Errors errors(model);
  Confusion confusion(predictor.levels().empty() ? method.traits().levels : predictor.levels());
  std::vector<ExactSum> own_sums(method.measure_count());
  std::vector<ExactSum> part_losses(method.part_loss_name().empty() ? 0 : model.record.parts);
  const RatingMatrix& by_user = test.matched().ratings.by_user;
  UserErrors user_errors(by_user);
  ErrorsApart apart(comm, test.matched().ratings, findings);
  const Count length = predictor.batch_length();
  const bool has_batches = comm.any(by_user.size() > length);
  test.matched().in_timed_rounds(comm, length, [&](std::span<const Entry> pairs, auto times) {
    const std::vector<Prediction> predictions =
        predictor.predict(pairs, times, has_batches, part_losses);
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      errors.add(pairs[i].value, predictions[i]);
      apart.add(pairs[i].value, predictions[i]);
      user_errors.add(pairs[i].value, predictions[i]);
      confusion.add(pairs[i].value, predictions[i]);
      method.add_to_measures(pairs[i].value, predictions[i], own_sums);
    }
  });
  const auto count = static_cast<double>(test.size());
  errors.report(comm, count, report);
  const auto means_of = [&](const std::vector<ExactSum>& sums) {
    std::vector<double> means = comm.sum(sums);
    for (double& mean : means) mean /= count;
    return means;
  };
  method.report_measures(means_of(own_sums), report);
  if (!part_losses.empty()) report.set(method.part_loss_name(), means_of(part_losses));
  confusion.report(comm, report);
  apart.report(comm, findings);
  if (!findings.per_user.empty()) std::move(user_errors).report(findings);
}

}  // namespace rankfold
