#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ingest/sources/text/lines.hpp"

namespace rankfold::ingest {

using Cells = std::span<const std::string_view>;

/// The separator that stands for any run of spaces and tabs.
inline constexpr std::string_view blanks = " ";

/// How a quote inside quotes is written: `""` as the standard has it, `\"` as Spark does, or not at
/// all because quotes are plain text.
enum class Quoting { doubled, backslash, none };

inline bool has_escaped_quote(std::string_view text) { return text.find("\\\"") != text.npos; }

/// Whether a line could end inside quotes.
inline bool may_continue(std::string_view line) {
  return std::ranges::count(line, '"') % 2 == 1 || has_escaped_quote(line);
}

/// Cuts records into cells, and takes the blanks and quotes off each. A record is a line, or
/// several where a quoted cell has line breaks.
class CellSplitter {
 public:
  /// With an empty separator, the whole line is one cell.
  explicit CellSplitter(std::string_view separator = {}) : separator_(separator) {}

  /// The record at the start of `text`, without its line end, in a table of `width` columns or 0 if
  /// that is not known. It depends on nothing before, and on at most max_line_bytes + 1 bytes.
  std::string_view record_at(std::string_view text, std::size_t width);

  /// False if the record's quotes are broken; fault() then says how.
  bool split(std::string_view record, Quoting quoting = Quoting::doubled);

  /// Valid while the record is, until the next call.
  [[nodiscard]] Cells cells() const { return cells_; }
  [[nodiscard]] std::string_view fault() const { return fault_; }

  /// Whether every cell that starts with a quote was properly closed. Between tabs, one that is not
  /// is plain text.
  [[nodiscard]] bool is_strict() const { return fault_.empty(); }

 private:
  bool scan(std::string_view text, Quoting quoting);
  void skip_padding(std::string_view& rest) const;
  [[nodiscard]] std::size_t find_separator(std::string_view rest) const;
  bool take_quoted(std::string_view& rest, const char* limit, Quoting quoting);

  std::string separator_;
  std::vector<std::string_view> cells_;
  std::string unquoted_;
  std::string_view fault_;
  std::size_t length_ = 0;
  std::size_t line_ends_ = 0;
};

/// The number of cells up to the last one that is not empty.
template <class Strings>
std::size_t filled_width(const Strings& cells) {
  std::size_t width = cells.size();
  while (width > 0 && cells[width - 1].empty()) --width;
  return width;
}

}  // namespace rankfold::ingest
