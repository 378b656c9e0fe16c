#include "ingest/plan/text_formats.hpp"

#include <absl/strings/ascii.h>

#include "core/error.hpp"
#include "core/units.hpp"
#include "data/dates/times.hpp"
#include "ingest/plan/header.hpp"
#include "ingest/plan/separator.hpp"
#include "ingest/sources/text/json.hpp"
#include "rankfold/options/data.hpp"

namespace rankfold::ingest {
namespace {

/// Completes the layout of a format whose columns are fixed, and refuses one that lacks what the
/// command needs. `names` are those of the cells, and a folder may add a time.
void settle(TablePlan& plan, std::vector<std::string> names, std::string description,
            const DataFile& file, const ReadOptions& options) {
  const bool has_values = column_named(names, "rating") != no_column;
  if (options.fields == Fields::ratings && !has_values) refuse("{}", no_ratings());
  if (plan.format != Format::matrix_market && !options.columns.empty() && !options.is_list())
    refuse("{} does not apply to {}", option::columns, description);
  const TableHead head(std::move(names), true, file.keys, options);
  plan.columns = head.find([](int) { return false; });
  head.add_time(plan.columns);
  head.describe(plan);
  plan.facts.description = std::move(description);
}

TablePlan guess_matrix_market(SampleRows sample, const DataFile& file, const ReadOptions& options) {
  const std::vector<SampleRow> rows = split_rows(sample, blanks);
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
      rows, [](const SampleRow& row) { return !starts_as_comment(trimmed(row.line)); });
  if (size == rows.end()) refuse("the file is cut off before the size of the matrix");
  if (size->cells.size() != 3 || !std::ranges::all_of(size->cells, is_digits))
    throw BadLine(size->offset, "expected the numbers of rows, columns and entries");
  const auto count = [&](std::size_t column) {
    return parse_count(size->cells[column]).value_or(0);
  };

