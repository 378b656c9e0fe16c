#pragma once

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include <cmath>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "core/buffer.hpp"
#include "core/id_table.hpp"

namespace rankfold {

/// Ids that are whole numbers below this index an array.
inline constexpr std::uint64_t small_limit = 500'000;

/// Whether a real number may have been rounded from a neighbouring whole one.
template <std::floating_point Real>
bool is_too_large_for_an_id(Real value) {
  return std::abs(value) >=
         static_cast<Real>(std::uint64_t{1} << std::numeric_limits<Real>::digits);
}

/// A whole number is spelled without ".0", because pandas turns ids into floats where one is
/// missing. One that is too large for its type to be exact is spelled as rounded.
std::string spell_real(std::floating_point auto value) {
  if (std::isnan(value)) return {};
  if (is_too_large_for_an_id(value)) return fmt::format("{:.5E}", value);
  return value == std::floor(value) ? fmt::format("{:.0f}", value + 0) : fmt::format("{}", value);
}

/// An IdTable with shortcuts, because looking ids up is the larger part of parsing a line. An id
/// that is a small number indexes an array, which stays in the cache where a hash table would not.
/// Any other is first compared with the last, as files are often sorted by one side.
class IdNumbers {
 public:
  /// The number of `id`, which is not empty.
  [[gnu::always_inline]] RowNumber number(std::string_view id) {
    if (const std::uint64_t value = small_value(id); value < small_limit) {
      if (small_[value] == 0) small_[value] = table_.intern(id) + 1;
      return small_[value] - 1;
    }
    if (last_ == no_row || table_.ids()[last_] != id) last_ = table_.intern(id);
    return last_;
  }

  /// Hands over the ids, and starts numbering afresh.
  IdList take() {
    IdList ids = table_.take();
    for (std::size_t i = 0; i < ids.size(); ++i) {
      if (const std::uint64_t value = small_value(ids[i]); value < small_limit) small_[value] = 0;
    }
    last_ = no_row;
    return ids;
  }

 private:
  /// The value of an id of up to six digits with no leading zero; small_limit for any other id.
  /// There is no loop over the digits, whose count the processor could not predict.
  [[gnu::always_inline]] static std::uint64_t small_value(std::string_view id) {
    const std::size_t size = id.size();
    if (size > 6 || id[0] == '0') return small_limit;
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
  Buffer<RowNumber> small_{small_limit};  ///< One more than the number; 0 for an id not yet seen.
  RowNumber last_ = no_row;
};

/// The same for ids that come as integers. Each is spelled only once.
class WholeIdNumbers {
 public:
  /// A few lines are not worth the array.
  explicit WholeIdNumbers(Count lines) : small_(lines < 4096 ? 0 : small_limit) {}

  RowNumber number(std::integral auto id) {
    const auto key = static_cast<std::uint64_t>(id);
    RowNumber& slot = key < small_.size() ? small_[key] : large_[key];
    if (slot == 0) {
      if (key < small_.size()) taken_.push_back(key);
      const fmt::format_int digits(id);
      ids_.push_back({digits.data(), digits.size()});
      slot = ids_.size();
    }
    return slot - 1;
  }

  /// The number of the empty id, which stands for none.
  RowNumber none() {
    if (none_ == no_row) {
      none_ = ids_.size();
      ids_.push_back({});
    }
    return none_;
  }

  IdList take() {
    for (const std::uint32_t key : taken_) small_[key] = 0;
    taken_.clear();
    large_.erase(large_.begin(), large_.end());
    none_ = no_row;
    return std::exchange(ids_, {});
  }

 private:
  IdList ids_;
  Buffer<RowNumber> small_;
  std::vector<std::uint32_t> taken_;
  absl::flat_hash_map<std::uint64_t, RowNumber> large_;
  RowNumber none_ = no_row;
};

}  // namespace rankfold
