#include <cmath>
#include <numeric>

#include "comm/router.hpp"
#include "core/error.hpp"
#include "store/hdf5.hpp"
#include "support/mpi_test.hpp"

namespace rankfold::test {
namespace {

using testing::ElementsAreArray;
using testing::HasSubstr;

/// What a rank holds in these tests. Rank 1 holds nothing.
std::vector<Count> values_of(int rank) {
  std::vector<Count> values(rank == 1 ? 0 : 3 + 2 * rank);
  std::iota(values.begin(), values.end(), Count{5'000'000'000} * (rank + 1));
  return values;
}

std::vector<Count> all_values() {
  std::vector<Count> all;
  for (int rank = 0; rank < world().size(); ++rank)
    std::ranges::copy(values_of(rank), std::back_inserter(all));
  return all;
}

TEST(Communicator, GathersSumsAndFunnelsInRankOrder) {
  with_each_cap([](const Communicator& comm) {
    const std::vector<Count> all = all_values();
    EXPECT_EQ(comm.all_gather<Count>(values_of(comm.rank())), all);

    ExactSum sum;
    for (const Count value : values_of(comm.rank())) sum += -static_cast<double>(value) / 8;
    EXPECT_EQ(comm.sum(sum), -static_cast<double>(std::reduce(all.begin(), all.end())) / 8);

    std::vector<Count> mine = values_of(comm.rank());
    std::string funnelled;
    std::size_t next = 0;
    comm.funnel([&] { return next < mine.size() ? std::to_string(mine[next++]) : ""; },
                [&](std::string_view chunk) { funnelled += chunk; });
    std::string expected;
    for (const Count value : all) expected += std::to_string(value);
    EXPECT_EQ(funnelled, comm.is_root() ? expected : "");
  });
}

TEST(Communicator, TakesMaximaAndSumsOverLowerRanks) {
  with_each_cap([](const Communicator& comm) {
    const Count rank = comm.rank();
    const Count last = comm.size() - 1;
    constexpr Count top_bit = Count{1} << 63U;
    const Count received = comm.bytes_received();
    std::vector<Count> most{rank, last - rank + 7, rank == last / 2 ? top_bit : 1};
    comm.max_in_place(most);
    EXPECT_EQ(most, (std::vector{last, last + 7, top_bit}));
    std::vector<Count> before{1, rank + 1, 5'000'000'000};
    comm.sum_before_in_place(before);
    EXPECT_EQ(before, (std::vector{rank, rank * (rank + 1) / 2, rank * 5'000'000'000}));
    EXPECT_EQ(comm.bytes_received() - received, (last > 0 ? 24 : 0) + (rank > 0 ? 24 : 0));
    comm.max_in_place({});
    comm.sum_before_in_place({});
    EXPECT_EQ(comm.max(rank == 0 ? top_bit : 1), top_bit);
    EXPECT_EQ(comm.max(-1.5 - comm.rank()), -1.5);
    EXPECT_EQ(comm.min(0.5 - comm.rank()), 1.5 - comm.size());
    EXPECT_EQ(comm.max(rank == last ? 1e-300 : -INFINITY), 1e-300);
    EXPECT_TRUE(comm.all_have(last));
    EXPECT_EQ(comm.all_have(rank), last == 0);
  });
}

TEST(Communicator, EveryRankGetsTheFirstFailure) {
  const int first = world().size() / 2;
  const std::string message = error_of([&] {
    world().agree([&] {
      if (world().rank() >= first) refuse("rank {} failed", world().rank());
    });
  });
  EXPECT_EQ(message, fmt::format("rank {} failed", first));
}

TEST(Communicator, ExchangesAtOffsetsPastTwoGigabytes) {
  // The buffers are mapped, but only their ends are ever touched.
  const Communicator& comm = world();
  std::vector<Count> bounds(comm.size() + 1);
  std::iota(bounds.begin(), bounds.end(), (Count{1} << 31U) + 7);
  Buffer<std::uint8_t> sent(bounds.back());
  Buffer<std::uint8_t> received(bounds.back());
  for (int rank = 0; rank < comm.size(); ++rank) sent[bounds[rank]] = 10 * comm.rank() + rank + 1;
  comm.start_exchange(sent.data(), Partition(bounds), received.data(), Partition(bounds), 1).wait();
  for (int rank = 0; rank < comm.size(); ++rank)
    EXPECT_EQ(received[bounds[rank]], 10 * rank + comm.rank() + 1);
}

TEST(Router, DeliversInOrderAndBringsAnswersBack) {
  with_each_cap([](const Communicator& comm) {
    const std::vector<Count> mine = values_of(comm.rank());
    const auto owner = [&](Count value) { return static_cast<int>(value * value % comm.size()); };
    const Router router(comm, mine.size(), [&](std::size_t i) { return owner(mine[i]); });
    std::vector<Count> expected = all_values();
    std::erase_if(expected, [&](Count value) { return owner(value) != comm.rank(); });
    const auto arrived = router.send([&](std::size_t i) { return mine[i]; });
    EXPECT_THAT(expected, ElementsAreArray(arrived.begin(), arrived.end()));

    IdList names;
    for (const Count value : mine)
      names.push_back(std::string(value % 4, 'x') + std::to_string(value));
    const IdList named = router.send_ids(names);
    const auto answers = router.reply([&](std::size_t j) { return named[j].size() + arrived[j]; });
    for (std::size_t i = 0; i < mine.size(); ++i) EXPECT_EQ(answers[i], names[i].size() + mine[i]);
  });
}

TEST(Router, TellsAndAsksTheOwnersOnAllThreads) {
  const Communicator& comm = world();
  const ThreadCountScope threads(3);
  std::vector<Count> mine(20'000);
  std::iota(mine.begin(), mine.end(), mine.size() * comm.rank());
  const auto owner = [&](Count value) { return static_cast<int>(value * value / 7 % comm.size()); };
  std::vector<Count> expected;
  for (Count value = 0; value < mine.size() * comm.size(); ++value) {
    if (owner(value) == comm.rank()) expected.push_back(value);
  }
  EXPECT_TRUE(std::ranges::equal(tell_owners(comm, mine, owner), expected));
  const auto answers =
      ask_owners(comm, mine, owner, [&](Count value) { return 100 * value + comm.rank(); });
  for (Count& value : mine) value = 100 * value + owner(value);
  EXPECT_TRUE(std::ranges::equal(answers, mine));
}

TEST(Hdf5, ReadsBackWhatRanksWroteAndAppearsOnlyWhenPublished) {
  with_each_cap([](const Communicator& comm) {
    const Scratch scratch;
    const Path path = scratch / "file.h5";
    Hdf5Writer writer(comm, {path}, "test");
    writer.joined<Count>("group/values", values_of(comm.rank()));
    writer.joined<float>("nothing", {});
    EXPECT_FALSE(std::filesystem::exists(path));
    const std::uint64_t fingerprint = writer.publish();

    alone([&](const Communicator& self) {
      const Hdf5Reader reader(self, path);
      EXPECT_EQ(reader.fingerprint(), fingerprint);
      EXPECT_EQ(reader.values<Count>("group/values"), all_values());
      EXPECT_TRUE(reader.values<float>("nothing").empty());
    });
  });
}

TEST(Hdf5, DoesNotReplaceAFileThatAppearedMeanwhile) {
  const Scratch scratch;
  Hdf5Writer writer(world(), {scratch / "file.h5"}, "test");
  const Path path = scratch.write("file.h5", "another job's");
  EXPECT_THAT(error_of([&] { writer.publish(); }), HasSubstr("already exists"));
  EXPECT_EQ(read_file(path), "another job's");
}

}  // namespace
}  // namespace rankfold::test
