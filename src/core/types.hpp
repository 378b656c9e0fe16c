#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>

namespace rankfold {

/// A count of ratings or bytes, or an offset into them.
using Count = std::uint64_t;

/// The number of a user or an item. It does not depend on the number of ranks.
using RowNumber = std::uint32_t;

/// Stands for an id that has no row. It is also one more than the most rows that a side can have.
inline constexpr RowNumber no_row = std::numeric_limits<RowNumber>::max();

enum class Side { users, items };

inline constexpr std::array both_sides{Side::users, Side::items};

constexpr Side other(Side side) { return side == Side::users ? Side::items : Side::users; }

constexpr std::string_view name_of(Side side) { return side == Side::users ? "users" : "items"; }

/// One value for the users and one for the items.
template <class T>
struct PerSide {
  T users{};
  T items{};

  T& operator[](Side side) { return side == Side::users ? users : items; }
  const T& operator[](Side side) const { return side == Side::users ? users : items; }

  bool operator==(const PerSide&) const = default;
};

/// The half-open interval [begin, end).
struct Range {
  Count begin = 0;
  Count end = 0;

  [[nodiscard]] Count size() const { return end - begin; }
  [[nodiscard]] bool empty() const { return begin == end; }
  [[nodiscard]] bool contains(Count value) const { return begin <= value && value < end; }

  /// The part that lies in `that`; an empty range inside this one if there is none.
  [[nodiscard]] Range within(Range that) const {
    return {std::clamp(that.begin, begin, end), std::clamp(that.end, begin, end)};
  }

  /// Piece `index` when this is cut into `pieces` whose sizes differ by at most one.
  [[nodiscard]] Range share(Count index, Count pieces) const {
    const auto cut = [&](Count i) {
      return begin + size() / pieces * i + std::min(i, size() % pieces);
    };
    return {cut(index), cut(index + 1)};
  }

  /// Piece `index` when this is cut every `length`; empty past the last piece.
  [[nodiscard]] Range chunk(Count index, Count length) const {
    return within({begin + index * length, begin + (index + 1) * length});
  }

  bool operator==(const Range&) const = default;
};

constexpr Count divide_up(Count value, Count divisor) { return (value + divisor - 1) / divisor; }

constexpr Count round_up(Count value, Count step) { return divide_up(value, step) * step; }

/// One rating. The context says how its row and column are numbered.
struct Entry {
  RowNumber row;
  RowNumber column;
  float value;
};

}  // namespace rankfold
