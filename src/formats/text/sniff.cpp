#include "formats/text/sniff.hpp"

#include <absl/strings/ascii.h>

#include "core/error.hpp"
#include "core/spelling.hpp"
#include "core/units.hpp"
#include "formats/text/byte_stream.hpp"
#include "formats/text/columns.hpp"
#include "formats/text/json.hpp"
#include "formats/text/sniff_table.hpp"
#include "formats/text/values.hpp"
#include "rankfold/options/data.hpp"
#include "rankfold/options/training.hpp"

namespace rankfold::text {
namespace {

/// Refuses a file whose format leaves out what the command needs.
void check_provides(bool values, bool times, const ReadOptions& options) {
  if (options.fields == Fields::ratings && !values) {
    refuse("the file has no ratings; to learn from user-item pairs alone, use {}",
           option::model("implicit"));
  }
  if (options.times == Times::required && !times)
    refuse("timestamps or dates are needed, but the file has none");
}

bool is_matrix_market(const Row& first) {
  return absl::AsciiStrToLower(first.line).starts_with("%%matrixmarket");
}

MatrixSize read_matrix_size(const Row& row) {
  if (row.cells.size() != 3 || !std::ranges::all_of(row.cells, is_digits)) {
    throw BadLine(row.offset, "expected the numbers of rows, columns and entries");
  }
  const auto count = [&](std::size_t column) { return parse_count(row.cells[column]).value_or(0); };
  return {count(0), count(1), count(2)};
}

Layout sniff_matrix_market(Rows sample, const ReadOptions& options) {
  const std::vector<Row> rows = split_rows(sample, blanks);
  const auto word = [&](std::size_t i) {
    return absl::AsciiStrToLower(std::string(rows[0].cell(i)));
  };
  const std::string field = word(3);
  const std::string symmetry = word(4);
  if (word(2) != "coordinate") {
    refuse("a Matrix Market file must be in coordinate format, not {}; write a sparse matrix",
           shown(word(2)));
  }
  if (field != "real" && field != "double" && field != "integer" && field != "pattern") {
    refuse("Matrix Market entries must be real, integer or pattern, not {}", shown(field));
  }
  if (symmetry != "general" && symmetry != "symmetric") {
    refuse("a Matrix Market matrix must be general or symmetric, not {}", shown(symmetry));
  }
  const auto size_line = std::ranges::find_if(rows, [](const Row& row) {
    return !trimmed(row.line).starts_with('%') && !trimmed(row.line).starts_with('#');
  });
  if (size_line == rows.end()) refuse("the file is cut off before the size of the matrix");
  const bool has_values = field != "pattern";
  check_provides(has_values, false, options);

  Layout layout{.format = Format::matrix_market,
                .data_start = size_line->end,
                .separator = std::string(blanks)};
  layout.min_width = layout.width = has_values ? 3 : 2;
  layout.columns = {{0, 1, has_values && wants_values(options.fields) ? 2 : no_column, no_column}};
  if (!options.columns.empty() && !is_list(options.fields)) {
    layout.columns = find_columns({{}, Rows(size_line, rows.end()), layout.width}, options);
  }
  layout.symmetric = symmetry == "symmetric";
  layout.declared = read_matrix_size(*size_line);
  layout.description = fmt::format("Matrix Market, {} {}; users in {}", field, symmetry,
                                   layout.columns[Role::user] == 0 ? "rows" : "columns");
  return layout;
}

bool is_date(std::string_view cell) { return !is_number(cell) && to_time(cell); }

/// "Ratings:" could also be a title, so an item that is not a number needs a dated line below it.
bool is_netflix(Rows lines) {
  const std::string_view item = netflix_item(lines[0].line);
  if (item.empty() || is_digits(item)) return !item.empty();
  const std::vector<Row> below = split_rows(lines.subspan(1, lines.size() > 1 ? 1 : 0), ",");
  return all_in_column(below, 1, is_number) && all_in_column(below, 2, is_date);
}

/// Lines are user,rating,date in the training set, user,date in the qualifying set, and only the
/// user in the probe set.
Layout sniff_netflix(Rows lines, const ReadOptions& options) {
  if (!options.columns.empty() && !is_list(options.fields)) {
    refuse("{} does not apply to the Netflix Prize layout", option::columns);
  }
  std::vector<Row> rows = split_rows(lines, ",");
  std::erase_if(rows, [](const Row& row) { return !netflix_item(row.line).empty(); });
  const std::size_t width = rows.empty() ? 3 : usual_width(rows);
  if (width > 3) refuse("expected user,rating,date lines after an item: line");
  const bool dated = width == 3 || any_in_column(rows, 1, is_date);
  const bool rated = width == (dated ? 3 : 2);
  check_provides(rated, dated, options);

  Layout layout{.format = Format::netflix, .separator = ","};
  layout.columns[Role::user] = 0;
  if (rated && wants_values(options.fields)) layout.columns[Role::value] = 1;
  if (dated && options.times != Times::none)
    layout.columns[Role::time] = static_cast<int>(width) - 1;
  layout.min_width = layout.columns.extent();
  layout.width = width;
  layout.description = "Netflix Prize layout";
  return layout;
}

/// A brace alone does not tell, since ids such as {6B29FC40-CA47} start with one too.
bool is_json(const Row& first) {
  const std::string_view line = trimmed(first.line);
  if (!line.starts_with('{') && !line.starts_with('[')) return false;
  const std::string_view rest = trimmed(line.substr(1));
  return rest.empty() || std::string_view("\"'{[").find(rest[0]) != std::string_view::npos;
}

/// Takes the keys from every line of the sample, because some writers leave out those that are
/// null.
Layout sniff_json(Rows lines, const ReadOptions& options) {
  constexpr std::size_t most_keys = 1000;
  if (trimmed(lines[0].line).starts_with('[')) {
    refuse("this is a JSON array; write one object per line, for example with jq -c '.[]'");
  }
  std::vector<std::string> keys;
  std::vector<Row> rows;
  for (const Row& line : lines) {
    try {
      Row& row = rows.emplace_back();
      for (JsonMember& member : json_members(line.line)) {
        const std::size_t column = std::ranges::find(keys, member.key) - keys.begin();
        if (column == most_keys) break;
        if (column == keys.size()) keys.push_back(member.key);
        row.cells.resize(keys.size());
        row.cells[column] = std::move(member.value);
      }
    } catch (const Error& error) {
      throw BadLine(line.offset, error.what());
    }
  }
  if (keys.empty()) refuse("the JSON objects have no strings or numbers at their top level");

  const Columns found = find_columns({keys, rows, keys.size()}, options);
  Layout layout{.format = Format::json_lines,
                .description = "JSON Lines; " + describe(found, keys)};
  for (const Role role : all_roles) {
    if (!found.has(role)) continue;
    layout.columns[role] = static_cast<int>(layout.keys.size());
    layout.keys.push_back(keys[found[role]]);
  }
  return layout;
}

Layout sniff_layout(Rows sample, const ReadOptions& options) {
  const std::vector<Row> lines = without_comments(sample);
  if (lines.empty()) return {};
  try {
    if (is_matrix_market(sample[0])) return sniff_matrix_market(sample, options);
    if (is_json(lines[0])) return sniff_json(lines, options);
    if (is_netflix(lines)) return sniff_netflix(lines, options);
    return sniff_table(sample, options);
  } catch (const Error& error) {
    throw BadLine(lines[0].offset, error.what());
  }
}

}  // namespace

InputFile sniff(const Path& path, const ReadOptions& options) {
  InputFile file = examine(path);
  try {
    file.layout = sniff_layout(read_sample(file), options);
  } catch (const BadLine& fault) {
    refuse_line(file, fault);
  }
  return file;
}

}  // namespace rankfold::text
