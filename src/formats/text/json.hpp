#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/text/cells.hpp"

namespace rankfold::text {

/// Picks the values of some keys out of lines that are JSON objects.
class JsonSplitter {
 public:
  /// A cell for each of `keys`, valid until the next call. A number keeps its spelling; null and an
  /// absent key give an empty cell. Throws an Error with the cause if the line is no JSON object or
  /// one of the values is an array, an object or a Boolean.
  Cells split(std::string_view line, std::span<const std::string> keys);

 private:
  std::vector<std::string> values_;
  std::vector<std::string_view> cells_;
};

struct JsonMember {
  std::string key;
  std::string value;
};

/// The members of a JSON object that are strings, numbers or null. Throws like JsonSplitter.
std::vector<JsonMember> json_members(std::string_view line);

/// `text` as a JSON string, or nothing if it is not UTF-8.
std::optional<std::string> json_string(std::string_view text);

}  // namespace rankfold::text
