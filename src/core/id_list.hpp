#pragma once

#include <string_view>
#include <vector>

#include "core/bins.hpp"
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

  /// Becomes id(0), id(1) and so on, on all threads.
  template <class Id>
  void assign(Count count, Id id) {
    running_sums(count, [&](Count i) { return id(i).size(); }, offsets);
    bytes.resize(offsets.back());
    parallel_steps(count, [&](Count i) { std::ranges::copy(id(i), bytes.data() + offsets[i]); });
  }

  void clear() {
    bytes.clear();
    offsets.resize(1);
  }
};

}  // namespace rankfold
