#include "formats/text/cells.hpp"

#include <absl/strings/escaping.h>

#include "formats/text/lines.hpp"

namespace rankfold::text {

bool CellSplitter::split(std::string_view line) {
  cells_.clear();
  unquoted_.clear();
  unquoted_.reserve(line.size());  // Cells point into it, so it must not move.
  std::string_view rest = separator_ == blanks ? trimmed(line) : line;
  while (true) {
    skip_padding(rest);
    if (!rest.starts_with('"')) {
      take_bare(rest);
    } else if (!take_quoted(rest)) {
      return false;
    }
    if (rest.empty()) return true;
    rest.remove_prefix(separator_.size());
  }
}

void CellSplitter::skip_padding(std::string_view& rest) const {
  const bool tabs_separate = separator_.starts_with('\t');
  while (rest.starts_with(' ') || (rest.starts_with('\t') && !tabs_separate)) rest.remove_prefix(1);
}

std::size_t CellSplitter::find_separator(std::string_view rest) const {
  if (separator_.empty()) return rest.size();
  if (separator_ == blanks) return std::ranges::find_if(rest, is_blank) - rest.begin();
  return std::min(rest.find(separator_), rest.size());
}

void CellSplitter::take_bare(std::string_view& rest) {
  const std::size_t end = find_separator(rest);
  cells_.push_back(trimmed(rest.substr(0, end)));
  rest.remove_prefix(end);
}

bool CellSplitter::take_quoted(std::string_view& rest) {
  const std::size_t start = unquoted_.size();
  std::string_view after = rest.substr(1);
  while (true) {
    const std::size_t quote = after.find('"');
    if (quote == std::string_view::npos) {
      fault_ = "a quote is not closed on this line; a field cannot contain a line break";
      return false;
    }
    unquoted_ += after.substr(0, quote);
    after.remove_prefix(quote + 1);
    if (!after.starts_with('"')) break;
    unquoted_ += '"';
    after.remove_prefix(1);
  }
  if (separator_ != blanks) skip_padding(after);
  if (find_separator(after) == 0) {
    cells_.push_back(std::string_view(unquoted_).substr(start));
    rest = after;
    return true;
  }
  // Most programs write tab-separated files and lists without quoting, so that "Heroes" (live)
  // means just that.
  if (separator_.empty() || separator_ == "\t") {
    take_bare(rest);
    return true;
  }
  fault_ = "text follows a closing quote; write a quote inside a quoted field as \"\"";
  return false;
}

std::string shown(std::string_view cell) {
  constexpr std::size_t longest = 40;
  const auto continues_character = [](char byte) { return (byte & 0xC0) == 0x80; };
  std::size_t length = std::min(cell.size(), longest);
  while (length > 0 && length < cell.size() && continues_character(cell[length])) --length;
  return '"' + absl::Utf8SafeCHexEscape(std::string(cell.substr(0, length))) +
         (length < cell.size() ? "...\"" : "\"");
}

}  // namespace rankfold::text
