#include "ingest/plan/header.hpp"

#include "core/error.hpp"
#include "core/spelling.hpp"
#include "core/units.hpp"
#include "rankfold/options/data.hpp"

namespace rankfold::ingest {
namespace {

constexpr std::size_t most_title_lines = 20;

/// Whether a row has the shape of another, so that it cannot be dismissed as a title.
bool resembles(const SampleRow& row, const SampleRow& data) {
  const std::size_t width = filled_width(row.cells);
  if (width != filled_width(data.cells)) return false;
  for (std::size_t column = 0; column < width; ++column) {
    if (is_number(row.cells[column]) && is_number(data.cells[column])) return true;
  }
  return !has_number(data);
}

/// A comment above the data that names its columns, as NumPy writes one.
std::optional<SampleRow> commented_header(SampleRows sample, SampleRows rows,
                                          std::string_view separator, const ReadOptions& options) {
  std::optional<SampleRow> header;
  for (const SampleRow& row : sample) {
    if (row.offset >= rows[0].offset) break;
    SampleRow bare = row;
    bare.line.erase(0, bare.line.find_first_not_of("#% "));
    for (SampleRow& split : split_rows({&bare, 1}, separator)) {
      if (filled_width(split.cells) == usual_width(rows) && is_named_header(split.cells, options)) {
        split.line = row.line;
        header = std::move(split);
      }
    }
  }
  return header;
}

/// Whether the first row is a header whose names mean nothing to us. Text above a column of numbers
/// is not enough, because that is also what a misspelt rating looks like; ids have to differ too.
bool starts_with_unusual_header(SampleRows rows) {
  const SampleRow& first = rows[0];
  const SampleRows below = rows.subspan(1);
  if (has_number(first) || filled_width(first.cells) < usual_width(below)) return false;
  std::size_t above_numbers = 0;
  for (std::size_t column = 0; column < first.cells.size(); ++column) {
    const std::string& cell = first.cells[column];
    if (column > 1 && fit(cell, Role::value) != Fit::none) return true;
    const bool ids = column < 2 && all_in_column(below, column, is_digits);
    const bool numbers = column > 1 && !is_missing(cell) && any_in_column(below, column, is_number);
    above_numbers += ids || numbers ? 1 : 0;
  }
  return above_numbers > 1;
}

/// Whether the first row is 0, 1, 2 …, as pandas heads columns that have no names. It could also be
/// a rating, so the rows below have to tell.
bool starts_with_numbered_header(SampleRows rows, const ReadOptions& options) {
  std::span cells(rows[0].cells);
  const bool has_index = !cells.empty() && cells[0].empty();
  cells = cells.subspan(has_index ? 1 : 0);
  if (cells.size() < 3 || rows.size() < 2) return false;
  for (std::size_t column = 0; column < cells.size(); ++column) {
    if (cells[column] != std::to_string(column)) return false;
  }
  const SampleRows below = rows.subspan(1);
  for (std::size_t column = 0; column < 3; ++column) {
    if (has_index || !any_in_column(below, column, is_digits)) return true;
  }
  if (!options.columns.empty()) return false;
  throw BadLine{
      rows[0].offset,
      fmt::format("this may be a header that numbers the columns, or a rating by user 0; delete a "
                  "header, or give {} to keep a rating",
                  option::columns("1,2,3"))};
}

/// Whether a list's first row names a column of ids.
bool starts_with_list_header(SampleRows rows) {
  const SampleRow& first = rows[0];
  // A list of titles may well start with "Film", so a lone word above text must be beyond doubt.
  const bool lone_word = first.cells.size() == 1 && !all_in_column(rows.subspan(1), 0, is_digits);
  const Fit least = lone_word ? Fit::certain : Fit::possible;
  const auto names_ids = [&](const std::string& cell) {
    return fit(cell, Role::user) >= least || fit(cell, Role::item) >= least;
  };
  return !has_number(first) && (column_named(first.cells, "id") != no_column ||
                                std::ranges::any_of(first.cells, names_ids));
}

}  // namespace

bool is_named_header(Names cells, const ReadOptions& options) {
  if (cells.size() < 2) return false;
  if (!options.columns.empty() && !options.is_list()) {
    const auto is_here = [&](const std::string& name) {
      return !is_digits(trimmed(name)) && !name.empty() &&
             column_named(cells, trimmed(name)) != no_column;
    };
    if (std::ranges::count_if(split(options.columns, ','), is_here) > 1) return true;
  }
  const auto roles = std::ranges::count_if(all_roles, [&](Role role) {
    return std::ranges::any_of(cells,
                               [&](const auto& cell) { return fit(cell, role) != Fit::none; });
  });
  // "customer,book,4" is a rating.
  return roles >= (std::ranges::any_of(cells, is_number) ? 3 : 2);
}

std::optional<SampleRow> named_header(SampleRows rows, const ReadOptions& options) {
  const auto has_names = [&](const SampleRow& row) { return is_named_header(row.cells, options); };
  for (std::size_t i = 0; i < std::min(rows.size(), most_title_lines + 1); ++i) {
    if (!has_names(rows[i])) continue;
    const SampleRow& next = rows[std::min(i + 1, rows.size() - 1)];
    // A title can mention users and items too.
    if (next.line != rows[i].line && has_names(next) && !resembles(rows[i], next)) continue;
    const auto is_data = [&](const SampleRow& row) {
      return resembles(row, next) ||
             (i + 1 == rows.size() && has_number(row) && row.cells.size() > 1);
    };
    if (std::ranges::any_of(rows.first(i), is_data)) break;
    return rows[i];
  }
  return {};
}

std::optional<SampleRow> find_header(SampleRows sample, SampleRows rows, std::string_view separator,
                                     const ReadOptions& options) {
  if (options.is_list() && starts_with_list_header(rows)) return rows[0];
  if (auto header = named_header(rows, options)) return header;
  if (auto header = commented_header(sample, rows, separator, options)) return header;
  if (options.is_list()) return {};
  if (starts_with_unusual_header(rows) || starts_with_numbered_header(rows, options)) {
    return rows[0];
  }
  return {};
}

}  // namespace rankfold::ingest
