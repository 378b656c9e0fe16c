// What is refused, skipped or merged in a whole set of ratings, from text and from memory alike.

#include <cmath>
#include <map>
#include <random>
#include <set>

#include "data/suspects.hpp"
#include "ingest/ratings_source.hpp"
#include "text/reading.hpp"

namespace rankfold::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using Counts = std::map<float, Count>;

/// The values that are taken for no ratings.
std::vector<float> outliers(const Counts& counts) {
  std::vector<Level> levels;
  for (const auto& [value, count] : counts) levels.push_back({value, value, count});
  const Range plausible = plausible_levels(levels);
  std::vector<float> found;
  for (std::size_t i = 0; i < levels.size(); ++i) {
    if (!plausible.contains(i)) found.push_back(levels[i].low);
  }
  return found;
}

Counts each(std::initializer_list<float> values, Count count, Counts others = {}) {
  for (const float value : values) others[value] = count;
  return others;
}

TEST(Scale, MarksAndOutliersAreFound) {
  const std::initializer_list<float> stars{1, 2, 3, 4, 5};
  for (const Counts& odd : std::initializer_list<Counts>{{{9999, 1}},
                                                         {{10, 1}},
                                                         {{99, 90'000}},
                                                         {{-1, 1}},
                                                         {{-1, 90'000}},
                                                         {{-1, 300}, {99, 300}},
                                                         {{98, 900}, {99, 900}},
                                                         {{-9999, 1}, {9999, 2}},
                                                         {{2.024e7, 1}, {1.7e9, 3}}}) {
    std::vector<float> expected;
    for (const auto& level : odd) expected.push_back(level.first);
    EXPECT_EQ(outliers(each(stars, 200, odd)), expected);
  }
  EXPECT_THAT(outliers(each({1, 4, 5}, 3, {{9999, 1}})), testing::ElementsAre(9999));
  EXPECT_THAT(outliers(each({0, 1, 99}, 100)), testing::ElementsAre(99));
}

TEST(Scale, UnevenScalesAndSmallSamplesPass) {
  for (const Counts& counts :
       {each({-1, 1}, 500), each({-1, 0, 1}, 500), each({-2, -1, 1, 2}, 500),
        each({1, 2, 5, 10}, 500), each({1, 10, 100}, 500), each({1, 2, 3, 5, 8, 13}, 500),
        each({0.5, 1, 2, 3, 4, 5}, 500), each({1, 2, 3, 5}, 500), each({1, 4, 5}, 1),
        each({1, 3, 4, 5, 6, 7}, 4), each({3}, 500)}) {
    EXPECT_THAT(outliers(counts), testing::IsEmpty()) << testing::PrintToString(counts);
  }
}

TEST(Scale, LongTailsPassButNotADateAmongThem) {
  std::mt19937_64 random(world().rank());
  const auto uniform = [&] { return (static_cast<double>(random() >> 11U) + 0.5) * 0x1p-53; };
  const auto normal = [&] {
    return std::sqrt(-2 * std::log(uniform())) * std::cos(2 * M_PI * uniform());
  };
  const std::array<std::function<double()>, 5> draws{
      [&] { return std::ceil(-3 * std::log(uniform())); },
      [&] { return std::ceil(std::exp(2 * normal())); },
      [&] { return std::floor(std::pow(uniform(), -1 / 1.5)); }, [&] { return std::exp(normal()); },
      normal};
  for (const auto& draw : draws) {
    for (const int size : {40, 150, 600, 5000}) {
      Counts counts;
      for (int i = 0; i < size; ++i) ++counts[static_cast<float>(draw())];
      EXPECT_THAT(outliers(counts), testing::IsEmpty()) << size;
      counts[1.7e9] = 1;
      EXPECT_THAT(outliers(counts), testing::ElementsAre(1.7e9F)) << size;
    }
  }
}

/// The same lines as a file and in memory.
class BothWays {
 public:
  void add(std::string user, std::string item, float value, double time = 0) {
    text_ += fmt::format("{},{},{},{}\n", user, item, value, time);
    users_.push_back(std::move(user));
    items_.push_back(std::move(item));
    values_.push_back(value);
    times_.push_back(time);
  }

  void for_each(const std::function<void(const Input&)>& check) const {
    const Scratch scratch;
    check(Files(scratch.write("in", text_)));
    const Range own = world().share_of(users_.size());
    const auto share = [&](const auto& all) {
      return std::span(all).subspan(own.begin, own.size());
    };
    check(Frame{{"user", share(users_)},
                {"item", share(items_)},
                {"rating", share(values_)},
                {"time", share(times_)}});
  }

 private:
  std::string text_ = "user,item,rating,time\n";
  std::vector<std::string> users_;
  std::vector<std::string> items_;
  std::vector<float> values_;
  std::vector<double> times_;
};

std::string refusal_of(const Input& input, const LineRules& rules = {}) {
  return error_of([&] { load_ratings(world(), input, {Feedback::ratings, Times::none, rules}); });
}

TEST(WholeRatings, AMarkAmongFineRatingsIsRefusedUntilItIsExplained) {
  BothWays lines;
  for (int i = 0; i < 1200; ++i)
    lines.add(std::to_string(i / 30), std::to_string(i % 30),
              i % 3 == 2 ? 99 : static_cast<float>(i - 600) / 64);
  lines.for_each([](const Input& input) {
    EXPECT_THAT(refusal_of(input),
                AllOf(testing::ContainsRegex("(in:4|line 2 of rank 0): rating 99 is outside"),
                      HasSubstr("`missing=99`"), HasSubstr("`skip_bad_lines=400`")));
    const auto load = [&](const LineRules& rules) {
      return load_ratings(world(), input, {Feedback::ratings, Times::none, rules});
    };
    const Ratings missing = load({.missing = {99}});
    EXPECT_EQ(std::pair(missing.summary.ratings, missing.provenance.missing),
              (std::pair<Count, Count>(800, 400)));
    EXPECT_EQ(load({.most_bad_lines = 400}).summary.fingerprint, missing.summary.fingerprint);
    EXPECT_EQ(load({.scale = {{-10, 100}}}).summary.ratings, 1200);
    EXPECT_THAT(refusal_of(input, {.scale = {{-10, 10}}, .most_bad_lines = 399}),
                HasSubstr("more bad lines"));
  });
}

TEST(WholeRatings, IdsInTwoFormsAreRefused) {
  for (const char* form : {"{}.0", "00{}"}) {
    BothWays lines;
    for (int i = 1; i < 9; ++i) {
      lines.add(std::to_string(i), "a", 1);
      lines.add(fmt::format(fmt::runtime(form), i), "b", 2);
    }
    lines.for_each([](const Input& input) {
      EXPECT_THAT(refusal_of(input),
                  AllOf(HasSubstr(": user \""), HasSubstr("each of 8 users would count as two")));
    });
  }
}

TEST(WholeRatings, ReturnsAreNettedAndEmptyIdsSkipped) {
  BothWays lines;
  lines.add("a", "x", 5);
  lines.add("b", "y", 2);
  lines.add("", "x", 7);
  lines.add("a", "x", -2);
  lines.add("b", "y", -2);
  lines.add("a", "z", -1);
  lines.for_each([](const Input& input) {
    const Ratings ratings = load_ratings(world(), input, {Feedback::counts});
    const RatingSummary& data = ratings.summary;
    EXPECT_EQ(data.levels, (std::vector<float>{-1, 0, 3}));
    EXPECT_EQ(std::tuple(data.ratings, data.rows.users, data.rows.items), std::tuple(3, 2, 3));
    EXPECT_EQ(std::tuple(ratings.provenance.missing, data.cancelled), std::tuple(1, 2));
  });
}

TEST(WholeRatings, TheNewestStandsAndKeepsItsTime) {
  std::mt19937_64 random(1);
  BothWays lines;
  std::map<std::pair<Count, Count>, std::pair<double, float>> newest;
  for (int i = 0; i < 2000; ++i) {
    const std::pair pair(random() % 30, random() % 20);
    const std::pair rating(static_cast<double>(random() % 7), static_cast<float>(1 + random() % 5));
    lines.add(std::to_string(pair.first), std::to_string(pair.second), rating.second, rating.first);
    if (rating.first >= newest[pair].first) newest[pair] = rating;
  }
  BothWays expected;
  for (const auto& [pair, rating] : newest)
    expected.add(std::to_string(pair.first), std::to_string(pair.second), rating.second,
                 rating.first);
  for (const Times times : {Times::none, Times::required}) {
    std::set<std::uint64_t> fingerprints;
    const auto load = [&](const Input& input) {
      const LoadedRatings ratings = load_ratings(world(), input, {Feedback::ratings, times});
      EXPECT_EQ(ratings.by_user.times.size(), ratings.by_user.size());
      fingerprints.insert(ratings.summary.fingerprint);
      // A dataset that holds times gives a job what that job would have read.
      RatingsSource source(input, Feedback::either);
      source.fix(world());
      fingerprints.insert(source.get(world(), times)->summary.fingerprint);
    };
    lines.for_each(load);
    expected.for_each(load);
    EXPECT_EQ(fingerprints.size(), 1);
  }
}

}  // namespace
}  // namespace rankfold::test
