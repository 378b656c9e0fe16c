#pragma once

#include <string_view>
#include <vector>

#include "core/types.hpp"

namespace rankfold {

/// A sequence of ids, stored back to back.
struct IdList {
  std::vector<char> bytes;
  std::vector<Count> offsets{0};  ///< Id i is bytes[offsets[i], offsets[i + 1]).

  [[nodiscard]] std::size_t size() const { return offsets.size() - 1; }

  std::string_view operator[](std::size_t i) const {
    return {bytes.data() + offsets[i], offsets[i + 1] - offsets[i]};
  }

  void push_back(std::string_view id) {
    bytes.insert(bytes.end(), id.begin(), id.end());
    offsets.push_back(bytes.size());
  }

  void clear() {
    bytes.clear();
    offsets.resize(1);
  }
};

}  // namespace rankfold
