#pragma once

// A source is one table, a file or a frame, in one format. It gives a sample, from which a plan is
// made, and then the cells of the columns that the plan asks for. It knows nothing of what they
// mean, and calls no MPI.

#include <functional>
#include <memory>
#include <optional>

#include "core/buffer.hpp"
#include "ingest/sources/columns.hpp"
#include "ingest/sources/tally.hpp"
#include "ingest/sources/text/dialect.hpp"

namespace rankfold::ingest {

struct SampleRow {
  Count offset = 0;
  Count end = 0;  ///< The offset of its line end.
  std::string line;
  std::vector<std::string> cells;

  /// Empty if the row has no such cell.
  [[nodiscard]] std::string_view cell(std::size_t column) const {
    return column < cells.size() ? cells[column] : std::string_view();
  }
};

/// How a table begins. One that knows its columns gives their names, one that has no names gives
/// its first rows' cells, and text gives its first lines uncut.
struct Sample {
  std::string format{};  ///< For the summary, such as "Parquet".
  std::vector<std::string> names{};
  /// Whether a named column's type is numeric, and not one of dates or flags.
  std::function<bool(int)> has_numbers = [](int) { return false; };
  std::function<bool(int)> has_text = [](int) { return false; };
  std::vector<SampleRow> rows{};
  bool is_text = false;
};

/// What to read of a table. Only text needs the dialect.
struct Layout : Dialect {
  struct Wanted {
    int column;
    FrameReader::Use use;      ///< A label to pass on.
    bool takes_lists = false;  ///< Otherwise a cell that holds several values makes its line bad.

    template <class Archive>
    void serialize(Archive& archive, unsigned /*version*/) {
      archive & column & use & takes_lists;
    }
  };

  Count size = 0;  ///< A file's bytes, or a frame's lines.
  std::vector<Wanted> wanted{};
  Count batch_lines = 0;  ///< As many as suit the receiver at a time.

  template <class Archive>
  void serialize(Archive& archive, unsigned version) {
    Dialect::serialize(archive, version);
    archive & size & wanted & batch_lines;
  }
};

/// Takes what a piece holds.
struct Receiver {
  /// False if it wants no more.
  std::function<bool(ColumnBatch&)> take;
  Tally tally{};  ///< A source adds the records that give no line.
  Count most_bad_lines = 0;
  Buffer<char> room{};  ///< Memory for a source to reuse from piece to piece.
};

/// A thread's work for a round: some megabytes, or some hundred thousand lines. Any number of
/// pieces are read at once, so all the work that can be left to read() should be.
struct Piece {
  std::function<void(Receiver&)> read;
  Count size = 0;  ///< Its part of Layout::size, if that is known.
};

/// Gives the next piece, or nothing at the end. Those of several files are asked at once.
using Pieces = std::function<std::optional<Piece>()>;

/// A fault at a place in a table, which no option skips.
class BadLine : public std::runtime_error {
 public:
  BadLine(Count place, const std::string& cause) : std::runtime_error(cause), place_(place) {}

  [[nodiscard]] Count place() const { return place_; }

 private:
  Count place_;
};

/// Its members and its pieces throw an Error or a BadLine for bad input.
class Source {
 public:
  virtual ~Source() = default;

  /// `separator` is the one that text is known to have, or empty.
  virtual Sample sample(std::string_view separator) = 0;

  /// The lines of the parts that belong to `own`, which is a range of Layout::size. The ranks'
  /// ranges cover that once, and so must their lines, in order. A table that cannot be cut belongs
  /// to the range that holds its middle. The source and `layout` outlive the pieces.
  virtual Pieces read(const Layout& layout, Range own) = 0;

  /// What follows the file's name in a message, for a place as ColumnBatch has it.
  [[nodiscard]] virtual std::string describe(Count place) const {
    return ", row " + std::to_string(place + 1);
  }
};

/// A format of files. registry.cpp lists them.
struct SourceKind {
  std::string_view name;                                     ///< As `info` shows it.
  bool (*takes)(const std::string& path);                    ///< By its first bytes, as a rule.
  std::unique_ptr<Source> (*open)(const std::string& path);  ///< On any thread.
};

/// The first kind that takes a file.
const SourceKind& kind_of_file(const std::string& path);
const SourceKind& kind_named(std::string_view name);

}  // namespace rankfold::ingest
