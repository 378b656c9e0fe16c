#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ingest/sources/text/cells.hpp"

namespace rankfold::ingest {

/// Takes a member of an object. A number keeps its spelling, null is empty, and the elements of an
/// array are joined by '|'.
using MemberVisitor =
    std::function<void(const std::string& key, std::string_view value, bool is_scalar)>;

/// Throws an Error with the cause if the line is no JSON object.
void visit_members(std::string_view line, const MemberVisitor& visit);

/// Picks the values of some keys out of lines that are JSON objects.
class JsonSplitter {
 public:
  /// A cell for each of the layout's keys, valid until the next call. It is trimmed, and empty for
  /// a key that is absent or not wanted.
  Cells split(std::string_view line, const Layout& layout);

 private:
  std::vector<std::string> values_;
  std::vector<std::string_view> cells_;
};

/// `text` as a JSON string, or nothing if it is not UTF-8.
std::optional<std::string> json_string(std::string_view text);

}  // namespace rankfold::ingest
