#include "ingest/plan/dates.hpp"

#include "core/error.hpp"
#include "core/spelling.hpp"
#include "data/dates/times.hpp"
#include "ingest/sources/values.hpp"
#include "rankfold/options/data.hpp"

namespace rankfold::ingest {
namespace {

double seconds_of(const std::optional<WrittenDate>& date) { return date ? date->seconds : NAN; }

double in_order(std::string_view cell, DateOrder order) {
  return seconds_of(read_date(cell, format_in_order(cell, order)));
}

/// Digits such as 20240131093000, from the year 1900 to 2100. As milliseconds or microseconds they
/// would be times in 1976 or past 2500. Shorter ones could be seconds, unless they are called
/// dates.
double compact_date(double number, bool has_dates) {
  struct Form {
    double unit;  ///< Of the year.
    const char* format;
  };
  constexpr std::array<Form, 5> forms{{{1e4, "%Y%m%d"},
                                       {1e6, "%Y%m%d%H"},
                                       {1e8, "%Y%m%d%H%M"},
                                       {1e10, "%Y%m%d%H%M%S"},
                                       {1e13, "%Y%m%d%H%M%S"}}};
  for (const auto& [unit, format] : std::span(forms).subspan(has_dates ? 0 : 2)) {
    if (number < 1900 * unit || number >= 2101 * unit) continue;
    const auto digits = static_cast<Count>(unit > 1e10 ? number / 1000 : number);
    const double seconds = seconds_of(read_date(fmt::format_int(digits).c_str(), format));
    if (!std::isnan(seconds) || unit == 1e4) return seconds;
  }
  return to_seconds(number);
}

}  // namespace

double TimeForm::read(double number) const {
  if (!std::isfinite(number)) return NAN;
  if (!format.empty()) {
    // As a number, 01022024 has lost its first digit.
    std::string digits = fmt::format("{:.0f}", number);
    if (digits.size() % 2 == 1) digits.insert(0, "0");
    if (const auto date = read_date(digits, format)) return date->seconds;
  }
  return number < 1.9e11 && !has_dates ? to_seconds(number) : compact_date(number, has_dates);
}

double TimeForm::read(std::string_view cell) const {
  if (!format.empty()) {
    if (const auto date = read_date(cell, format)) return date->seconds;
  }
  // The commonest times are seconds or milliseconds, in digits.
  std::int64_t whole = 0;
  std::size_t digits = 0;
  for (; digits < cell.size() && digits < 18 && is_digit(cell[digits]); ++digits)
    whole = 10 * whole + (cell[digits] - '0');
  if (digits == cell.size() && digits > 0) {
    const auto number = static_cast<double>(whole);
    return number < 1e11 && !has_dates && format.empty() ? number : read(number);
  }
  if (const double seconds = order ? in_order(cell, *order) : NAN; !std::isnan(seconds))
    return seconds;
  // A number has no dash after its fourth digit.
  const std::optional<double> number =
      cell.size() > 4 && cell[4] == '-' && is_digit(cell[3]) ? std::nullopt : to_number(cell);
  return number ? read(*number) : parse_date(cell).value_or(NAN);
}

bool needs_order(std::string_view cell) {
  return std::ranges::any_of(all_date_orders,
                             [&](DateOrder order) { return !std::isnan(in_order(cell, order)); });
}

void DateVotes::add(std::string_view cell) {
  std::array<double, all_date_orders.size()> readings{};
  std::ranges::transform(all_date_orders, readings.begin(),
                         [&](DateOrder order) { return in_order(cell, order); });
  const auto first = std::ranges::find_if(readings, [](double time) { return !std::isnan(time); });
  if (first == readings.end()) {
    counts_[other] += is_missing(cell) || parse_date(cell) ? 0 : 1;
    return;
  }
  ++counts_[doubtful];
  counts_[without_dots] += cell.substr(0, 3).find('.') == cell.npos ? 1 : 0;
  bool differs = false;
  for (std::size_t i = 0; i < readings.size(); ++i) {
    counts_[i] += std::isnan(readings[i]) ? 1 : 0;
    differs = differs || (!std::isnan(readings[i]) && readings[i] != *first);
  }
  if (example.empty() || (differs && counts_[ambiguous] == 0)) example = cell;
  counts_[ambiguous] += differs ? 1 : 0;
}

DateVotes& DateVotes::operator+=(const DateVotes& later) {
  if (example.empty()) example = later.example;
  for (std::size_t i = 0; i < counts_.size(); ++i) counts_[i] += later.counts_[i];
  return *this;
}

std::vector<DateOrder> DateVotes::possible() const {
  std::vector<DateOrder> orders;
  std::ranges::copy_if(all_date_orders, std::back_inserter(orders),
                       [&](DateOrder order) { return counts_[std::size_t(order)] == 0; });
  return orders;
}

std::optional<DateOrder> DateVotes::decide(std::optional<DateOrder> usual) const {
  const std::vector<DateOrder> orders = possible();
  // Those who write dots put the day first.
  if (!usual && counts_[without_dots] == 0) usual = DateOrder::day_first;
  if (usual && std::ranges::count(orders, *usual) > 0) return usual;
  if (orders.empty() || (orders.size() > 1 && counts_[ambiguous] > 0)) return {};
  return orders[0];
}

std::string unclear_dates(const DateVotes& votes, std::string_view column) {
  const std::string named = column.empty() ? "" : " in " + shown(column);
  if (votes.possible().empty()) {
    return fmt::format(
        "some dates{}, such as {}, can only have the day first, and others the month; write them "
        "all in one form, such as 2024-01-31",
        named, shown(votes.example));
  }
  std::vector<std::string> choices;
  for (const DateOrder order : votes.possible()) {
    choices.push_back(fmt::format("{} if it is {}",
                                  option::time_format(format_in_order(votes.example, order)),
                                  format_time(in_order(votes.example, order))));
  }
  return fmt::format("the dates{} do not show which number is the day, as in {}; give {}", named,
                     shown(votes.example), fmt::join(choices, ", or "));
}

}  // namespace rankfold::ingest
