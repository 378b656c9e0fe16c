#pragma once

// A table in memory. A call chooses among its columns as it does among those of a file, and looks
// only at the ones that it needs. Nothing here owns the cells that it points to.

#include <cstdint>
#include <memory>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "rankfold/error.hpp"
#include "rankfold/option.hpp"

struct ArrowArrayStream;

namespace rankfold {

class ArrowBatches;

/// Cells that mean what they would in a file: 7, 7.0 and "7" are one id, and "4.5" is a rating. A
/// NaN or an empty text is a missing one.
struct FrameColumn {
  std::variant<std::span<const std::string_view>, std::span<const std::string>,
               std::span<const std::int32_t>, std::span<const std::int64_t>,
               std::span<const std::uint64_t>, std::span<const float>, std::span<const double>>
      values;

  /// Unless this is empty, line i has values[codes[i]], or with a negative code is missing.
  std::span<const std::int32_t> codes{};
  std::span<const bool> is_missing{};  ///< For each of `values`, or empty.

  bool are_dates = false;  ///< The numbers are seconds since 1970.
  std::size_t width = 1;   ///< For an embedding, the numbers of each line, which follow each other.

  /// What the caller calls the type of these ids. Model::id_types() gives it back.
  std::string type{};
  std::string zone{};  ///< That of dates, such as "Europe/Paris" or "+09:00", if they have one.

  /// Set by the reader that read_arrow() gives, whose cells are decoded as they are needed.
  struct {
    const ArrowBatches* batches = nullptr;
    std::size_t index = 0;
  } arrow{};

  /// That of `values`.
  [[nodiscard]] std::size_t size() const {
    return std::visit([](auto cells) { return cells.size(); }, values);
  }
};

/// A rank's share of a frame. It is asked on the thread that made the call, perhaps several times.
/// An exception from it ends the call on all ranks.
class FrameReader {
 public:
  enum class Use { users, items, values, times, features, sample };

  struct Head {
    std::size_t lines = 0;
    std::size_t width = 0;             ///< A rank without lines need not have columns.
    std::vector<std::string> names{};  ///< Empty if they go by position, as without a header.
  };

  virtual ~FrameReader() = default;

  virtual Head head() = 0;

  /// Whether a column is of a numeric type, and not one of dates or flags.
  virtual bool has_numbers(std::size_t index) = 0;

  /// Its memory has to last as long as the reader.
  virtual FrameColumn column(std::size_t index, Use use) = 0;
};

/// Reads a stream of Arrow's C interface to its end, and keeps its batches as they are. A stream of
/// structs is a table with names, and any other is one column. The caller releases the stream.
RANKFOLD_API std::shared_ptr<FrameReader> read_arrow(ArrowArrayStream& stream);

/// Such as Frame{{"user", users}, {"item", items}, {"rating", ratings}}.
struct Frame {
  struct Column {
    std::string name;
    FrameColumn cells;

    /// From a vector, an array or a span of a type that FrameColumn takes.
    template <std::ranges::contiguous_range Cells>
    Column(std::string title, const Cells& values, std::size_t width = 1)
        : name(std::move(title)),
          cells{.values = std::span<const std::ranges::range_value_t<Cells>>(values),
                .width = width} {}
  };

  std::shared_ptr<FrameReader> reader;
  Options format;  ///< As that of Files, without what only text has.

  Frame(std::initializer_list<Column> columns = {}) : Frame(std::vector(columns)) {}
  explicit Frame(std::vector<Column> columns, Options options = {})
      : reader(std::make_shared<Named>(std::move(columns))), format(std::move(options)) {}

  /// `source` has to outlive the frame.
  explicit Frame(FrameReader& source, Options options = {})
      : reader(std::shared_ptr<void>(), &source), format(std::move(options)) {}

 private:
  struct Named final : FrameReader {
    std::vector<Column> columns;

    explicit Named(std::vector<Column> given) : columns(std::move(given)) {}

    Head head() override {
      Head head{.width = columns.size()};
      for (const Column& column : columns) head.names.push_back(column.name);
      if (head.width > 0 && columns[0].cells.width > 0)
        head.lines = columns[0].cells.size() / columns[0].cells.width;
      return head;
    }

    bool has_numbers(std::size_t index) override {
      return std::visit([]<class T>(std::span<const T>) { return std::is_arithmetic_v<T>; },
                        columns[index].cells.values);
    }

    FrameColumn column(std::size_t index, Use /*use*/) override { return columns[index].cells; }
  };
};

}  // namespace rankfold
