#pragma once

// Batches of typed columns, as every source gives them.

#include <fmt/format.h>

#include <cmath>
#include <memory_resource>
#include <optional>

#include "core/types.hpp"
#include "rankfold/frame.hpp"

namespace rankfold::ingest {

/// Consecutive lines of a table. Its memory is the source's, and lasts for one call.
struct ColumnBatch {
  Count size = 0;
  /// By their position in the table. Those that were not asked for may be empty or absent.
  std::vector<FrameColumn> columns{};
  Count first = 0;                  ///< The number of its first row, which is a line's place,
  std::span<const Count> places{};  ///< unless these are given.
  bool is_trimmed = false;          ///< Any spaces around a text are meant.
};

/// The FrameColumn::type of lists, and of what cannot be read and so is missing.
inline constexpr std::string_view list_type = "list";
inline constexpr std::string_view other_type = "other";

/// Holds what a batch points to.
class Arena {
 public:
  /// Without values.
  template <class T>
  std::span<T> make(std::size_t size) {
    return {static_cast<T*>(memory_.allocate(size * sizeof(T) + 1, alignof(T))), size};
  }

  std::string_view keep(std::string_view text) {
    const std::span<char> copy = make<char>(text.size());
    std::ranges::copy(text, copy.data());
    return {copy.data(), copy.size()};
  }

  void clear() { memory_.release(); }

 private:
  std::pmr::monotonic_buffer_resource memory_;
};

/// Where in its values a line's cell is; nothing if it is marked as missing.
[[gnu::always_inline]] inline std::optional<std::size_t> cell_at(const FrameColumn& column,
                                                                 Count line) {
  if (!column.codes.empty() && column.codes[line] < 0) return std::nullopt;
  const std::size_t at = column.codes.empty() ? line : column.codes[line];
  return !column.is_missing.empty() && column.is_missing[at] ? std::nullopt : std::optional(at);
}

/// Whether a real number may have been rounded from a neighbouring whole one.
template <std::floating_point Real>
bool may_be_rounded(Real value) {
  return std::abs(value) >=
         static_cast<Real>(std::uint64_t{1} << std::numeric_limits<Real>::digits);
}

/// A whole number is spelled without ".0", because pandas turns ids into floats where one is
/// missing.
std::string spell_real(std::floating_point auto value) {
  if (std::isnan(value)) return {};
  return value == std::floor(value) ? fmt::format("{:.0f}", value + 0) : fmt::format("{}", value);
}

/// A cell as a file would have it.
inline std::string text_at(const FrameColumn& column, Count line) {
  const std::optional<std::size_t> at = cell_at(column, line);
  if (!at || column.width == 0) return {};
  return std::visit(
      [&]<class Value>(std::span<const Value> values) {
        if constexpr (std::floating_point<Value>) {
          return spell_real(values[*at]);
        } else {
          return fmt::format("{}", values[*at]);
        }
      },
      column.values);
}

}  // namespace rankfold::ingest
