#include "comm/mailbox.hpp"

#include <numeric>

#include "support/mpi_test.hpp"

namespace rankfold::test {
namespace {

std::vector<char> letter_of(std::size_t length, int sender) {
  std::vector<char> letter(length);
  for (std::size_t i = 0; i < length; ++i) letter[i] = static_cast<char>(i % 251 + sender);
  return letter;
}

TEST(Mailbox, DeliversLettersOfAnySizeBeforeAllHaveFinished) {
  with_each_cap([](const Communicator& comm) {
    const std::vector<std::size_t> lengths{0, 1, 5, 11,
                                           comm.message_cap() == 5 ? 203U : 4'300'000U};
    const Count received = comm.bytes_received();
    Mailbox mailbox(comm);
    std::vector<std::vector<char>> expected;
    for (int rank = 0; rank < comm.size(); ++rank) {
      for (const std::size_t length : lengths) {
        mailbox.send(rank, letter_of(length, comm.rank()));
        expected.push_back(letter_of(length, rank));
      }
    }
    mailbox.finish();
    std::vector<std::vector<char>> letters;
    while (!mailbox.all_finished()) {
      if (auto letter = mailbox.receive()) letters.push_back(std::move(*letter));
    }
    std::ranges::sort(letters);
    std::ranges::sort(expected);
    EXPECT_TRUE(letters == expected);
    EXPECT_EQ(comm.bytes_received() - received,
              std::reduce(lengths.begin(), lengths.end()) * (comm.size() - 1));
  });
}

TEST(Mailbox, FinishedRanksKeepForwardingAndTheNextMailboxIsApart) {
  // A letter is its mailbox's number, and then the ranks that it has visited.
  const Communicator& comm = world();
  const int next = (comm.rank() + 1) % comm.size();
  for (char number = 0; number < 20; ++number) {
    Mailbox mailbox(comm);
    int awaited = (comm.rank() + number) % 3 * 4;
    for (int i = 0; i < awaited; ++i) mailbox.send(next, {number});
    while (!mailbox.all_finished()) {
      if (awaited == 0) mailbox.finish();
      auto letter = mailbox.receive();
      if (!letter) continue;
      EXPECT_EQ(letter->front(), number);
      letter->push_back(static_cast<char>(comm.rank()));
      if (std::cmp_less_equal(letter->size(), comm.size())) {
        mailbox.send(next, std::move(*letter));
      } else {
        EXPECT_EQ((*letter)[1], next);
        --awaited;
      }
    }
    EXPECT_EQ(awaited, 0);
  }
}

TEST(Mailbox, TakesOnlyAFewLettersAhead) {
  const Communicator& comm = world();
  constexpr std::size_t length = 100'000;
  Mailbox mailbox(comm);
  for (int i = 0; i < 20; ++i) mailbox.send(0, letter_of(length, 0));
  const Count received = comm.bytes_received();
  comm.agree([] {});
  mailbox.finish();
  for (Count taken = 0; !mailbox.all_finished();) {
    if (mailbox.receive()) ++taken;
    EXPECT_LE(comm.bytes_received() - received, (taken + 4) * length);
  }
}

}  // namespace
}  // namespace rankfold::test
