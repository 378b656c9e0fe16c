#include "inference/measures/user_errors.hpp"

#include <cmath>

#include "inference/measures/intervals.hpp"

namespace rankfold {
namespace {

std::optional<double> median_of(const RatingSummary& data) {
  Count below = 0;
  for (std::size_t level = 0; level < data.level_counts.size(); ++level) {
    below += data.level_counts[level];
    if (2 * below >= data.ratings) return data.levels[level];
  }
  return std::nullopt;
}

/// The errors of a group of users.
class GroupErrors {
 public:
  /// The RMSE and the MAE, and then by how much each is below its baseline's.
  using Estimates = std::array<double, 4>;
  static constexpr std::size_t width = Estimates().size() * PowerSums::width;

  explicit GroupErrors(std::span<const double> sums)
      : sums_(sums), estimates_(without({})), unit_(estimates_[0] > 0 ? estimates_[0] : 1) {}

  /// Adds the PowerSums of a user's influence on each estimate.
  void add_influence(const UserErrors::Sums& user, ExactSum* powers) const {
    const double others = sums_[UserErrors::users] - 1;
    if (others == 0) return;
    const Estimates changed = without(user);
    for (std::size_t i = 0; i < changed.size(); ++i)
      PowerSums::add(others * (estimates_[i] - changed[i]) / unit_, powers + i * PowerSums::width);
  }

  [[nodiscard]] Report::Fields figures(std::span<const double> powers, bool has_median) const {
    if (sums_[UserErrors::users] == 0) return {};
    const auto interval = [&](std::size_t i) {
      return jackknife_interval(
          estimates_[i], {sums_[UserErrors::users], powers.subspan(i * PowerSums::width)}, unit_);
    };
    const auto of_error = [&](std::size_t i) {
      return Interval{std::max(interval(i).low, 0.0), interval(i).high}.report();
    };
    const auto of_lead = [&](std::size_t i, std::string_view over) {
      return report_lead(over, estimates_[i], interval(i), false);
    };
    const auto [rmse, mae, rmse_lead, mae_lead] = estimates_;
    return {{"users", static_cast<Count>(sums_[UserErrors::users])},
            {"count", static_cast<Count>(sums_[UserErrors::ratings])},
            {"rmse", rmse},
            {"mae", mae},
            {"baseline_rmse", rmse + rmse_lead},
            {"baseline_mae", mae + mae_lead},
            {"intervals", Report::Fields{{"rmse", of_error(0)}, {"mae", of_error(1)}}},
            {"leads", Report::Fields{{"rmse", of_lead(2, "mean")},
                                     {"mae", of_lead(3, has_median ? "median" : "mean")}}}};
  }

 private:
  [[nodiscard]] Estimates without(const UserErrors::Sums& user) const {
    const auto mean = [&](UserErrors::Sum sum) {
      return std::max(sums_[sum] - user[sum], 0.0) /
             (sums_[UserErrors::ratings] - user[UserErrors::ratings]);
    };
    const double rmse = std::sqrt(mean(UserErrors::squares));
    const double mae = mean(UserErrors::distances);
    return {rmse, mae, std::sqrt(mean(UserErrors::mean_squares)) - rmse,
            mean(UserErrors::median_distances) - mae};
  }

  std::span<const double> sums_;
  Estimates estimates_;
  double unit_;  ///< It keeps fourth powers in range, on any scale of ratings.
};

}  // namespace

UserErrors::UserErrors(const RatingMatrix& by_user, const RatingSummary& trained_on)
    : by_user_(by_user),
      mean_(trained_on.mean),
      median_(median_of(trained_on)),
      of_user_(by_user.rows.size()) {}

void UserErrors::add(Count first, std::span<const Entry> pairs,
                     std::span<const Prediction> predictions) {
  const Range given{first, first + pairs.size()};
  const auto user_at = [&](Count at) -> Count {
    return std::ranges::upper_bound(by_user_.offsets, at) - by_user_.offsets.begin() - 1;
  };
  if (given.empty()) return;
  const Count lowest = user_at(first);
  parallel_chunks(user_at(given.end - 1) + 1 - lowest, 64, [&](Range some, int) {
    for (Count user = lowest + some.begin; user < lowest + some.end; ++user) {
      const Range own = given.within(by_user_.positions(user));
      Sums& sum = of_user_[user];
      for (Count i = own.begin - first; i < own.end - first; ++i) {
        const double truth = pairs[i].value;
        sum[users] = 1;
        ++sum[ratings];
        sum[squares] += (predictions[i].value - truth) * (predictions[i].value - truth);
        sum[distances] += std::abs(predictions[i].median - truth);
        sum[mean_squares] += (mean_ - truth) * (mean_ - truth);
        sum[median_distances] += std::abs(median_.value_or(mean_) - truth);
      }
    }
  });
}

void UserErrors::write(std::span<float> rmse, std::span<float> mae) const {
  parallel_steps(of_user_.size(), [&](Count user) {
    const Sums& sum = of_user_[user];
    rmse[user] = static_cast<float>(std::sqrt(sum[squares] / sum[ratings]));
    mae[user] = static_cast<float>(sum[distances] / sum[ratings]);
  });
}

std::vector<Report::Fields> UserErrors::figures(const Communicator& comm,
                                                const Segments& segments) const {
  SegmentSums errors(segments.names.size(), sums);
  errors.add(segments.of_user, [&](Count user, ExactSum* to) {
    for (const double sum : of_user_[user]) *to++ += sum;
  });
  const std::vector<std::vector<double>> totals = errors.totals(comm);
  const std::vector<GroupErrors> groups(totals.begin(), totals.end());

  // A user has an influence on a segment, and another on all.
  SegmentSums influences(segments.names.size(), 2 * GroupErrors::width);
  influences.add(segments.of_user, [&](Count user, ExactSum* to) {
    if (of_user_[user][users] == 0) return;
    groups[segments.of_user[user]].add_influence(of_user_[user], to);
    groups.back().add_influence(of_user_[user], to + GroupErrors::width);
  });
  std::vector<Report::Fields> all;
  for (const std::span<const double> powers : influences.totals(comm)) {
    const bool is_of_all = all.size() + 1 == groups.size();
    all.push_back(groups[all.size()].figures(powers.subspan(is_of_all ? GroupErrors::width : 0),
                                             median_.has_value()));
  }
  return all;
}

}  // namespace rankfold
