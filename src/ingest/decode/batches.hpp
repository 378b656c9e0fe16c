#pragma once

#include <string>

#include "comm/communicator.hpp"
#include "ingest/decode/line_checks.hpp"
#include "ingest/plan/table_plan.hpp"
#include "rankfold/error.hpp"

namespace rankfold {

/// The Error for a bad line past those that may be skipped.
class BadLines : public Error {
 public:
  BadLines(const std::string& line, Count allowed, bool are_all = false);

  [[nodiscard]] std::string_view line() const { return {what(), length_}; }  ///< Place and cause.

 private:
  std::size_t length_;
};

/// One pass over an input, each rank its share. Input order is rank 0's batches, then rank 1's, and
/// so on. Bad input throws the same Error on every rank, and so does a file that changes meanwhile.
class BatchSource {
 public:
  BatchSource(const Communicator& comm, ReadOptions options)
      : ranks(comm), asked(std::move(options)) {}
  virtual ~BatchSource() = default;

  /// Collective.
  virtual void for_each_round(const RoundVisitor& visit) = 0;

  /// The same, batch by batch.
  void for_each_batch(const BatchVisitor& visit) {
    for_each_round(
        [&](std::span<const RatingBatch> round) { std::ranges::for_each(round, visit); });
  }

  [[nodiscard]] const InputFacts& facts() const { return found; }
  [[nodiscard]] const std::string& description() const { return found.description; }

  /// The lines of all ranks so far. Collective.
  [[nodiscard]] Tally total() const;

  /// The ratings in this rank's share, or a low guess at them.
  [[nodiscard]] virtual Count ratings_at_least() const { return tally.kept; }

 protected:
  /// Throws BadLines if there are too many. Collective.
  void check_bad_lines() const;

  /// Such as "ratings.csv:7".
  [[nodiscard]] virtual std::string place_of(const Tally::Fault& fault) const = 0;

  Communicator ranks;
  ReadOptions asked;
  InputFacts found;
  Tally tally;
};

/// The text of the lowest rank that has one. Collective.
std::string first_text(const Communicator& comm, std::string text);

/// The text of each rank. Collective.
std::vector<std::string> all_texts(const Communicator& comm, const std::string& text);

}  // namespace rankfold
