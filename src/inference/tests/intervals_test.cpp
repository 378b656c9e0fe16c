// Intervals hold the true value as often as they claim, and are not much wider than they have to
// be.

#include "inference/measures/intervals.hpp"

#include <gtest/gtest.h>

#include <map>

#include "core/random.hpp"
#include "inference/measures/user_errors.hpp"

namespace rankfold {
namespace {

constexpr std::array<Count, 4> sample_sizes{10, 30, 100, 400};
constexpr int samples = 600;

/// Three standard errors below 95%.
constexpr double least_coverage = 0.923;

/// How samples of some size fare.
class Coverage {
 public:
  explicit Coverage(double truth) : truth_(truth) {}

  void add(double estimate, const Report& interval) {
    const double low = interval.list()[0].number();
    const double high = interval.list()[1].number();
    held_ += low <= truth_ && truth_ <= high ? 1 : 0;
    widths_ += high - low;
    squares_ += (estimate - truth_) * (estimate - truth_);
  }

  void check(Count users, double most_width) const {
    EXPECT_GE(held_ / samples, least_coverage) << users << " users";
    if (users < sample_sizes.back()) return;
    EXPECT_LE(widths_ / samples, most_width * 2 * 1.96 * std::sqrt(squares_ / samples));
  }

 private:
  double truth_;
  double held_ = 0;
  double widths_ = 0;
  double squares_ = 0;
};

using Draw = std::function<double(Random&)>;

void check_mean(const Draw& draw, Interval (*interval_of)(const PowerSums&)) {
  Random random({.seed = 1});
  constexpr int population = 1'000'000;
  double truth = 0;
  for (int i = 0; i < population; ++i) truth += draw(random) / population;
  for (const Count users : sample_sizes) {
    Coverage coverage(truth);
    for (int sample = 0; sample < samples; ++sample) {
      std::vector<ExactSum> sums(PowerSums::width);
      for (Count user = 0; user < users; ++user) PowerSums::add(draw(random), sums.data());
      const std::vector<double> totals = Communicator::alone().sum(sums);
      const auto count = static_cast<double>(users);
      coverage.add(totals[0] / count, interval_of({count, totals}).report());
    }
    coverage.check(users, 1.3);
  }
}

Draw hit(double chance) {
  return [=](Random& random) { return random.uniform() < chance ? 1 : 0; };
}

Draw ndcg(double chance) {
  return [=](Random& random) {
    return hit(chance)(random) / std::log2(2 + static_cast<double>(random.below(10)));
  };
}

TEST(Intervals, OfMeasuresCover) {
  const Draw recall = [](Random& random) {
    return hit(0.2)(random) / std::ceil(std::exp(2 + 1.2 * random.normal()));
  };
  const Draw even = [](Random& random) { return random.uniform(); };
  for (const Draw& draw : {hit(0.03), hit(0.5), hit(0.95), ndcg(0.05), recall, even})
    check_mean(draw, interval_of_measure);
}

TEST(Intervals, OfLeadsCover) {
  const auto minus = [](const Draw& own, const Draw& other, double share = 1) -> Draw {
    return [=](Random& random) {
      const double first = share * own(random);
      return first - other(random);
    };
  };
  // The last wins a little for many users, and loses much for a few.
  for (const Draw& draw : {minus(ndcg(0.05), ndcg(0.05)), minus(ndcg(0.1), ndcg(0.02)),
                           minus(hit(0.5), hit(0.4)), minus(hit(0.3), hit(0.03), 0.1)})
    check_mean(draw, interval_of_lead);
}

/// The report on users who differ much in their numbers of ratings, their noise and their means.
Report errors_of(Count users, Random& random) {
  RatingMatrix by_user{.rows = {0, users}};
  std::vector<Entry> pairs;
  std::vector<Prediction> predictions;
  for (Count user = 0; user < users; ++user) {
    const double noise = std::exp(0.3 * random.normal());
    const double mean = 0.6 * random.normal();
    for (auto left = static_cast<int>(std::exp(1 + random.normal())); left >= 0; --left) {
      pairs.push_back({.value = static_cast<float>(mean + noise * random.normal())});
      predictions.push_back({static_cast<float>(mean)});
    }
    by_user.offsets.push_back(pairs.size());
  }
  UserErrors errors(by_user, {});
  errors.add(0, pairs, predictions);
  return errors.figures(Communicator::alone(), {.of_user = Buffer<RowNumber>(users)}).back();
}

TEST(Intervals, OfErrorsCover) {
  Random random({.seed = 2});
  const Report truth = errors_of(400'000, random);
  for (const Count users : sample_sizes) {
    std::map<std::string, std::array<Coverage, 2>> all;
    for (const char* key : {"rmse", "mae"}) {
      all.emplace(key, std::array{Coverage(truth[key].number()),
                                  Coverage(truth["leads"][key]["lead"].number())});
    }
    for (int sample = 0; sample < samples; ++sample) {
      const Report found = errors_of(users, random);
      for (auto& [key, coverages] : all) {
        coverages[0].add(found[key].number(), found["intervals"][key]);
        coverages[1].add(found["leads"][key]["lead"].number(), found["leads"][key]["interval"]);
      }
    }
    for (const auto& [key, coverages] : all) {
      for (const Coverage& coverage : coverages) coverage.check(users, 1.5);
    }
  }
}

TEST(Intervals, OneUserSaysNothingOfErrors) {
  Random random({.seed = 3});
  const Report found = errors_of(1, random);
  EXPECT_TRUE(std::holds_alternative<std::monostate>(found["intervals"]["rmse"].value()));
  EXPECT_EQ(found["leads"]["rmse"]["verdict"].text(), "unclear");
}

}  // namespace
}  // namespace rankfold
