#pragma once

// From tables to the batches of their columns, on all ranks and threads. Every member of
// TableReader is collective unless it says otherwise.

#include "comm/communicator.hpp"
#include "ingest/plan/table_plan.hpp"
#include "platform/file_stamp.hpp"

namespace rankfold::ingest {

/// One piece of a round, in the hands of one thread.
struct Task {
  std::size_t slot;  ///< Its place in the round, below thread_count().
  std::size_t file;
  const TablePlan& plan;
  Tally& tally;
  /// Gives its batches, with the columns of the file's folders, to a function that returns whether
  /// it wants more.
  std::function<void(const std::function<bool(const ColumnBatch&)>&)> read;
};

/// Plans some files or a frame, and reads this rank's share. Ranks share files by their bytes,
/// joined end to end. Bad input throws the same Error on every rank, and so does a file that
/// changes meanwhile.
class TableReader {
 public:
  TableReader(const Communicator& comm, std::span<const DataFile> files,
              const ReadOptions& options);
  TableReader(const Communicator& comm, FrameReader& frame, const ReadOptions& options);

  [[nodiscard]] std::span<const TablePlan> plans() const { return plans_; }

  /// The order to take for a column with this name, where its dates leave a choice.
  using UsualOrder = std::function<std::optional<DateOrder>(const std::string&)>;

  /// Finds the plans' date_orders, which may take a pass of its own. Where they are unclear, it
  /// refuses, or else leaves the dates unread.
  void settle_dates(const UsualOrder& usual, bool refuses = true);

  /// One pass, in rounds of a piece for each thread. `decode` runs on all threads. Then `deliver`
  /// gets the tallies of the round's pieces, in input order, on every rank equally often. It
  /// returns whether to go on.
  void read(const std::function<void(Task&)>& decode,
            const std::function<bool(std::span<const Tally>)>& deliver);

  /// A low guess at the lines that this rank's share has for each one so far. Not collective.
  [[nodiscard]] double growth() const;

  /// Such as "ratings.csv:7". Not collective.
  [[nodiscard]] std::string place_of(const Tally::Fault& fault) const;

  [[nodiscard]] std::string name() const { return frame_ ? "the input in memory" : files_[0].path; }

  /// The share of this rank, which tests may change.
  Range share;

 private:
  class Queue;

  [[nodiscard]] std::shared_ptr<Source> open(std::size_t file) const;
  void agree(const std::function<void()>& work) const;
  void in_file(std::size_t file, const std::function<void()>& work) const;
  [[nodiscard]] TablePlan plan_of(std::size_t file, Source& source,
                                  const ReadOptions& options) const;
  void give(std::size_t file, const Piece& piece, Receiver& receiver,
            const std::function<bool(const ColumnBatch&)>& take) const;
  void check_declared(std::vector<Count> records, Count bad) const;

  Communicator comm_;
  std::vector<DataFile> files_;
  std::shared_ptr<Source> frame_;
  std::vector<TablePlan> plans_;
  Count most_bad_lines_;
  bool are_features_;
  FileWatch watch_;
  Count size_read_ = 0;
};

}  // namespace rankfold::ingest
