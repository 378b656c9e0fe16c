#pragma once

// Where ratings, pairs and ids come from: files that all ranks name alike, or memory, of which each
// rank passes any share. The order of an input in memory is rank 0's share, then rank 1's, and so
// on.

#include <charconv>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "rankfold/frame.hpp"

namespace rankfold {

/// Text or Parquet files, folders of them, prepared data, or models, which stand for the ratings
/// they keep.
struct Files {
  std::vector<std::filesystem::path> paths;
  Options format;  ///< Those of options_of(Call::files), such as option::columns.

  explicit Files(const std::filesystem::path& path, Options options = {})
      : paths{path}, format(std::move(options)) {}
  explicit Files(std::vector<std::filesystem::path> several, Options options = {})
      : paths(std::move(several)), format(std::move(options)) {}
};

/// The whole number that stands for an id, if there is one: none does for "007".
inline std::optional<std::int64_t> whole_id(std::string_view id) {
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(id.data(), id.data() + id.size(), number);
  const bool is_padded = id.starts_with("-0") || (id.starts_with('0') && id.size() > 1);
  if (error != std::errc() || end != id.data() + id.size() || is_padded) return std::nullopt;
  return number;
}

/// Ratings, pairs, a list of ids or a table of features.
using Input = std::variant<Files, Frame>;

}  // namespace rankfold
