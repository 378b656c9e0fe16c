#pragma once

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include <cstdint>
#include <cstring>
#include <string_view>

#include "core/buffer.hpp"
#include "core/id_table.hpp"

namespace rankfold::ingest {

/// The last bytes of a text, which tell most neighbours in a column apart without a call.
inline std::uint64_t ending_of(std::string_view text) {
  std::uint64_t bytes = text.empty() ? 0 : static_cast<unsigned char>(text.back());
  if (text.size() >= sizeof bytes)
    std::memcpy(&bytes, &text[text.size() - sizeof bytes], sizeof bytes);
  return bytes;
}

/// Numbers the ids of a batch, from any source. It is an IdTable with shortcuts, because looking
/// ids up is the larger part of decoding a line. A small number indexes an array, which stays in
/// the cache where a hash table would not, and an integer is spelled only once. Between two calls
/// of take(), an id has to come always as text or always as an integer.
class IdNumbers {
 public:
  /// A few lines are not worth the array.
  void expect(Count lines) {
    if (small_.empty() && lines >= 4096 && table_.ids().size() == 0)
      small_ = Buffer<RowNumber>(small_limit);
  }

  [[gnu::always_inline]] RowNumber number(std::string_view id) {
    if (const std::uint64_t value = small_value(id); value < small_.size())
      return small_[value] != 0 ? small_[value] - 1 : add(small_[value], value, id);
    // Tables are often sorted by one side.
    const std::uint64_t ending = ending_of(id);
    if (std::exchange(last_ending_, ending) != ending || last_ == no_row ||
        table_.ids()[last_] != id)
      last_ = table_.intern(id);
    return last_;
  }

  [[gnu::always_inline]] RowNumber number(std::integral auto id) {
    const auto key = static_cast<std::uint64_t>(id);
    RowNumber& slot = key < small_.size() ? small_[key] : large_[key];
    if (slot != 0) return slot - 1;
    const fmt::format_int digits(id);
    return add(slot, key, {digits.data(), digits.size()});
  }

  /// Hands over the ids, and starts numbering afresh.
  IdList take() {
    for (const std::uint32_t key : taken_) small_[key] = 0;
    taken_.clear();
    large_.erase(large_.begin(), large_.end());
    last_ = no_row;
    return table_.take();
  }

 private:
  static constexpr std::uint64_t small_limit = 500'000;

  RowNumber add(RowNumber& slot, std::uint64_t key, std::string_view id) {
    if (key < small_.size()) taken_.push_back(key);
    slot = table_.append(id) + 1;
    return slot - 1;
  }

  /// The value of an id of up to six digits with no leading zero; small_limit for any other id.
  /// There is no loop over the digits, whose count the processor could not predict.
  [[gnu::always_inline]] static std::uint64_t small_value(std::string_view id) {
    const std::size_t size = id.size();
    if (size - 1 >= 6 || id[0] == '0') return small_limit;
    // Three overlapping pieces cover any length. They go to the top of a little-endian word.
    const auto piece = [&](auto bytes, std::size_t at) {
      std::memcpy(&bytes, id.data() + at, sizeof bytes);
      return std::uint64_t{bytes} << (8 * (8 - size + at));
    };
    constexpr std::uint16_t pair = 0;
    const std::uint64_t text =
        size == 1 ? piece(std::uint8_t{}, 0)
                  : piece(pair, 0) | piece(pair, size / 2 - 1) | piece(pair, size - 2);
    constexpr std::uint64_t ones = 0x0101010101010101;
    std::uint64_t digits = text ^ ((ones * '0') << (8 * (8 - size)));
    if (((digits | (digits + ones * (0x80 - 10))) & (ones * 0x80)) != 0) return small_limit;
    // Join neighbours into numbers of two, four and eight digits.
    digits = (digits * 10 + (digits >> 8U)) & 0x00FF00FF00FF00FF;
    digits = (digits * 100 + (digits >> 16U)) & 0x0000FFFF0000FFFF;
    return (digits * 10'000 + (digits >> 32U)) & 0xFFFFFFFF;
  }

  IdTable table_;
  Buffer<RowNumber> small_;  ///< One more than the number; 0 for an id not yet seen.
  std::vector<std::uint32_t> taken_;
  absl::flat_hash_map<std::uint64_t, RowNumber> large_;
  RowNumber last_ = no_row;
  std::uint64_t last_ending_ = 0;
};

}  // namespace rankfold::ingest
