#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ingest/text/cells.hpp"

namespace rankfold::text {

/// Takes a member of an object. A number keeps its spelling, null is empty, and the elements of an
/// array are joined by '|'.
using MemberVisitor =
    std::function<void(const std::string& key, std::string_view value, bool is_scalar)>;

/// Throws an Error with the cause if the line is no JSON object.
void visit_members(std::string_view line, const MemberVisitor& visit);

/// Picks the values of some keys out of lines that are JSON objects.
class JsonSplitter {
 public:
  /// A trimmed cell for each of `keys`, valid until the next call, and empty for an absent key.
  /// Unless it `takes_any` value, it refuses all but strings, numbers and null.
  Cells split(std::string_view line, std::span<const std::string> keys, bool takes_any);

 private:
  std::vector<std::string> values_;
  std::vector<std::string_view> cells_;
};

/// `text` as a JSON string, or nothing if it is not UTF-8.
std::optional<std::string> json_string(std::string_view text);

}  // namespace rankfold::text
