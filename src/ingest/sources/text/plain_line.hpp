#pragma once

// The fast path. Nearly every line of a large file is plain: it has the usual number of cells, and
// no quotes, padding or control characters. Such a line is cut eight bytes at a time.

#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

#include "ingest/sources/text/lines.hpp"

namespace rankfold::ingest {

/// The first byte from `at` on that is `separator`, a tab, a line end or a lower control character.
inline const char* find_stop(const char* at, char separator) {
  static_assert(std::endian::native == std::endian::little);
  constexpr std::uint64_t ones = 0x0101010101010101;
  // Sets the top bit of the first byte that is below `limit`, and of none before it.
  const auto below = [](std::uint64_t word, std::uint64_t limit) {
    return (word - ones * limit) & ~word & (ones << 7U);
  };
  for (std::uint64_t word = 0;; at += sizeof word) {
    std::memcpy(&word, at, sizeof word);
    const std::uint64_t stops =
        below(word, '\r' + 1) | below(word ^ (ones * static_cast<unsigned char>(separator)), 1);
    if (stops != 0) return at + std::countr_zero(stops) / 8;
  }
}

/// If the line at `at` is plain, fills `cells` as CellSplitter would and returns the line's end;
/// otherwise returns null. The separator has one or two bytes, and the text is padded.
inline const char* split_plain_line(const char* at, std::string_view separator,
                                    std::span<std::string_view> cells) {
  if (*at == '#' || *at == '%' || *at == byte_order_mark[0]) return nullptr;
  for (std::string_view* cell = cells.data();; ++cell) {
    const char* const end = find_stop(at, separator[0]);
    const bool may_be_empty = cell != cells.data() && separator[0] != ' ';
    if ((end == at && !may_be_empty) || *at == '"' || *at == ' ' || end[-1] == ' ') return nullptr;
    *cell = {at, end};
    if (cell == &cells.back()) return is_line_end(*end) ? end : nullptr;
    at = end + separator.size();
    if (*end != separator[0] || at[-1] != separator.back()) return nullptr;
    while (*at == ' ') ++at;
  }
}

}  // namespace rankfold::ingest