  TablePlan plan{{{.format = Format::matrix_market,
                   .data_start = size->end,
                   .separator = std::string(blanks),
                   .symmetric = symmetry == "symmetric",
                   .declared = {count(0), count(1), count(2)}}}};
  std::vector<std::string> names{"user", "item", "rating"};
  names.resize(plan.min_width = plan.width = field == "pattern" ? 2 : 3);
  settle(plan, names, fmt::format("Matrix Market, {} {}", field, symmetry), file, options);
  plan.facts.description +=
      plan.columns[Role::user] == 1 ? "; users in columns" : "; users in rows";
  return plan;
}

bool is_date(std::string_view cell) { return parse_date(cell).has_value(); }

/// "Ratings:" could also be a title, so an item that is not a number needs a dated line below it.
bool is_netflix(SampleRows lines) {
  const std::string_view item = netflix_item(lines[0].line);
  if (item.empty() || is_digits(item)) return !item.empty();
  const std::vector<SampleRow> below = split_rows(lines.subspan(1, lines.size() > 1 ? 1 : 0), ",");
  return all_in_column(below, 1, is_number) && all_in_column(below, 2, is_date);
}

/// Lines are user,rating,date in the training set, user,date in the qualifying set, and only the
/// user in the probe set.
TablePlan guess_netflix(SampleRows lines, const DataFile& file, const ReadOptions& options) {
  std::vector<SampleRow> rows = split_rows(lines, ",");
  std::erase_if(rows, [](const SampleRow& row) { return !netflix_item(row.line).empty(); });
  TablePlan plan{{{.format = Format::netflix, .separator = ","}}};
  plan.width = rows.empty() ? 3 : usual_width(rows);
  if (plan.width > 3) refuse("expected user,rating,date lines after an item: line");
  std::vector<std::string> names{"user", "rating", "date"};
  if (plan.width == 2 && any_in_column(rows, 1, is_date)) names[1] = "date";
  names.resize(plan.width);
  names.emplace_back("item");
  settle(plan, names, "the Netflix Prize layout", file, options);
  plan.min_width = plan.columns.has(Role::value) ? 2 : 1;
  return plan;
}

TablePlan guess_adjacency(SampleRows lines, const DataFile& file, const ReadOptions& options) {
  TablePlan plan{
      {{.format = Format::adjacency, .separator = parse_separator(options.separator), .width = 2}}};
  if (plan.separator.empty()) {
    plan.separator = guess_separator(lines, options);
    // As in "user<tab>1 2 3" and "user<tab>1,2,3", where the items must not pass for one.
    const std::vector<SampleRow> rows = split_rows(lines, plan.separator);
    const auto has = [&](char byte) {
      return any_in_column(rows, 1, [&](auto cell) { return cell.find(byte) != cell.npos; }) &&
             std::ranges::all_of(rows, [](const SampleRow& row) { return row.cells.size() <= 2; });
    };
    if (has(',') || has('|') || has(';'))
      refuse("put the same separator after the user as between the items, or give {}",
             option::separator);
    if (plan.separator.empty() || (plan.separator == "\t" && has(' '))) plan.separator = blanks;
  }
  const std::vector<SampleRow> first = split_rows(lines.first(1), plan.separator);
  if (!first.empty() && is_named_header(first[0].cells, options)) plan.header = first[0].line;
  settle(plan, {"user", "item"}, describe_separator(plan.separator) + " adjacency lists", file,
         options);
  return plan;
}

TablePlan guess_json(SampleRows lines, const DataFile& file, const ReadOptions& options) {
  std::vector<std::string> keys;
  const std::vector<SampleRow> rows = json_rows(lines, keys, true);
  const TableHead head(keys, true, file.keys, options);
  TablePlan plan{{{.format = Format::json_lines, .keys = keys, .width = keys.size()}}};
  plan.columns = head.find([&](int column) { return any_in_column(rows, column, is_number); });
  head.add_time(plan.columns);
  head.describe(plan);
  plan.facts.description.insert(0, "JSON Lines; ");
  return plan;
}

}  // namespace

TablePlan guess_text(SampleRows sample, const DataFile& file, const ReadOptions& options) {
  if (sample.empty()) return {};
  const std::vector<SampleRow> lines = without_comments(sample);
  if (absl::AsciiStrToLower(sample[0].line).starts_with("%%matrixmarket"))
    return guess_matrix_market(sample, file, options);
  if (lines.empty()) return {};
  if (options.is_adjacency && !options.is_list()) return guess_adjacency(lines, file, options);
  if (is_json(lines)) return guess_json(lines, file, options);
  if (is_netflix(lines)) return guess_netflix(lines, file, options);
  return guess_table(sample, file, options);
}

/// A brace alone does not tell, since ids such as {6B29FC40-CA47} start with one too.
bool is_json(SampleRows lines) {
  const auto first =
      std::ranges::find_if(lines, [](const SampleRow& row) { return !row.line.starts_with("//"); });
  const std::string_view line = first == lines.end() ? "" : trimmed(first->line);
  if (!line.starts_with('{') && !line.starts_with('[')) return false;
  const std::string_view rest = trimmed(line.substr(1));
  if (!rest.empty() && std::string_view("\"'{[").find(rest[0]) == rest.npos) return false;
  if (line[0] == '[')
    refuse("this is a JSON array; write one object per line, for example with jq -c '.[]'");
  return true;
}

/// Takes the keys from every line, because some writers leave out those that are null.
std::vector<SampleRow> json_rows(SampleRows lines, std::vector<std::string>& keys,
                                 bool only_scalars) {
  constexpr std::size_t most_keys = 4096;
  std::vector<SampleRow> rows;
  std::optional<BadLine> first_fault;
  for (const SampleRow& line : lines) {
    SampleRow& row = rows.emplace_back();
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

}  // namespace rankfold::ingest
