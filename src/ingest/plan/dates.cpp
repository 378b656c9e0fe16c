#include "ingest/plan/dates.hpp"

#include <fmt/format.h>

#include <charconv>

#include "data/times.hpp"
#include "ingest/sources/values.hpp"

namespace rankfold::ingest {

double to_time(double number, bool is_date) {
  if (!std::isfinite(number)) return NAN;
  if (!is_date || number < 19000101 || number > 21001231) return to_seconds(number);
  const auto date = static_cast<int>(number);
  return parse_date(fmt::format("{}-{:02}-{:02}", date / 10000, date / 100 % 100, date % 100))
      .value_or(NAN);
}

double to_time(std::string_view cell, bool is_date) {
  std::uint64_t whole = 0;
  const auto [end, error] = std::from_chars(cell.data(), cell.data() + cell.size(), whole);
  if (error == std::errc() && end == cell.data() + cell.size())
    return to_time(static_cast<double>(whole), is_date);
  if (const std::optional<double> date = parse_date(cell)) return *date;
  return to_time(to_number(cell).value_or(NAN), is_date);
}

}  // namespace rankfold::ingest
