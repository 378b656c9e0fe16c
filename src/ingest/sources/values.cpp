#include "ingest/sources/values.hpp"

#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <fast_float/fast_float.h>

#include <array>
#include <boost/locale/utf.hpp>
#include <cmath>

namespace rankfold {
namespace {

/// East Asian keyboards give digits and signs of their own, and typesetters a minus.
std::string in_ascii(std::string_view cell) {
  std::string plain = absl::StrReplaceAll({cell.data(), cell.size()}, {{"−", "-"}});
  // U+FF0B to U+FF19 stand for '+' to '9'.
  for (std::size_t at = 0; (at = plain.find("\xEF\xBC", at)) != plain.npos; ++at) {
    const auto last = static_cast<unsigned char>(plain[at + 2]);
    if (last >= 0x8B && last <= 0x99) plain.replace(at, 3, 1, static_cast<char>(last - 0x60));
  }
  return plain;
}

template <class Number>
std::optional<Number> parse(std::string_view cell) {
  if (cell.starts_with("\xEF\xBC") || cell.starts_with("−")) {
    // Callers look for thousands separators only among plain digits.
    const std::string plain = in_ascii(cell);
    return plain == cell || may_group_thousands(plain, ',') ? std::nullopt : parse<Number>(plain);
  }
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
  constexpr std::array words{"",    "NA",   "NaN",  "null", "None",
                             "N/A", "#N/A", "<NA>", "\\N",  "(not set)"};
  return std::ranges::any_of(words, [&](const char* word) {
    return absl::EqualsIgnoreCase({cell.data(), cell.size()}, word);
  });
}

bool is_total(std::string_view cell) {
  if (cell.ends_with(':')) cell.remove_suffix(1);
  constexpr std::array words{"Total",  "Totals", "Grand Total",   "Subtotal",
                             "Sum",    "Summe",  "Gesamt",        "Gesamtergebnis",
                             "Totale", "Totaal", "Total général", "Total general"};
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
