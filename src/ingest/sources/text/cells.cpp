#include "ingest/sources/text/cells.hpp"

namespace rankfold::ingest {
namespace {

/// A record has at most 1,000 line breaks, of up to two bytes.
constexpr std::size_t most_line_ends = 2000;

constexpr std::string_view never_closed =
    "a quote is not closed within 1,000 lines and 1 MiB, or not at the end of a field";

}  // namespace

std::string_view CellSplitter::record_at(std::string_view text, std::size_t width) {
  const std::string_view line = first_line(text);
  const std::string_view bare = without_mark(line);
  if (separator_.empty() || !may_continue(line) || is_plain_comment(bare)) return line;
  constexpr std::array quotings{Quoting::doubled, Quoting::backslash};
  for (const Quoting quoting : quotings) {
    if (scan(bare, quoting) && is_strict()) return line;
  }
  const std::size_t mark = line.size() - bare.size();
  for (const Quoting quoting : quotings) {
    if (!scan(text.substr(mark, max_line_bytes + 1 - mark), quoting) || !is_strict()) continue;
    const std::string_view record = text.substr(0, mark + length_);
    if (record.size() > max_line_bytes) continue;
    if (separator_ != "\t") return record;
    // Most programs put no quotes between tabs. Two whole lines are two, whatever quotes they have.
    const auto cells_in = [](std::string_view part) {
      return static_cast<std::size_t>(std::ranges::count(first_line(part), '\t')) + 1;
    };
    const std::size_t own = cells_in(line);
    const std::size_t next = cells_in(text.substr(text.find_first_not_of("\r\n", line.size())));
    return (width == 0 ? own == next : std::min(own, next) >= width) ? line : record;
  }
  return line;
}

bool CellSplitter::split(std::string_view record, Quoting quoting) {
  if (scan(record, quoting) && length_ == record.size()) return true;
  if (fault_.empty()) fault_ = never_closed;
  return false;
}

/// Splits `text` up to its first line end outside quotes.
bool CellSplitter::scan(std::string_view text, Quoting quoting) {
  cells_.clear();
  unquoted_.clear();
  unquoted_.reserve(text.size());  // Cells point into it, so it must not move.
  fault_ = {};
  line_ends_ = 0;
  std::string_view rest = first_line(text);
  while (true) {
    skip_padding(rest);
    if (rest.empty() && separator_ == blanks && !cells_.empty()) break;
    const bool is_quoted = quoting != Quoting::none && rest.starts_with('"');
    if (!is_quoted || !take_quoted(rest, text.data() + text.size(), quoting)) {
      // Tab-separated files and lists are mostly unquoted, so that "Heroes" (live) means just that.
      if (is_quoted && !separator_.empty() && separator_ != "\t") return false;
      const std::size_t end = find_separator(rest);
      cells_.push_back(trimmed(rest.substr(0, end)));
      rest.remove_prefix(end);
    }
    if (rest.empty()) break;
    rest.remove_prefix(separator_.size());
  }
  length_ = rest.data() - text.data();
  return true;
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

/// `rest` is what is left of a line, and the cell may go on up to `limit`.
bool CellSplitter::take_quoted(std::string_view& rest, const char* limit, Quoting quoting) {
  const std::string_view text(rest.data() + 1, limit);
  const auto is_escaped = [&](std::size_t quote) {
    if (quoting == Quoting::doubled) return text.substr(quote + 1).starts_with('"');
    return (quote - (text.substr(0, quote).find_last_not_of('\\') + 1)) % 2 == 1;
  };
  std::size_t end = text.find('"');
  bool has_quotes = false;
  for (; end != text.npos && is_escaped(end); has_quotes = true)
    end = text.find('"', end + (quoting == Quoting::doubled ? 2 : 1));
  const std::string_view cell = text.substr(0, end);
  const bool is_longer = end >= rest.size() - 1;
  if (is_longer && end != text.npos) line_ends_ += std::ranges::count_if(cell, is_line_end);
  if (end == text.npos || line_ends_ > most_line_ends) {
    fault_ = never_closed;
    return false;
  }
  std::string_view after = is_longer ? first_line(text.substr(end + 1)) : rest.substr(end + 2);
  if (separator_ != blanks) skip_padding(after);
  if (find_separator(after) != 0) {
    fault_ = "text follows a closing quote; write a quote inside a quoted field as \"\"";
    return false;
  }
  rest = after;
  const std::size_t start = unquoted_.size();
  const char escape = quoting == Quoting::doubled ? '"' : '\\';
  for (std::size_t i = 0; has_quotes && i < cell.size(); ++i) {
    if (cell[i] == escape && (cell[i + 1] == '"' || cell[i + 1] == escape)) ++i;
    unquoted_ += cell[i];
  }
  cells_.push_back(has_quotes ? std::string_view(unquoted_).substr(start) : cell);
  return true;
}

}  // namespace rankfold::ingest
