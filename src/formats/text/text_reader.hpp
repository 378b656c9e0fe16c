#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "comm/communicator.hpp"
#include "data/feedback.hpp"
#include "data/rating_batch.hpp"
#include "platform/files.hpp"

namespace rankfold {

/// What a command needs from each line.
enum class Fields {
  ratings,  ///< User, item and rating.
  counts,   ///< User, item and a value; the value is 1 where the file has none.
  pairs,    ///< User and item. Any rating is ignored, even a missing one; values are 0.
  users,    ///< A list of users: only ids.users and the entries' rows are filled.
  items,    ///< A list of items: only ids.items and the entries' columns are filled.
};

struct ReadOptions {
  Fields fields = Fields::ratings;
  Times times = Times::none;
  bool nonnegative = false;  ///< Refuse a negative value.
  std::string columns;       ///< Empty to work them out.
  std::string separator;     ///< Empty to work it out.
};

/// Reads text files in bounded rounds, each rank its own byte range.
///
/// Input order is rank 0's batches in the order returned, then rank 1's, and so on. Bad input
/// throws the same Error on every rank, with file, line and cause. So does a file that changes
/// before the last batch has been read.
class TextReader {
 public:
  /// Works out the layout of each of `files`, as list_input_files() gives them. Collective.
  TextReader(const Communicator& comm, std::span<const Path> files, const ReadOptions& options);
  ~TextReader();

  /// Replaces `batches` by the next ones, at most one per thread; a rank that has finished gets
  /// none. False, on every rank at once, when all have finished. Collective.
  bool next(std::vector<RatingBatch>& batches);

  /// Calls `visit` for each of this rank's batches, and with empty ones so that every rank calls
  /// it equally often. `visit` may therefore be collective. Collective.
  template <class Visit>
  void for_each_batch(const Communicator& comm, Visit visit) {
    for (std::vector<RatingBatch> batches; next(batches);) {
      batches.resize(comm.max(Count{batches.size()}));
      for (const RatingBatch& batch : batches) visit(batch);
    }
  }

  /// How the files were understood, in one line for the start-up summary.
  [[nodiscard]] const std::string& description() const;

  /// Whether the values come from the files, as opposed to all being 1 for lack of a column.
  [[nodiscard]] bool has_values() const;

  [[nodiscard]] bool has_times() const;

  /// The lines that this rank has skipped so far because their rating is missing.
  [[nodiscard]] Count missing() const;

  /// The ratings in this rank's share: those read so far, and a low guess at the rest.
  [[nodiscard]] Count ratings_at_least() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace rankfold
