#pragma once

// Ratings, pairs and ids in bounded batches, from whatever a caller has.

#include <memory>

#include "formats/text/text_reader.hpp"
#include "rankfold/input.hpp"

namespace rankfold {

/// One pass over an input, each rank its share. Input order is rank 0's batches, then rank 1's, and
/// so on. Bad input throws the same Error on every rank.
class BatchSource {
 public:
  virtual ~BatchSource() = default;

  /// Collective.
  virtual void for_each_batch(const BatchVisitor& visit) = 0;

  /// How the input was understood, in one line for the start-up summary.
  [[nodiscard]] virtual std::string description() const = 0;

  /// Whether the values come from the input, as opposed to all being 1 for lack of a column.
  [[nodiscard]] virtual bool has_values() const = 0;

  /// Whether times were asked for and some batches will have them.
  [[nodiscard]] virtual bool has_times() const = 0;

  /// The lines that this rank has skipped so far because their rating is missing.
  [[nodiscard]] virtual Count missing() const = 0;

  /// The ratings in this rank's share, or a low guess at them.
  [[nodiscard]] virtual Count ratings_at_least() const = 0;
};

/// Files bring their own columns and separator to `options`. Collective.
std::unique_ptr<BatchSource> open_batches(const Communicator& comm, const Input& input,
                                          ReadOptions options);

/// A list of users or items. Collective.
std::unique_ptr<BatchSource> open_ids(const Communicator& comm, const IdInput& ids, Side side);

/// An input's name in messages.
std::string name_of(const Input& input);
std::string name_of(const IdInput& ids);

/// The files and folders that an input names; none if it is in memory.
std::vector<Path> paths_of(const Input& input);
std::vector<Path> paths_of(const IdInput& ids);

}  // namespace rankfold
