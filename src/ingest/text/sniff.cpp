#include "ingest/text/sniff.hpp"

#include <absl/strings/ascii.h>

#include "core/error.hpp"
#include "core/units.hpp"
#include "data/times.hpp"
#include "ingest/text/byte_stream.hpp"
#include "ingest/text/header.hpp"
#include "ingest/text/json.hpp"
#include "ingest/text/separator.hpp"
#include "rankfold/options/data.hpp"

namespace rankfold::text {
namespace {

/// Completes the layout of a format whose columns are fixed, and refuses one that lacks what the
/// command needs. `names` are those of the cells, and a folder may add a time.
void settle(Layout& layout, std::vector<std::string> names, std::string description,
            const DataFile& file, const ReadOptions& options) {
  const bool has_values = column_named(names, "rating") != no_column;
  if (options.fields == Fields::ratings && !has_values) refuse("{}", no_ratings());
  if (layout.format != Format::matrix_market && !options.columns.empty() && !options.is_list())
    refuse("{} does not apply to {}", option::columns, description);
  const TableHead head(std::move(names), true, file.keys, options);
  layout.columns = head.find([](int) { return false; });
  head.add_time(layout.columns);
  layout.facts = head.facts(layout.columns);
  layout.facts.description = std::move(description);
}

Layout sniff_matrix_market(Rows sample, const DataFile& file, const ReadOptions& options) {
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
  constexpr std::array fields{"real", "double", "integer", "unsigned-integer", "pattern"};
  if (std::ranges::count(fields, field) == 0)
    refuse("Matrix Market entries must be real, integer or pattern, not {}", shown(field));
  if (symmetry != "general" && symmetry != "symmetric")
    refuse("a Matrix Market matrix must be general or symmetric, not {}", shown(symmetry));
  const auto size = std::ranges::find_if(
      rows, [](const Row& row) { return !starts_as_comment(trimmed(row.line)); });
  if (size == rows.end()) refuse("the file is cut off before the size of the matrix");
  if (size->cells.size() != 3 || !std::ranges::all_of(size->cells, is_digits))
    throw BadLine(size->offset, "expected the numbers of rows, columns and entries");
  const auto count = [&](std::size_t column) {
    return parse_count(size->cells[column]).value_or(0);
  };

  Layout layout{.format = Format::matrix_market,
                .data_start = size->end,
                .separator = std::string(blanks),
                .symmetric = symmetry == "symmetric",
                .declared = {count(0), count(1), count(2)}};
  std::vector<std::string> names{"user", "item", "rating"};
  names.resize(layout.min_width = layout.width = field == "pattern" ? 2 : 3);
  settle(layout, names, fmt::format("Matrix Market, {} {}", field, symmetry), file, options);
  layout.facts.description +=
      layout.columns[Role::user] == 1 ? "; users in columns" : "; users in rows";
  return layout;
}

bool is_date(std::string_view cell) { return parse_date(cell).has_value(); }

/// "Ratings:" could also be a title, so an item that is not a number needs a dated line below it.
bool is_netflix(Rows lines) {
  const std::string_view item = netflix_item(lines[0].line);
  if (item.empty() || is_digits(item)) return !item.empty();
  const std::vector<Row> below = split_rows(lines.subspan(1, lines.size() > 1 ? 1 : 0), ",");
  return all_in_column(below, 1, is_number) && all_in_column(below, 2, is_date);
}

/// Lines are user,rating,date in the training set, user,date in the qualifying set, and only the
/// user in the probe set.
Layout sniff_netflix(Rows lines, const DataFile& file, const ReadOptions& options) {
  std::vector<Row> rows = split_rows(lines, ",");
  std::erase_if(rows, [](const Row& row) { return !netflix_item(row.line).empty(); });
  Layout layout{.format = Format::netflix, .separator = ","};
  layout.width = rows.empty() ? 3 : usual_width(rows);
  if (layout.width > 3) refuse("expected user,rating,date lines after an item: line");
  std::vector<std::string> names{"user", "rating", "date"};
  if (layout.width == 2 && any_in_column(rows, 1, is_date)) names[1] = "date";
  names.resize(layout.width);
  names.emplace_back("item");
  settle(layout, names, "the Netflix Prize layout", file, options);
  layout.min_width = layout.columns.has(Role::value) ? 2 : 1;
  return layout;
}

Layout sniff_adjacency(Rows lines, const DataFile& file, const ReadOptions& options) {
  Layout layout{
      .format = Format::adjacency, .separator = parse_separator(options.separator), .width = 2};
  if (layout.separator.empty()) {
    layout.separator = guess_separator(lines, options);
    // As in "user<tab>1 2 3" and "user<tab>1,2,3", where the items must not pass for one.
    const std::vector<Row> rows = split_rows(lines, layout.separator);
    const auto has = [&](char byte) {
      return any_in_column(rows, 1, [&](auto cell) { return cell.find(byte) != cell.npos; }) &&
             std::ranges::all_of(rows, [](const Row& row) { return row.cells.size() <= 2; });
    };
    if (has(',') || has('|') || has(';'))
      refuse("put the same separator after the user as between the items, or give {}",
             option::separator);
    if (layout.separator.empty() || (layout.separator == "\t" && has(' ')))
      layout.separator = blanks;
  }
  const std::vector<Row> first = split_rows(lines.first(1), layout.separator);
  if (!first.empty() && is_named_header(first[0].cells, options)) layout.header = first[0].line;
  settle(layout, {"user", "item"}, describe_separator(layout.separator) + " adjacency lists", file,
         options);
  return layout;
}

Layout sniff_json(Rows lines, const DataFile& file, const ReadOptions& options) {
  std::vector<std::string> keys;
  const std::vector<Row> rows = json_rows(lines, keys, true);
  const TableHead head(keys, true, file.keys, options);
  Columns found = head.find([&](int column) { return any_in_column(rows, column, is_number); });
  head.add_time(found);
  Layout layout{.format = Format::json_lines, .columns = found, .facts = head.facts(found)};
  layout.facts.description.insert(0, "JSON Lines; ");
  // Only the keys with a role become cells.
  const auto is_own = [&](int column) { return column != no_column && column < std::ssize(keys); };
  layout.width = std::ranges::count_if(found.positions, is_own);
  for (int& column : layout.columns.positions) {
    if (is_own(column)) {
      layout.keys.push_back(keys[std::exchange(column, static_cast<int>(layout.keys.size()))]);
    } else if (column != no_column) {
      column = static_cast<int>(column - keys.size() + layout.width);
    }
  }
  return layout;
}

Layout sniff_layout(Rows sample, const DataFile& file, const ReadOptions& options) {
  if (sample.empty()) return {};
  const std::vector<Row> lines = without_comments(sample);
  if (absl::AsciiStrToLower(sample[0].line).starts_with("%%matrixmarket"))
    return sniff_matrix_market(sample, file, options);
  if (lines.empty()) return {};
  if (options.is_adjacency && !options.is_list()) return sniff_adjacency(lines, file, options);
  if (is_json(lines)) return sniff_json(lines, file, options);
  if (is_netflix(lines)) return sniff_netflix(lines, file, options);
  return sniff_table(sample, file, options);
}

}  // namespace

/// A brace alone does not tell, since ids such as {6B29FC40-CA47} start with one too.
bool is_json(Rows lines) {
  const auto first =
      std::ranges::find_if(lines, [](const Row& row) { return !row.line.starts_with("//"); });
  const std::string_view line = first == lines.end() ? "" : trimmed(first->line);
  if (!line.starts_with('{') && !line.starts_with('[')) return false;
  const std::string_view rest = trimmed(line.substr(1));
  if (!rest.empty() && std::string_view("\"'{[").find(rest[0]) == rest.npos) return false;
  if (line[0] == '[')
    refuse("this is a JSON array; write one object per line, for example with jq -c '.[]'");
  return true;
}

/// Takes the keys from every line, because some writers leave out those that are null.
std::vector<Row> json_rows(Rows lines, std::vector<std::string>& keys, bool only_scalars) {
  constexpr std::size_t most_keys = 4096;
  std::vector<Row> rows;
  std::optional<BadLine> first_fault;
  for (const Row& line : lines) {
    Row& row = rows.emplace_back();
    try {
      visit_members(line.line, [&](const std::string& key, std::string_view value, bool is_scalar) {
        const std::size_t column = std::ranges::find(keys, key) - keys.begin();
        if (column == most_keys || (only_scalars && !is_scalar)) return;
        if (column == keys.size()) keys.push_back(key);
        row.cells.resize(keys.size());
        row.cells[column] = value;
      });
    } catch (const Error& error) {
      if (!first_fault) first_fault.emplace(line.offset, error.what());
    }
  }
  if (!keys.empty()) return rows;
  throw first_fault.value_or(
      BadLine(0, "the JSON objects have no strings or numbers at their top level"));
}

InputFile sniff(const DataFile& file, const ReadOptions& options) {
  return sniff(file, options, [&](Rows sample) { return sniff_layout(sample, file, options); });
}

InputFile sniff(const DataFile& file, const ReadOptions& options,
                const std::function<Layout(Rows)>& layout_of) {
  InputFile found = examine(file);
  try {
    const std::vector<Row> sample = read_sample(found, parse_separator(options.separator));
    try {
      found.layout = layout_of(sample);
    } catch (const Error& error) {
      const std::vector<Row> lines = without_comments(sample);
      throw BadLine(lines.empty() ? 0 : lines[0].offset, error.what());
    }
  } catch (const BadLine& fault) {
    refuse_line(found, fault);
  }
  std::string& description = found.layout.facts.description;
  if (found.is_compressed() && !description.empty())
    description.insert(0, found.compression == Compression::gzip ? "gzip, " : "zstd, ");
  return found;
}

}  // namespace rankfold::text
