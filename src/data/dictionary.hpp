#pragma once

#include <span>
#include <vector>

#include "comm/communicator.hpp"
#include "core/buffer.hpp"
#include "core/id_list.hpp"
#include "core/partition.hpp"

namespace rankfold {

/// The ids of one side, spread over the ranks.
///
/// Rows are numbered by (bucket of the id's hash, bytes of the id), so a row's number depends only
/// on the set of ids. Each rank owns a contiguous range of buckets, and so of rows.
class Dictionary {
 public:
  Dictionary() = default;

  /// Takes the ids in row order, cut among the ranks in any way, with their numbers of ratings.
  /// Cuts them anew so that the work is balanced. Collective.
  Dictionary(const Communicator& comm, IdList ids, std::span<const Count> counts);

  [[nodiscard]] Count size() const { return rows_.total(); }
  [[nodiscard]] const Partition& rows() const { return rows_; }

  /// The rows that this rank owns, their ids, and their numbers of ratings.
  [[nodiscard]] Range own() const { return own_; }
  [[nodiscard]] const IdList& own_ids() const { return ids_; }
  [[nodiscard]] std::span<const Count> own_counts() const { return counts_; }
  [[nodiscard]] std::span<Count> own_counts() { return counts_; }
  void set_counts(std::vector<Count> counts) { counts_ = std::move(counts); }

  /// The row of each of a bounded list of ids, or no_row. Collective.
  [[nodiscard]] Buffer<RowNumber> find(const Communicator& comm, const IdList& ids) const;

  /// The row here of each id that this rank owns in `that`, or no_row. Collective.
  [[nodiscard]] Buffer<RowNumber> find_all(const Communicator& comm, const Dictionary& that) const;

  /// The ids of a bounded, ascending list of rows. Collective.
  [[nodiscard]] IdList ids_of(const Communicator& comm, std::span<const RowNumber> rows) const;

 private:
  [[nodiscard]] RowNumber find_own(std::string_view id, Range candidates) const;
  void find_own(const IdList& ids, Range positions, RowNumber* rows) const;

  Partition buckets_;
  Partition rows_;
  Range own_buckets_;
  Range own_;
  IdList ids_;
  std::vector<Count> counts_;
  Partition rows_of_bucket_;  ///< For each own bucket, its positions in ids_.
};

/// Some of the ids in a list.
IdList slice(const IdList& ids, Range positions);

/// A list of row numbers, restated as positions in its distinct values.
struct Renumbering {
  std::vector<RowNumber> distinct;  ///< Ascending.
  std::vector<RowNumber> index;     ///< rows[i] = distinct[index[i]]

  Renumbering() = default;
  explicit Renumbering(std::span<const RowNumber> rows);
};

}  // namespace rankfold
