#include <cstdlib>
#include <numeric>

#include "comm/mailbox.hpp"
#include "comm/native.hpp"
#include "comm/router.hpp"
#include "core/error.hpp"
#include "support/mpi_test.hpp"

namespace {

/// If positive, which allocation from now on fails.
thread_local long failing_allocation = 0;

}  // namespace

[[gnu::noinline]] void* operator new(std::size_t bytes) {
  const bool fails = failing_allocation == 1;
  if (failing_allocation > 0) --failing_allocation;
  void* memory = fails ? nullptr : std::malloc(bytes);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

[[gnu::noinline]] void* operator new(std::size_t bytes, const std::nothrow_t&) noexcept {
  return std::malloc(bytes);
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }

namespace rankfold::test {
namespace {

using testing::HasSubstr;

/// Uses each way of waiting, with messages too large to be sent eagerly, and checks what arrives.
/// `mark` tells this run's messages from any that an earlier one left behind.
bool use_everything(const Communicator& comm, char mark) {
  constexpr std::size_t length = 70'000;
  const auto is_marked = [&](const auto& bytes) {
    return !bytes.empty() && std::ranges::all_of(bytes, [&](char byte) { return byte == mark; });
  };
  bool is_right = is_marked(comm.from_root([&] { return std::string(100, mark); }));

  const Partition parts = comm.incoming(comm.partition_of(length));
  const std::vector<char> sent(parts.total(), mark);
  std::vector<char> received(parts.total());
  Transfer transfer = comm.start_exchange(sent.data(), parts, received.data(), parts, 1);
  is_right &= is_marked(comm.all_gather<char>(std::vector<char>(length, mark)));
  transfer.wait();
  is_right &= is_marked(received);

  int chunks = 0;
  comm.funnel([&] { return std::string(chunks++ == 0 ? length : 0, mark); },
              [&](std::string_view chunk) { is_right &= is_marked(chunk); });

  Mailbox mailbox(comm);
  mailbox.send((comm.rank() + 1) % comm.size(), std::vector<char>(length, mark));
  mailbox.finish();
  while (!mailbox.all_finished()) {
    if (const auto letter = mailbox.receive()) is_right &= is_marked(*letter);
  }
  return is_right && comm.gather_on_node(mark).back() == mark;
}

TEST(Failure, AnyAllocationMayFailOnOneRankAndTheCommunicatorStaysUsable) {
  const Communicator comm = duplicate(native_handle(world()));
  char mark = 0;
  for (const int culprit : {0, comm.size() - 1}) {
    long allocation = 1;
    for (;; ++allocation) {
      ++mark;
      const std::string message = error_of([&] {
        comm.guarded([&] {
          if (comm.rank() == culprit) failing_allocation = allocation;
          const bool is_right = use_everything(comm, mark);
          failing_allocation = 0;
          EXPECT_TRUE(is_right);
        });
      });
      ASSERT_TRUE(world().all_have(std::hash<std::string>()(message)));
      if (message.empty()) break;
      ASSERT_THAT(message, HasSubstr(fmt::format("rank {} is out of memory", culprit)));
    }
    EXPECT_GT(allocation, 10);
  }
}

TEST(Failure, KeepsTheLowestRanksMessageAndCode) {
  const int first = world().size() / 2;
  try {
    world().guarded([&] {
      if (world().rank() >= first) throw Error(ExitCode::stopped, std::to_string(world().rank()));
      // A handler for agreed errors must not swallow another rank's failure.
      ADD_FAILURE() << error_of([] { world().agree([] {}); });
    });
    ADD_FAILURE();
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), ExitCode::stopped);
    EXPECT_EQ(error.what(), std::to_string(first));
  }
}

TEST(Failure, ReachesRanksThatHaveFinishedWhateverIsThrown) {
  const auto thrown_by_root = [](auto exception) {
    return error_of([&] {
      world().guarded([&] {
        if (world().is_root()) throw exception;
      });
    });
  };
  EXPECT_EQ(thrown_by_root(std::out_of_range("too far")), "rank 0: too far");
  EXPECT_EQ(thrown_by_root(7), "rank 0: an exception of an unknown type");
  EXPECT_EQ(world().guarded([] { return world().sum(Count{1}); }), world().size());
}

TEST(Failure, BeforeAnInnerScopeBelongsToTheOuterOne) {
  const std::string message = error_of([] {
    world().guarded([] {
      if (world().is_root()) fail("early");
      ADD_FAILURE() << error_of([] { world().guarded([] {}); });
    });
  });
  EXPECT_EQ(message, "early");
}

TEST(Failure, RanksOutOfStepGetAnError) {
  if (world().size() == 1) GTEST_SKIP() << "one rank is always in step";
  const std::string message = error_of([] {
    world().guarded([] {
      std::vector<Count> values(1 + world().rank());
      world().sum_in_place(values);
    });
  });
  EXPECT_THAT(message, HasSubstr(world().size() > 1 ? "out of step" : ""));
  EXPECT_THAT(error_of([] { world().guarded([] { const Mailbox unfinished(world()); }); }),
              HasSubstr("out of step"));
}

TEST(Failure, AnMpiErrorIsReportedThoughTheHostsHandlerAborts) {
  if (world().size() == 1) GTEST_SKIP() << "one rank sends no message";
  const std::string message = error_of([] {
    const Communicator comm = duplicate(MPI_COMM_WORLD);
    comm.guarded([&] {
      // Rank 0 leaves too little room for what it is sent.
      const auto each = [&](Count length) {
        return Partition::of_sizes(std::vector<Count>(comm.size(), length));
      };
      const std::vector<char> sent(each(2).total());
      std::vector<char> received(sent.size());
      const Partition parts = each(comm.is_root() ? 1 : 2);
      comm.start_exchange(sent.data(), parts, received.data(), parts, 1).wait();
    });
  });
  EXPECT_THAT(message, HasSubstr("rank 0: MPI error"));
}

TEST(Failure, LeavesAnotherCommunicatorAlone) {
  // These are destroyed after MPI_Finalize.
  static const Communicator first = duplicate(MPI_COMM_WORLD);
  static const Communicator second = duplicate(MPI_COMM_WORLD);
  EXPECT_EQ(error_of([] {
              first.guarded([] {
                if (first.is_root()) fail("alone");
              });
            }),
            "alone");
  EXPECT_TRUE(second.guarded([] { return use_everything(second, 'b'); }));
  EXPECT_TRUE(first.guarded([] { return use_everything(first, 'a'); }));
  EXPECT_THAT(error_of([] { duplicate(MPI_COMM_NULL); }), HasSubstr("MPI_COMM_NULL"));
}

}  // namespace
}  // namespace rankfold::test
