// Building, merging and deriving ratings, at sizes where all threads take part.

#include "data/merge.hpp"

#include <map>

#include "support/mpi_test.hpp"
#include "support/ratings.hpp"

namespace rankfold::test {
namespace {

using ValueAndTime = std::pair<float, double>;
using Pairs = std::map<std::pair<std::string, std::string>, ValueAndTime>;

/// This rank's.
Pairs pairs_of(const Ratings& ratings) {
  Pairs pairs;
  ratings.for_each_round(world(), nullptr, [&](std::span<const RatingBatch> batches) {
    for (const RatingBatch& batch : batches) {
      for (std::size_t i = 0; i < batch.entries.size(); ++i) {
        const Entry& entry = batch.entries[i];
        pairs[{std::string(batch.ids.users[entry.row]),
               std::string(batch.ids.items[entry.column])}] = {entry.value, batch.times[i]};
      }
    }
  });
  return pairs;
}

void expect_pairs(const Ratings& ratings, const Pairs& expected) {
  EXPECT_EQ(ratings.summary.ratings, expected.size());
  const Pairs own = pairs_of(ratings);
  EXPECT_TRUE(std::ranges::includes(expected, own));
  EXPECT_EQ(world().sum(Count{own.size()}), expected.size());
}

TEST(Merging, PartsInAnyGroupingGiveAMapOfTheLines) {
  const ThreadCountScope threads(world().size() == 1 ? 17 : 2);
  for (const Repeats repeats : {Repeats::last_stands, Repeats::add_up}) {
    std::vector<Line> lines = draw_lines(1, 60'000, 9000, 12, 5);
    Random random({.seed = 2});
    Pairs expected;
    for (Line& line : lines) {
      line.time =
          1.7e9 + static_cast<double>(random.below(50)) * (&line < &lines[30'000] ? 1e6 : 0.25);
      auto& [value, time] = expected[{line.user, line.item}];
      if (repeats == Repeats::add_up) value += line.value;
      if (repeats == Repeats::last_stands && line.time >= time) value = line.value;
      time = std::max(time, line.time);
    }
    const Ratings whole = build(world(), lines, repeats);
    expect_pairs(whole, expected);

    const auto part = [&](Count i, Repeats how) {
      return build(world(), std::span(lines).subspan(20'000 * i, 20'000), how);
    };
    const auto joined = [&](const Ratings& old, const Ratings& fresh) {
      return merge(world(), std::array{&old, &fresh}, {repeats});
    };
    const Ratings first = part(0, repeats);
    const Ratings last = part(2, Repeats::keep);
    for (const Ratings& merged : {joined(joined(first, part(1, Repeats::keep)), last),
                                  joined(first, joined(part(1, repeats), last))}) {
      EXPECT_EQ(merged.summary.fingerprint, whole.summary.fingerprint);
      EXPECT_EQ(merged.provenance.repeats, lines.size() - expected.size());
    }

    const auto is_high = [](const Entry& entry, Count) { return entry.value > 3; };
    const Ratings high = derive(world(), whole, whole.by_user.where(is_high));
    std::erase_if(expected, [](const auto& pair) { return pair.second.first <= 3; });
    expect_pairs(high, expected);
    EXPECT_EQ(high.summary.unrated.users, 0);
    EXPECT_LT(high.summary.rows.users, whole.summary.rows.users);
  }
}

TEST(RatingTimes, AreExactInTheFewestBytes) {
  struct Case {
    double per_second;
    double seconds;
    std::size_t bytes;
  };
  constexpr double year = 365 * 86400.0;
  Random random({.seed = 1});
  for (const auto [per_second, seconds, bytes] :
       {Case{1, 200, 1}, {1, 100 * year, 4}, {1e3, 30 * year, 5}, {1e6, 8 * year, 6}}) {
    std::vector<double> times(20'000);
    for (double& time : times) {
      const auto ticks =
          static_cast<double>(random.below(static_cast<Count>(seconds * per_second)));
      time = (ticks - 1e8 * per_second) / per_second;
    }
    times[7] = NAN;
    const RatingTimes packed(times);
    EXPECT_EQ(packed.width(), bytes);
    EXPECT_EQ(packed.tightest_grid(), packed.grid());
    EXPECT_THAT(packed.read({0, times.size()}),
                testing::Pointwise(testing::NanSensitiveDoubleNear(0), times));
  }
  EXPECT_TRUE(RatingTimes(std::vector<double>(3, NAN)).empty());
}

}  // namespace
}  // namespace rankfold::test
