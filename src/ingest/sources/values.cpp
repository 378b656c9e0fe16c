#include "ingest/sources/values.hpp"

#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <fast_float/fast_float.h>

#include <array>
#include <boost/locale/utf.hpp>
#include <cmath>

namespace rankfold {
namespace {

template <class Number>
std::optional<Number> parse(std::string_view cell) {
  if (cell.starts_with('+') && !cell.starts_with("+-")) cell.remove_prefix(1);
  const char* const begin = cell.data();
  const char* const end = begin + cell.size();
  const char mark = std::ranges::find(cell, ',') == cell.end() ? '.' : ',';
  Number number = 0;
  const auto result = fast_float::from_chars_advanced(
      begin, end, number, fast_float::parse_options(fast_float::chars_format::general, mark));
  if (result.ec == std::errc::invalid_argument || result.ptr != end || std::isnan(number))
    return {};
  return number;
}

}  // namespace

bool is_utf8(std::string_view text) {
  namespace utf = boost::locale::utf;
  for (const char *at = text.data(), *end = at + text.size(); at != end;) {
    if (!utf::is_valid_codepoint(utf::utf_traits<char>::decode(at, end))) return false;
  }
  return true;
}

std::string shown(std::string_view cell) {
  constexpr std::size_t longest = 40;
  const auto continues_character = [](char byte) { return (byte & 0xC0) == 0x80; };
  std::size_t length = std::min(cell.size(), longest);
  while (length > 0 && length < cell.size() && continues_character(cell[length])) --length;
  const std::string start(cell.substr(0, length));
  return '"' + (is_utf8(start) ? absl::Utf8SafeCHexEscape(start) : absl::CHexEscape(start)) +
         (length < cell.size() ? "...\"" : "\"");
}

bool is_missing(std::string_view cell) {
  constexpr std::array words{"", "NA", "NaN", "null", "None", "N/A", "#N/A", "<NA>", "\\N"};
  return std::ranges::any_of(words, [&](const char* word) {
    return absl::EqualsIgnoreCase({cell.data(), cell.size()}, word);
  });
}

std::optional<double> to_number(std::string_view cell) { return parse<double>(cell); }
std::optional<float> to_float(std::string_view cell) { return parse<float>(cell); }

bool may_group_thousands(std::string_view cell, char mark) {
  if (cell.starts_with('-') || cell.starts_with('+')) cell.remove_prefix(1);
  if (cell.size() < 5 || cell.size() > 7 || cell.starts_with('0')) return false;
  const std::size_t at = cell.size() - 4;
  return cell[at] == mark && is_digits(cell.substr(0, at)) && is_digits(cell.substr(at + 1));
}

}  // namespace rankfold
