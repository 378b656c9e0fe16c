#pragma once

#include <cmath>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "comm/communicator.hpp"
#include "data/rating_batch.hpp"
#include "data/rating_summary.hpp"

namespace rankfold {

/// One input that went into a set of ratings: a file, or a frame.
struct LedgerEntry {
  std::string name{};  ///< A file's full path; empty in memory, or if it named a forgotten user.
  Count lines = 0;
  double earliest = HUGE_VAL;  ///< Of the lines that have a time.
  double latest = -HUGE_VAL;

  // Sums of a hash of each line, without and with its time. They depend on neither the lines'
  // order, nor the file's format, nor the ranks.
  std::uint64_t fingerprint = 0;
  std::uint64_t timed_fingerprint = 0;

  [[nodiscard]] bool is_dated() const { return earliest <= latest; }

  /// The folders such as "year=2024/day=31" that the file lies in; empty if there are none.
  [[nodiscard]] std::string partition() const;

  /// Takes in more lines.
  LedgerEntry& operator+=(const LedgerEntry& that);
};

/// The inputs of a set of ratings, so that none is added twice.
struct Ledger {
  std::vector<LedgerEntry> entries;
  Count unlisted = 0;  ///< The ratings from a file of a release that kept no ledger.

  /// Appends the entries that it lacks.
  void add(const Ledger& later);

  /// Of all entries together.
  [[nodiscard]] LedgerEntry total() const;
};

/// The entry of one batch's lines. It has no name.
LedgerEntry entry_for(const RatingBatch& batch);

/// The entry of ratings whose lines are not at hand.
LedgerEntry entry_for(const RatingSummary& ratings);

/// Makes each entry that of all ranks' lines. Collective.
void join_entries(const Communicator& comm, std::span<LedgerEntry> entries);

/// Finds the inputs that a set of ratings already has.
struct ReplayCheck {
  const Ledger& known;
  bool adds;  ///< The values are counts, so that a line that came again would count twice.

  /// Whether a file that the ledger names is still there.
  std::function<bool(const std::string&)> exists;

  /// For each of `fresh`, the known or earlier entry whose lines it has, or else null. Refuses an
  /// input that would count twice, and is not plainly the same one again.
  [[nodiscard]] std::vector<const LedgerEntry*> find(std::span<const LedgerEntry> fresh) const;
};

/// How messages name an entry.
std::string name_of(const LedgerEntry& entry);

}  // namespace rankfold
