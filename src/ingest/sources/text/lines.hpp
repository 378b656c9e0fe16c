#pragma once

// Both \n and \r end a line. The empty line that this puts inside \r\n is skipped like any other,
// so a file can be cut anywhere; only line numbers need to know better.

#include <algorithm>
#include <string_view>

#include "ingest/sources/source.hpp"
#include "ingest/sources/values.hpp"

namespace rankfold::ingest {

inline constexpr std::size_t max_line_bytes = std::size_t{1} << 20U;
inline constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

inline BadLine too_long(Count offset) { return {offset, "the line is longer than 1 MiB"}; }

constexpr bool is_line_end(char byte) { return byte == '\n' || byte == '\r'; }

/// The text up to its first line end, or all of it.
inline std::string_view first_line(std::string_view text) {
  return {text.begin(), std::ranges::find_if(text, [](char byte) { return is_line_end(byte); })};
}

/// Any line may start with the mark, because `cat` of several files leaves one at each joint.
inline std::string_view without_mark(std::string_view line) {
  return line.starts_with(byte_order_mark) ? line.substr(byte_order_mark.size()) : line;
}

/// Whether a line starts as a comment does. So do some ids.
inline bool starts_as_comment(std::string_view line) {
  return line.starts_with('#') || line.starts_with('%');
}

/// Whether it is a comment for certain.
inline bool is_plain_comment(std::string_view line) {
  return starts_as_comment(line) && (line.size() == 1 || is_blank(line[1]));
}

/// The id in an `item:` line of the Netflix Prize layout; empty for any other line.
inline std::string_view netflix_item(std::string_view line) {
  line = trimmed(without_mark(line));
  if (!line.ends_with(':') || starts_as_comment(line) || line.find(',') != line.npos) return {};
  return trimmed(line.substr(0, line.size() - 1));
}

}  // namespace rankfold::ingest
