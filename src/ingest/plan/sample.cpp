#include "ingest/plan/sample.hpp"

#include <map>

#include "core/units.hpp"
#include "ingest/sources/text/first_lines.hpp"

namespace rankfold::ingest {

std::vector<SampleRow> without_comments(SampleRows rows) {
  std::vector<SampleRow> kept;
  std::ranges::remove_copy_if(rows, std::back_inserter(kept), may_be_comment);
  if (!kept.empty()) return kept;
  for (const SampleRow& row : rows) {
    if (!is_plain_comment(trimmed(row.line)) && kept.size() < sample_lines) kept.push_back(row);
  }
  return kept;
}

std::vector<SampleRow> split_rows(SampleRows rows, std::string_view separator) {
  CellSplitter splitter(separator);
  std::vector<SampleRow> split;
  for (SampleRow row : rows) {
    const auto is_strict = [&](Quoting quoting) {
      return splitter.split(row.line, quoting) && splitter.is_strict();
    };
    if ((has_escaped_quote(row.line) && is_strict(Quoting::backslash)) ||
        splitter.split(row.line)) {
      row.cells.assign(splitter.cells().begin(), splitter.cells().end());
    } else {
      row.cells = {row.line};
    }
    if (filled_width(row.cells) > 0) split.push_back(std::move(row));
  }
  return split;
}

bool has_number(const SampleRow& row) { return std::ranges::any_of(row.cells, is_number); }

std::size_t usual_width(SampleRows rows) {
  std::map<std::size_t, int> votes;
  for (const SampleRow& row : rows) ++votes[row.cells.size()];
  std::size_t length = 0;
  for (const SampleRow& row : rows) {
    // A lone cell is a title or a broken line, whatever the rest of a short file looks like.
    if (length < 2 || (row.cells.size() > 1 && votes[row.cells.size()] > votes[length])) {
      length = row.cells.size();
    }
  }
  std::size_t width = 0;
  for (const SampleRow& row : rows) {
    if (row.cells.size() == length) width = std::max(width, filled_width(row.cells));
  }
  return width;
}

bool counts_up(SampleRows rows) {
  if (!all_in_column(rows, 0, is_digits)) return false;
  const Count first = parse_count(rows[0].cell(0)).value_or(0);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (rows[i].cell(0) != std::to_string(first + i)) return false;
  }
  return true;
}

}  // namespace rankfold::ingest
