#pragma once

// A table in memory whose columns have no roles yet, such as a data frame. A call chooses among
// them as it does among those of a file, and asks only for the ones that it needs.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "rankfold/option.hpp"

namespace rankfold {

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

struct Frame {
  FrameReader* reader;
  Options format;  ///< option::columns, missing, range and skip_bad_lines.

  explicit Frame(FrameReader& source, Options options = {})
      : reader(&source), format(std::move(options)) {}
};

}  // namespace rankfold
