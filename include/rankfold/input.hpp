#pragma once

// Where ratings, pairs and ids come from: files that all ranks name alike, or memory, of which each
// rank passes any share. The order of an input in memory is rank 0's share, then rank 1's, and so
// on. Nothing here owns the memory that it points to.

#include <charconv>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "rankfold/frame.hpp"

namespace rankfold {

/// Text or Parquet files, folders of them, prepared data, or models, which stand for the ratings
/// they keep.
struct Files {
  std::vector<std::filesystem::path> paths;
  Options format;  ///< option::columns, separator, format, missing, range and skip_bad_lines.

  explicit Files(const std::filesystem::path& path, Options options = {})
      : paths{path}, format(std::move(options)) {}
  explicit Files(std::vector<std::filesystem::path> several, Options options = {})
      : paths(std::move(several)), format(std::move(options)) {}
};

/// A column of ids. An id is 1 to 1024 bytes of any text without line breaks, and a whole number
/// stands for its decimal digits.
struct Ids {
  std::variant<std::span<const std::string_view>, std::span<const std::string>,
               std::span<const std::int64_t>>
      values;

  Ids() = default;

  /// From a vector, an array or a span of one of those types.
  template <std::ranges::contiguous_range Column>
  Ids(const Column& column) : values(std::span<const std::ranges::range_value_t<Column>>(column)) {}
};

/// The whole number that stands for an id, if there is one: none does for "007".
inline std::optional<std::int64_t> whole_id(std::string_view id) {
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(id.data(), id.data() + id.size(), number);
  const bool is_padded = id.starts_with("-0") || (id.starts_with('0') && id.size() > 1);
  if (error != std::errc() || end != id.data() + id.size() || is_padded) return std::nullopt;
  return number;
}

/// Columns of one length. A line with a NaN for its rating, or an empty id, is skipped and counted.
struct RatingColumns {
  Ids users;
  Ids items;
  std::span<const float> values{};  ///< Empty for pairs or plain clicks.
  std::span<const double> times{};  ///< Seconds since 1970, NaN where unknown; may be empty.
};

/// The same, line by line.
struct Rating {
  std::string_view user;
  std::string_view item;
  float value;
};

/// Ratings or pairs.
using Input = std::variant<Files, RatingColumns, std::span<const Rating>, Frame>;

/// A list of users or items.
using IdInput = std::variant<Files, Ids, Frame>;

/// Items, or pairs of a user and an item. A file or a frame may hold either.
using ExcludeInput = std::variant<Files, Ids, RatingColumns, Frame>;

/// A column of features: numbers, or texts, which are categories or tags joined by '|'. Texts that
/// spell numbers count as numbers, as in a file. A NaN or an empty text is a missing value.
struct FeatureColumn {
  std::string name;
  std::variant<std::span<const float>, std::span<const double>, std::span<const std::string_view>,
               std::span<const std::string>>
      values;
  std::size_t width = 1;  ///< For an embedding, the numbers of each id, which follow each other.
};

/// Features of users or of items, with one line for each id.
struct FeatureColumns {
  Ids ids;
  std::vector<FeatureColumn> columns;
};

using FeatureInput = std::variant<Files, FeatureColumns, Frame>;

}  // namespace rankfold
