#pragma once

// What several commands say.

#include "formats/ratings_input.hpp"
#include "formats/text/table_writer.hpp"
#include "tasks/job.hpp"

namespace rankfold {

/// "1,000 ratings from 1 to 5 (mean 3.5) by 100 users of 50 items"
std::string describe(const RatingSummary& data);

/// The start-up summary's lines on how an input was understood and what it held.
void note_input(const Console& console, const LoadedRatings& ratings);

/// Options as they would be typed.
std::string as_options(const Settings& settings);

/// How many of some pairs have a user or an item that a model lacks.
class UnknownTally {
 public:
  void add(std::span<const Entry> pairs);

  /// Adds up the ranks' tallies. Collective.
  void finish(const Communicator& comm);

  /// Refuses pairs none of whose users, or items, are known: predictions would look plausible and
  /// mean nothing.
  void refuse_mismatch(const std::string& input) const;

  /// Tells the user of any pairs that got a fallback.
  void note(const Console& console) const;

  [[nodiscard]] Count pairs() const { return pairs_; }
  [[nodiscard]] Count unknown(Side side) const { return unknown_[side]; }

 private:
  Count pairs_ = 0;
  PerSide<Count> unknown_;
};

/// Publishes a table, and reports cells that were marked as text. Collective.
void finish_table(const Job& job, TableWriter& table);

}  // namespace rankfold
