#include "ingest/plan/separator.hpp"

#include <map>

#include "core/error.hpp"
#include "core/spelling.hpp"
#include "ingest/plan/header.hpp"
#include "rankfold/options/data.hpp"

namespace rankfold::ingest {
namespace {

struct NamedSeparator {
  std::string_view name;
  std::string_view separator;
};

/// From the least likely to be part of an id or a number to the most likely.
constexpr std::array<NamedSeparator, 7> usual_separators{{{"Ctrl-A", "\x01"},
                                                          {"tab", "\t"},
                                                          {"::", "::"},
                                                          {"semicolon", ";"},
                                                          {"pipe", "|"},
                                                          {"comma", ","},
                                                          {"space", blanks}}};

/// A point for each row that splits, and another if a rating could be among its cells.
std::size_t score(SampleRows unsplit, std::string_view separator, const ReadOptions& options) {
  const std::vector<SampleRow> rows = split_rows(unsplit, separator);
  const auto splits = [](const SampleRow& row) { return filled_width(row.cells) > 1; };
  std::size_t points = 0;
  for (const SampleRow& row : rows) {
    if (!splits(row)) continue;
    points += std::ranges::any_of(Names(row.cells).subspan(2), is_number) ? 2 : 1;
    // In "7 12 3,5" the comma would split too, but here it has a better explanation.
    if (separator == blanks && is_number(row.cell(2)) && row.cells[2].find(',') != row.line.npos) {
      ++points;
    }
  }
  const bool headed = separator != blanks && !rows.empty() && splits(rows[0]) &&
                      is_named_header(rows[0].cells, options) &&
                      (rows.size() == 1 || rows[1].cells.size() > 1);
  return headed ? points + 2 * unsplit.size() : points;
}

/// Whether tabs separate some rows and spaces others, and no cell contains a space.
bool mixes_tabs_and_spaces(SampleRows rows) {
  const std::vector<SampleRow> by_tabs = split_rows(rows, "\t");
  const std::size_t width = usual_width(by_tabs);
  const auto fits = [&](const SampleRow& row) { return filled_width(row.cells) == width; };
  return !std::ranges::all_of(by_tabs, fits) && std::ranges::all_of(split_rows(rows, blanks), fits);
}

bool pads_commas_with_tabs(SampleRows rows) {
  return all_in_column(split_rows(rows, "\t"), 0,
                       [](std::string_view cell) { return cell.ends_with(','); });
}

}  // namespace

std::string parse_separator(std::string_view option) {
  if (option == "\\t") return "\t";
  if (option == "\\001" || option == "\\x01" || option == "\\u0001") return "\x01";
  for (const auto& [name, separator] : usual_separators) {
    if (option == name) return std::string(separator);
  }
  if (option.size() > 1 || option == "\"" || std::ranges::any_of(option, is_line_end)) {
    refuse(
        "{}: expected one character other than a quote, \"::\", \\001, or tab, space, "
        "comma, semicolon or pipe",
        option::separator(shown(option)));
  }
  return std::string(option);
}

std::string announced_separator(const SampleRow& row) {
  std::string_view line = row.line;
  if (line.starts_with('"')) line.remove_prefix(1);
  const bool announces = line.starts_with("sep=") && line.size() > 4 && line[4] != '"' &&
                         line.find_first_not_of(std::string{line[4], '"'}, 4) == line.npos;
  return announces ? std::string(1, line[4]) : "";
}

std::string guess_separator(SampleRows rows, const ReadOptions& options) {
  std::string_view best;
  std::size_t best_score = 0;
  for (const auto& [name, separator] : usual_separators) {
    const std::size_t points = score(rows, separator, options);
    // Spaces also pad cells and occur in ids, so they have to win by far.
    if (points > (separator == blanks ? 2 * best_score : best_score)) {
      best = separator;
      best_score = points;
    }
  }
  if (best == "\t" && mixes_tabs_and_spaces(rows)) return std::string(blanks);
  if (best == "\t" && pads_commas_with_tabs(rows)) return ",";
  return std::string(best);
}

std::string guess_any_separator(SampleRows rows) {
  std::string_view best;
  std::pair<std::ptrdiff_t, std::size_t> best_score;
  for (const auto& [name, separator] : usual_separators) {
    const std::vector<SampleRow> split = split_rows(rows, separator);
    if (usual_width(split) < 2 || (separator == blanks && !best.empty())) continue;
    std::map<std::size_t, std::ptrdiff_t> widths;
    std::ptrdiff_t alike = 0;
    for (const SampleRow& row : split) {
      if (row.cells.size() > 1) alike = std::max(alike, ++widths[row.cells.size()]);
    }
    const std::pair points(alike, ~split.back().line.find(separator));
    if (points > best_score) std::tie(best, best_score) = std::pair(separator, points);
  }
  return std::string(best);
}

std::string describe_separator(std::string_view separator) {
  if (separator.empty()) return "one id per line";
  for (const NamedSeparator& usual : usual_separators) {
    if (usual.separator == separator && usual.name != separator) {
      return fmt::format("{}-separated", usual.name);
    }
  }
  return fmt::format("separated by {}", shown(separator));
}

}  // namespace rankfold::ingest
