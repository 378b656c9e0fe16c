#include "ingest/plan/positions.hpp"

#include <cmath>
#include <set>

#include "core/error.hpp"
#include "data/dates/times.hpp"
#include "ingest/plan/dates.hpp"
#include "rankfold/options/data.hpp"

namespace rankfold::ingest {
namespace {

bool is_small_or_missing(std::string_view cell) {
  constexpr double top_of_usual_scales = 10;
  const std::optional<double> number = to_number(cell);
  return number ? std::abs(*number) <= top_of_usual_scales : is_missing(cell);
}

/// Whether a column holds dates, or numbers that stand for times from 1985 to 2049.
bool holds_times(SampleRows rows, std::size_t column) {
  const auto is_time = [](std::string_view cell) {
    const double time = TimeForm().read(cell);
    return (time > 5e8 && time < 2.5e9) || parse_date(cell) || needs_order(cell);
  };
  return any_in_column(rows, column, is_time) &&
         all_in_column(rows, column, [&](auto cell) { return is_time(cell) || is_missing(cell); });
}

/// Refuses a table in which every column after the first holds ratings.
void check_not_dense(const TableHead& head, SampleRows rows, std::size_t width) {
  constexpr std::size_t too_wide_for_extras = 20;
  const auto is_rating = [&](std::string_view cell) {
    return is_small_or_missing(cell) || (width > too_wide_for_extras && is_number(cell));
  };
  for (std::size_t column = 1; column < width; ++column) {
    if (width < 4 || !all_in_column(rows, column, is_rating)) return;
  }
  head.refuse_columns(
      "this looks like a dense user-by-item table; reshape it to one user,item,rating line per "
      "rating (melt in pandas, pivot_longer in R), unless it has that form");
}

/// Refuses lines without a header that are no table.
void check_is_table(SampleRows rows, std::size_t width) {
  const auto is_feature = [](std::string_view cell) {
    const std::size_t colon = cell.find(':');
    return colon != cell.npos && is_digits(cell.substr(0, colon)) &&
           is_number(cell.substr(colon + 1));
  };
  if (all_in_column(rows, 0, is_number) && all_in_column(rows, 1, is_feature)) {
    refuse(
        "this is the libFM or LIBSVM format, which does not say what is a user; if each line has "
        "a user and then an item, convert it with awk -F'[ :]' '{{print $2, $4, $1}}'");
  }
  std::set<std::size_t> widths;
  for (const SampleRow& row : rows) widths.insert(filled_width(row.cells));
  const auto is_usual = [&](const SampleRow& row) { return filled_width(row.cells) == width; };
  if (widths.size() > 2 && 4 * std::ranges::count_if(rows, is_usual) < 3 * std::ssize(rows)) {
    refuse(
        "the lines have from {} to {} fields; if each has a user and then that user's items, give "
        "{}",
        *widths.begin(), *widths.rbegin(), option::format("adjacency"));
  }
}

/// Refuses a table of four columns or more that shows signs of not being user, item, rating.
void check_usual_order(const TableHead& head, SampleRows rows, const TablePlan& plan,
                       const ReadOptions& options) {
  const auto is_fraction = [](std::string_view cell) {
    return cell.empty() || cell == "0" || cell == "5" || cell == "00" || cell == "50";
  };
  if (options.wants_values() && plan.separator == "," && all_in_column(rows, 3, is_fraction))
    head.refuse_columns(
        "the ratings seem to have decimal commas; write them with a point or in quotes");
  // The first row may hold numeric item ids.
  if (options.times != Times::required) check_not_dense(head, rows.subspan(1), plan.width);
  if (holds_times(rows, 3) || !any_in_column(rows, 3, is_number)) return;
  if (rows.size() > 2 && counts_up(rows)) {
    head.refuse_columns(fmt::format(
        "the first column looks like row numbers, or like users before their items as for {}",
        option::format("adjacency")));
  }
  if (options.fields != Fields::counts && !all_in_column(rows, 2, is_small_or_missing) &&
      all_in_column(rows, 3, is_small_or_missing)) {
    head.refuse_columns("the fourth column looks more like ratings than the third");
  }
}

/// The roles that the folders do not fill go to the columns in order.
Columns by_position(const TableHead& head, SampleRows rows, const TablePlan& plan,
                    const DataFile& file, const ReadOptions& options) {
  const auto width = static_cast<int>(plan.width);
  check_is_table(rows, plan.width);
  Columns columns;
  int next = 0;
  for (const Role role : {Role::user, Role::item}) {
    const int folder = head.named(role);
    const auto is_repeated = [&](auto cell) { return cell == file.values[folder - width]; };
    const bool is_own =
        folder == no_column || (width > 2 && all_in_column(rows, next, is_repeated));
    columns[role] = is_own ? next++ : folder;
  }
  if (next > width) {
    refuse(
        "expected a user and an item, but found the one field {}; if the file has an unusual "
        "separator, give it with {}",
        shown(rows[0].line), option::separator);
  }
  if (next == 2 && width > 3) check_usual_order(head, rows, plan, options);
  if (!options.wants_values()) return columns;
  columns[Role::value] = head.named(Role::value);
  if (!columns.has(Role::value) && next < width) {
    if (holds_times(rows, next))
      head.refuse_columns(fmt::format("column {} looks like times, not ratings", next + 1));
    const auto is_word = [](std::string_view cell) {
      return !is_missing(cell) && !is_number(cell) && !std::ranges::any_of(cell, is_digit);
    };
    if (rows.size() > 1 && all_in_column(rows, next, is_word))
      head.refuse_columns(fmt::format("column {} holds words, not ratings or counts", next + 1));
    columns[Role::value] = next;
  }
  if (options.fields == Fields::ratings && !columns.has(Role::value)) refuse("{}", no_ratings());
  return columns;
}

/// Without a header, times follow the other roles, or a rating that is not wanted.
int time_by_position(const Columns& columns, SampleRows rows, int width, Times times) {
  int next = 0;
  for (const int column : columns.positions)
    next = column < width ? std::max(next, column + 1) : next;
  const int last = std::min(next + (columns.has(Role::value) ? 0 : 1), width - 1);
  for (int column = next; column <= last; ++column) {
    if (holds_times(rows, column)) return column;
  }
  return times == Times::required && width > 3 && !columns.uses(3) ? 3 : no_column;
}

}  // namespace

Columns find_columns(const TableHead& head, SampleRows rows, const TablePlan& plan,
                     const DataFile& file, const ReadOptions& options) {
  const bool has_header = !plan.header.empty();
  const bool is_chosen = !options.columns.empty() && !options.is_list();
  Columns columns;
  if (has_header || is_chosen) {
    if (!is_chosen && !options.is_list() && head.named(Role::item) == no_column && plan.width > 1)
      check_not_dense(head, rows, plan.width);
    columns = head.find([&](int column) { return any_in_column(rows, column, is_number); });
  } else if (options.is_list() && plan.width == 1) {
    columns[options.fields == Fields::users ? Role::user : Role::item] = 0;
  } else if (options.is_list() && !any_in_column(rows, 2, is_number)) {
    columns = head.find({});
  } else {
    columns = by_position(head, rows, plan, file, options);
  }
  if (!has_header && options.times != Times::none && !columns.has(Role::time))
    columns[Role::time] =
        time_by_position(columns, rows, static_cast<int>(plan.width), options.times);
  head.add_time(columns);
  return columns;
}

}  // namespace rankfold::ingest
