#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <cmath>
#include <map>
#include <numeric>
#include <thread>

#include "core/buffer.hpp"
#include "core/exact_sum.hpp"
#include "core/hash.hpp"
#include "core/id_table.hpp"
#include "core/parallel.hpp"
#include "core/partition.hpp"
#include "core/philox.hpp"
#include "core/random.hpp"
#include "core/units.hpp"

namespace rankfold {
namespace {

Count least_bottleneck(std::span<const Count> work, int ranks) {
  Count best = std::reduce(work.begin(), work.end());
  for (std::size_t cut = 0; ranks > 1 && cut <= work.size(); ++cut) {
    const auto first = work.first(cut);
    best = std::min(best, std::max(std::reduce(first.begin(), first.end()),
                                   least_bottleneck(work.subspan(cut), ranks - 1)));
  }
  return best;
}

RC_GTEST_PROP(Partition, GivesTheBusiestRankTheLeastWork, ()) {
  const auto work = *rc::gen::resize(10, rc::gen::container<std::vector<Count>>(rc::gen::resize(
                                             100, rc::gen::inRange<Count>(0, Count{1} << 40U))));
  const int ranks = *rc::gen::inRange(1, 6);
  const Partition partition = Partition::by_work(work, ranks);
  RC_ASSERT(partition.total() == work.size());
  Count busiest = 0;
  for (int rank = 0; rank < ranks; ++rank) {
    Count sum = 0;
    for (Count i = partition.range(rank).begin; i < partition.range(rank).end; ++i) {
      RC_ASSERT(partition.owner(i) == rank);
      sum += work[i];
    }
    busiest = std::max(busiest, sum);
  }
  RC_ASSERT(busiest == least_bottleneck(work, ranks));
}

TEST(Range, CutsPastFourBillion) {
  const Range all{0, 100'000'000'001};
  EXPECT_EQ(all.share(0, 4), (Range{0, 25'000'000'001}));
  EXPECT_EQ(all.share(3, 4), (Range{75'000'000'001, 100'000'000'001}));
  EXPECT_EQ(all.chunk(100'000, 1'000'000), (Range{100'000'000'000, 100'000'000'001}));
  EXPECT_TRUE(all.chunk(100'001, 1'000'000).empty());
}

RC_GTEST_PROP(ExactSum, IsTheTrueSumInAnyGrouping, (const std::vector<std::int32_t>& terms)) {
  const int exponent = *rc::gen::inRange(-150, 250);
  std::array<ExactSum, 3> groups;
  groups[0] += 1e80;  // It would swamp the others in floating point.
  for (const std::int32_t term : terms)
    groups.at(*rc::gen::inRange(0, 3)) += std::ldexp(term, exponent);
  groups[2] += -1e80;
  groups[1] += groups[0];
  groups[1] += groups[2];
  const auto truth =
      static_cast<double>(std::accumulate(terms.begin(), terms.end(), std::int64_t{0}));
  RC_ASSERT(groups[1].value() == std::ldexp(truth, exponent));
}

TEST(ExactSum, IsNotANumberAfterATermOutOfRange) {
  for (const double term : {1e200, double{INFINITY}, double{NAN}})
    EXPECT_TRUE(std::isnan((ExactSum() += term).value()));
}

RC_GTEST_PROP(Checksum, AddsUpOverPiecesAndSeesAnyFlip, ()) {
  const Count width = *rc::gen::element(1, 4, 12);
  const Count rows = *rc::gen::inRange<Count>(1, 40);
  const Count cut = *rc::gen::inRange<Count>(0, rows);
  const Count first = Count{1} << 33U;
  auto bytes = *rc::gen::container<std::vector<std::uint8_t>>(rows * width,
                                                              rc::gen::arbitrary<std::uint8_t>());
  const std::uint64_t whole = checksum_rows(bytes.data(), {first, first + rows}, width);
  RC_ASSERT(whole == checksum_rows(bytes.data(), {first, first + cut}, width) +
                         checksum_rows(&bytes[cut * width], {first + cut, first + rows}, width));
  RC_ASSERT(whole != checksum_rows(bytes.data(), {0, rows}, width));
  bytes[*rc::gen::inRange<Count>(0, bytes.size())] ^= 1U << *rc::gen::inRange(0U, 8U);
  RC_ASSERT(whole != checksum_rows(bytes.data(), {first, first + rows}, width));
}

RC_GTEST_PROP(IdTable, NumbersIdsInOrderOfAppearance, ()) {
  const auto id = rc::gen::resize(12, rc::gen::container<std::string>(rc::gen::element('0', '7')));
  IdTable table;
  std::map<std::string, std::size_t> expected;
  for (const std::string& text : *rc::gen::container<std::vector<std::string>>(id)) {
    const std::size_t number = expected.try_emplace(text, expected.size()).first->second;
    RC_ASSERT(table.intern(text) == number);
    RC_ASSERT(table.ids()[number] == text);
  }
}

template <class Draw>
void expect_moments(Draw draw, double mean, double variance) {
  constexpr int count = 200000;
  double sum = 0;
  double squares = 0;
  for (std::uint32_t i = 0; i < count; ++i) {
    Random random({.seed = 3, .row = i});
    const double value = draw(random) - mean;
    sum += value;
    squares += value * value;
  }
  EXPECT_NEAR(sum / count, 0, 4 * std::sqrt(variance / count));
  EXPECT_NEAR(squares / count, variance, 0.04 * variance);
}

TEST(Random, HasTheKnownMoments) {
  expect_moments([](Random& random) { return random.uniform(); }, 0.5, 1.0 / 12);
  expect_moments([](Random& random) { return random.normal(); }, 0, 1);
  expect_moments([](Random& random) { return static_cast<double>(random.below(10)); }, 4.5, 8.25);
  expect_moments([](Random& random) { return random.gamma(5, 3); }, 5.0 / 3, 5.0 / 9);
  expect_moments([](Random& random) { return random.gamma(0.5, 2); }, 0.25, 0.125);
  expect_moments(
      [](Random& random) {
        std::array<float, 11> values{};
        random.fill_uniform(values);
        return std::reduce(values.begin(), values.end());
      },
      5.5, 11.0 / 12);
}

TEST(Random, GivesThePublishedAnswersOfPhilox) {
  using Block = std::array<std::uint32_t, 4>;
  EXPECT_EQ(philox({}, 0), (Block{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}));
  EXPECT_EQ(philox({~0U, ~0U, ~0U, ~0U}, ~std::uint64_t{0}),
            (Block{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}));
  EXPECT_EQ(philox({0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}, 0x299f31d0'a4093822),
            (Block{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}));
}

TEST(Threads, AScopeReachesItsTasksAndNoOtherCaller) {
  {
    const ThreadCountScope scope(3);
    parallel_for(64, [](std::size_t, int) { EXPECT_EQ(thread_count(), 3); });
    std::thread([] { EXPECT_EQ(thread_count(), 1); }).join();
  }
  EXPECT_EQ(thread_count(), 1);
}

TEST(AssertionsDeathTest, CatchNarrowingAndIndicesPastTheEnd) {
  if (!assertions_are_on) GTEST_SKIP() << "assertions are off in this build";
  EXPECT_EQ(narrow<int>(Count{0x7FFFFFFF}), 0x7FFFFFFF);
  EXPECT_DEATH(narrow<int>(Count{0x80000000}), "assertion failed");
  EXPECT_DEATH(narrow<Count>(-1), "assertion failed");
  EXPECT_DEATH(Buffer<char>(3)[3] = 0, "assertion failed: i < size_");
}

TEST(Units, ReadWhatPeopleType) {
  EXPECT_EQ(parse_count("480k"), 480'000);
  EXPECT_EQ(parse_count("100B"), 100'000'000'000);
  EXPECT_EQ(parse_count("1e9"), 1'000'000'000);
  EXPECT_EQ(parse_size("512M"), 512 << 20);
  EXPECT_EQ(parse_size("1.5GiB"), 3 << 29);
  EXPECT_EQ(parse_duration("1h30m"), 5400);
  EXPECT_EQ(parse_duration("1-02:00:05"), 93605);
  EXPECT_EQ(parse_duration("4:30"), 270);
  for (const char* bad : {"", "-1", "1.5", "ten", "inf"}) EXPECT_FALSE(parse_count(bad)) << bad;
  for (const char* bad : {"", "10", "-5m", "1:-2", "UNLIMITED"})
    EXPECT_FALSE(parse_duration(bad)) << bad;
  EXPECT_EQ(plural(1'000'209, "rating"), "1,000,209 ratings");
}

}  // namespace
}  // namespace rankfold
