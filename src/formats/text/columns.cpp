#include "formats/text/columns.hpp"

#include <cmath>

#include "core/error.hpp"
#include "core/spelling.hpp"
#include "core/units.hpp"
#include "formats/text/cells.hpp"
#include "formats/text/lines.hpp"
#include "formats/text/values.hpp"
#include "rankfold/options/data.hpp"
#include "rankfold/options/training.hpp"

namespace rankfold::text {
namespace {

std::string no_ratings() {
  return fmt::format("there is no rating column; to learn from user-item pairs alone, use {}",
                     option::model("implicit"));
}

std::string listed(Names cells) {
  constexpr std::size_t most = 16;
  std::string list;
  for (const std::string& cell : cells.first(std::min(cells.size(), most))) {
    list += (list.empty() ? "" : ", ") + shown(cell);
  }
  return cells.size() > most ? list + ", ..." : list;
}

[[noreturn]] void refuse_columns(const TableHead& table, const ReadOptions& options,
                                 std::string_view cause) {
  const bool named = !table.names.empty() || table.rows.empty();
  refuse("{}. The {} {}. {}", cause, named ? "columns are" : "first line has",
         listed(named ? table.names : table.rows[0].cells),
         is_list(options.fields)
             ? "Give one id per line, or a table with a header such as user or item"
             : fmt::format(
                   "Choose with {}, giving {}positions from 1",
                   option::columns(fmt::format(
                       "user,item{}{}",
                       wants_values(options.fields) || options.times == Times::required ? ",rating"
                                                                                        : "",
                       options.times == Times::required ? ",time" : "")),
                   named ? "names or " : ""));
}

bool is_small_or_missing(std::string_view cell) {
  constexpr float top_of_usual_scales = 10;
  const std::optional<float> number = to_number(cell);
  return number ? std::abs(*number) <= top_of_usual_scales : is_missing(cell);
}

/// Seconds or milliseconds since 1970, from 1985 to 2049.
bool is_timestamp(std::string_view cell) {
  const double time = to_time(cell).value_or(0);
  return (time > 5e8 && time < 2.5e9) || (time > 5e11 && time < 2.5e12);
}

/// Refuses a table in which every column after the first holds ratings.
void check_not_dense(const TableHead& table, const ReadOptions& options) {
  constexpr std::size_t too_wide_for_extras = 20;
  if (table.width < 4 || options.times == Times::required) return;
  // The first row may hold numeric item ids.
  const Rows rows = table.rows.subspan(table.names.empty() ? 1 : 0);
  const auto is_rating = [&](std::string_view cell) {
    return is_small_or_missing(cell) || (table.width > too_wide_for_extras && is_number(cell));
  };
  for (std::size_t column = 1; column < table.width; ++column) {
    if (!all_in_column(rows, column, is_rating)) return;
  }
  refuse_columns(table, options,
                 "this looks like a dense user-by-item table; reshape it to one user,item,rating "
                 "line per rating (melt in pandas, pivot_longer in R), unless it has that form");
}

/// The column whose name fits best, or no_column.
int best_named(const TableHead& table, Role role, const ReadOptions& options) {
  std::vector<Fit> fits;
  for (const std::string& name : table.names) fits.push_back(fit(name, role, options.fields));
  const auto best = std::ranges::max_element(fits);
  if (best == fits.end() || *best == Fit::none) return no_column;
  if (std::ranges::count(fits, *best) > 1) {
    refuse_columns(table, options,
                   fmt::format("more than one column could be the {}", name_of(role)));
  }
  return static_cast<int>(best - fits.begin());
}

/// The columns that have no role yet and whose names do not suggest one.
std::vector<int> unexplained(const TableHead& table, const Columns& columns, Fields fields) {
  std::vector<int> left;
  for (int column = 0; column < std::ssize(table.names); ++column) {
    const std::string& name = table.names[column];
    const auto fits = [&](Role role) { return fit(name, role, fields) != Fit::none; };
    if (!columns.uses(column) && !is_index_name(name) && std::ranges::none_of(all_roles, fits)) {
      left.push_back(column);
    }
  }
  return left;
}

Columns by_name(const TableHead& table, const ReadOptions& options) {
  Columns columns;
  columns[Role::user] = best_named(table, Role::user, options);
  columns[Role::item] = best_named(table, Role::item, options);
  if (wants_values(options.fields)) columns[Role::value] = best_named(table, Role::value, options);

  std::vector<Role> lacking;
  for (const Role role : {Role::user, Role::item, Role::value}) {
    const bool needed = role != Role::value || options.fields == Fields::ratings;
    if (needed && !columns.has(role)) lacking.push_back(role);
  }
  const std::vector<int> left = unexplained(table, columns, options.fields);
  const bool numbers_left = std::ranges::any_of(
      left, [&](int column) { return any_in_column(table.rows, column, is_number); });
  if (lacking.empty()) {
    if (options.fields == Fields::counts && !columns.has(Role::value) && numbers_left) {
      refuse_columns(
          table, options,
          "cannot tell whether a column holds the counts; name two columns if none does");
    }
    return columns;
  }
  if (lacking[0] == Role::value && left.empty()) refuse_columns(table, options, no_ratings());
  // An "id" could be the lacking role just as well as a row number.
  const bool id_left = lacking[0] != Role::value && column_named(table.names, "id") != no_column;
  if (lacking.size() > 1 || left.size() != 1 || id_left) {
    check_not_dense(table, options);
    refuse_columns(table, options,
                   fmt::format("cannot tell which column is the {}", name_of(lacking[0])));
  }
  columns[lacking[0]] = left[0];
  return columns;
}

/// Refuses a table without a header that shows signs of not being user, item, rating.
void check_usual_order(const TableHead& table, const ReadOptions& options) {
  const Rows rows = table.rows;
  const auto doubt = [&](std::string_view cause) { refuse_columns(table, options, cause); };
  if (wants_values(options.fields) && all_in_column(rows, 2, is_timestamp)) {
    doubt("the third column looks like times, not ratings");
  }
  if (table.width < 4) return;
  const auto is_fraction = [](std::string_view cell) {
    return cell.empty() || cell == "0" || cell == "5" || cell == "00" || cell == "50";
  };
  if (wants_values(options.fields) && table.commas && all_in_column(rows, 3, is_fraction)) {
    doubt("the ratings seem to have decimal commas; write them with a point or in quotes");
  }
  check_not_dense(table, options);
  if (all_in_column(rows, 3, is_timestamp) || !any_in_column(rows, 3, is_number)) return;
  if (rows.size() > 2 && counts_up(rows)) doubt("the first column looks like row numbers");
  if (options.fields != Fields::counts && !all_in_column(rows, 2, is_small_or_missing) &&
      all_in_column(rows, 3, is_small_or_missing)) {
    doubt("the fourth column looks more like ratings than the third");
  }
}

Columns by_position(const TableHead& table, const ReadOptions& options) {
  if (table.width < 2) {
    refuse(
        "expected a user and an item, but found the one field {}; if the file has an unusual "
        "separator, give it with {}",
        shown(table.rows[0].line), option::separator);
  }
  check_usual_order(table, options);
  Columns columns{{0, 1, no_column, no_column}};
  if (options.fields == Fields::ratings && table.width < 3) refuse("{}", no_ratings());
  if (wants_values(options.fields) && table.width > 2) columns[Role::value] = 2;
  return columns;
}

int chosen_column(const TableHead& table, std::string_view choice, const ReadOptions& options) {
  if (is_digits(choice)) {
    const Count position = parse_count(choice).value_or(0);
    if (position >= 1 && position <= table.width) return static_cast<int>(position) - 1;
    refuse_columns(table, options, fmt::format("there is no column {}", choice));
  }
  const int column = column_named(table.names, choice);
  if (column == no_column) {
    refuse_columns(table, options, fmt::format("no column is named {}", shown(choice)));
  }
  if (std::ranges::count(table.names, table.names[column]) > 1) {
    refuse_columns(table, options, fmt::format("more than one column is named {}", shown(choice)));
  }
  return column;
}

Columns by_choice(const TableHead& table, const ReadOptions& options) {
  std::vector<std::string> choices = split(options.columns, ',');
  choices.resize(all_roles.size());
  Columns columns;
  for (const Role role : all_roles) {
    const std::string_view choice = trimmed(choices[static_cast<std::size_t>(role)]);
    if (choice.empty() || (role == Role::value && !wants_values(options.fields)) ||
        (role == Role::time && options.times == Times::none)) {
      continue;
    }
    const int column = chosen_column(table, choice, options);
    if (columns.uses(column)) refuse_columns(table, options, "a column is chosen twice");
    columns[role] = column;
  }
  return columns;
}

Columns for_list(const TableHead& table, const ReadOptions& options) {
  const Role role = options.fields == Fields::users ? Role::user : Role::item;
  Columns columns;
  if (!table.names.empty()) {
    columns[role] = best_named(table, role, options);
    if (!columns.has(role)) columns[role] = column_named(table.names, "id");
  } else if (table.width == 1) {
    columns[role] = 0;
  } else if (any_in_column(table.rows, 2, is_number)) {
    columns[role] = by_position(table, options)[role];
  }
  if (!columns.has(role)) {
    refuse_columns(table, options,
                   fmt::format("cannot tell which column is the {}", name_of(role)));
  }
  return columns;
}

int time_column(const TableHead& table, const Columns& columns, const ReadOptions& options) {
  if (options.times == Times::if_any) {
    const auto is_date = [](std::string_view cell) {
      return is_timestamp(cell) || (!is_number(cell) && to_time(cell));
    };
    if (table.names.empty())
      return !columns.uses(3) && all_in_column(table.rows, 3, is_date) ? 3 : no_column;
    for (int column = 0; column < std::ssize(table.names); ++column) {
      if (!columns.uses(column) &&
          fit(table.names[column], Role::time, options.fields) >= Fit::likely)
        return column;
    }
    return no_column;
  }
  int column = best_named(table, Role::time, options);
  if (table.names.empty() && table.width > 3) column = 3;
  if (table.names.empty() && table.width == 3 && all_in_column(table.rows, 2, is_timestamp))
    column = 2;
  if (column == no_column || columns.uses(column)) {
    refuse_columns(table, options, "a timestamp or date column is needed, but none was found");
  }
  return column;
}

}  // namespace

void check_columns_option(const ReadOptions& options) {
  if (options.columns.empty() || is_list(options.fields)) return;
  const std::vector<std::string> choices = split(options.columns, ',');
  const std::size_t needed = options.fields == Fields::ratings ? 3 : 2;
  const auto is_empty = [](const std::string& choice) { return trimmed(choice).empty(); };
  if (choices.size() < needed || choices.size() > all_roles.size() ||
      std::ranges::any_of(std::span(choices).first(needed), is_empty)) {
    refuse("{}: expected {}, as names or as positions from 1",
           option::columns(shown(options.columns)),
           needed == 3 ? "user,item,rating[,time]" : "user,item[,rating[,time]]");
  }
}

Columns find_columns(const TableHead& table, const ReadOptions& options) {
  if (is_list(options.fields)) return for_list(table, options);
  Columns columns = !options.columns.empty() ? by_choice(table, options)
                    : !table.names.empty()   ? by_name(table, options)
                                             : by_position(table, options);
  if (options.times != Times::none && !columns.has(Role::time)) {
    columns[Role::time] = time_column(table, columns, options);
  }
  return columns;
}

std::string describe(const Columns& columns, Names names) {
  std::string description;
  for (const Role role : all_roles) {
    if (!columns.has(role)) continue;
    const int column = columns[role];
    description +=
        fmt::format("{}{} {}", description.empty() ? "" : ", ", name_of(role),
                    column < std::ssize(names) ? shown(names[column])
                                               : fmt::format("in column {}", column + 1));
  }
  return description;
}

}  // namespace rankfold::text
