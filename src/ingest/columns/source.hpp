#pragma once

#include <string>

#include "ingest/columns/line_checks.hpp"
#include "platform/file_stamp.hpp"
#include "rankfold/error.hpp"

namespace rankfold {

/// How an input was understood.
struct InputFacts {
  std::string description;          ///< In one line for the start-up summary.
  bool has_values = false;          ///< Otherwise all are ReadOptions::default_value().
  bool has_times = false;           ///< They were asked for, and some batches will have them.
  bool has_dates = false;           ///< The name of their column says so.
  std::string count_name;           ///< That of the values' column, if it is a name for counts.
  PerSide<std::string> id_types{};  ///< Those of a frame.

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & description & has_values & has_times & has_dates & count_name;
    archive & id_types.users & id_types.items;
  }
};

/// Those of several files together.
InputFacts joined(const std::vector<InputFacts>& files);

/// The Error for a bad line past those that may be skipped.
class BadLines : public Error {
 public:
  BadLines(const std::string& line, Count allowed);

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
  virtual void for_each_batch(const BatchVisitor& visit) = 0;

  [[nodiscard]] const InputFacts& facts() const { return found; }
  [[nodiscard]] const std::string& description() const { return found.description; }

  /// The lines of all ranks so far. Collective.
  [[nodiscard]] Tally total() const;

  /// The ratings in this rank's share, or a low guess at them.
  [[nodiscard]] virtual Count ratings_at_least() const { return tally.kept; }

 protected:
  /// Visits what `next` gives, until it gives no batch on any rank. It is local work that replaces
  /// the batches by the next ones and adds to `tally`. Collective.
  void read_in_rounds(const std::function<void(std::vector<RatingBatch>&)>& next,
                      const BatchVisitor& visit);

  /// Throws BadLines if there are too many. Collective.
  void check_bad_lines() const;

  /// Such as "ratings.csv:7".
  [[nodiscard]] virtual std::string place_of(const Tally::Fault& fault) const = 0;

  Communicator ranks;
  ReadOptions asked;
  InputFacts found;
  Tally tally;
  FileWatch watch;
};

/// Like Communicator::agree(). What looks like bad input may come of a change to a file.
void agree_on_reading(const Communicator& comm, const FileWatch& watch,
                      const std::function<void()>& work);

/// The text of the lowest rank that has one. Collective.
std::string first_text(const Communicator& comm, std::string text);

/// The text of each rank. Collective.
std::vector<std::string> all_texts(const Communicator& comm, const std::string& text);

}  // namespace rankfold
