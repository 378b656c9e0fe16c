#pragma once

// An input of ratings as parts to be merged: runs of text or Parquet files, stored ratings, or
// memory. All is collective.

#include <vector>

#include "ingest/load_ratings.hpp"

namespace rankfold {

/// How the lines of an input are taken.
struct PartRules {
  ReadOptions reading;
  Feedback feedback;
  Period period;
  const Ledger* known;  ///< As in LoadOptions.

  PartRules(const Input& input, const LoadOptions& options, Period lines_of);

  /// Whether the values of ratings with this provenance are counts.
  [[nodiscard]] bool adds(const Provenance& provenance) const;
};

/// A run of files, or a file of stored ratings.
struct InputPart : LoadedRatings {
  bool is_stored = false;
  bool is_merged = true;  ///< No pair is there twice.
};

/// The parts of an input in order, without the files that are replays of others or of the known
/// ones. Those are named in `replays`. Where there is more to merge than one part, lines stay as
/// they are, with their repeats.
std::vector<InputPart> read_parts(const Communicator& comm, const Input& input,
                                  const PartRules& rules, const Preview& preview,
                                  std::vector<std::string>& replays);

/// Finds replays among the inputs of ratings that have the `known` ledger.
ReplayCheck replay_check(const Communicator& comm, const Ledger& known, bool adds);

/// Whether all inputs of some stored ratings are replays. Refuses counts of which only some are.
bool is_replay(const ReplayCheck& check, const Ledger& stored, const std::string& name);

/// Makes the ledger's entry of each file of a source, or the one of an input in memory.
class LedgerKeeper {
 public:
  LedgerKeeper(const Communicator& comm, std::span<const DataFile> files);

  /// Not collective.
  void add(std::span<const RatingBatch> batches);

  std::vector<LedgerEntry> finish() &&;

 private:
  Communicator comm_;
  std::vector<LedgerEntry> entries_;
};

}  // namespace rankfold
