#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/assert.hpp"
#include "core/types.hpp"

namespace rankfold {

/// "user_NAME" or "item_NAME".
inline std::string name_for(Side side, std::string_view name) {
  return (side == Side::users ? "user_" : "item_") + std::string(name);
}

/// The numbers of a part that belong to no row: a few named arrays, which every rank holds.
class Numbers {
 public:
  struct Array {
    std::string name;
    std::vector<double> values;  ///< An array that starts empty is sized by whoever fills it.
    bool is_inherited = false;   ///< A warm start takes it over.
  };

  void declare(std::string_view name, std::vector<double> start, bool is_inherited = false) {
    arrays.push_back({std::string(name), std::move(start), is_inherited});
  }

  /// Null if it is not declared.
  [[nodiscard]] const std::vector<double>* find(std::string_view name) const {
    const auto found = std::ranges::find(arrays, name, &Array::name);
    return found == arrays.end() ? nullptr : &found->values;
  }

  const std::vector<double>& operator[](std::string_view name) const {
    const std::vector<double>* values = find(name);
    RANKFOLD_ASSERT(values != nullptr);
    return *values;
  }
  std::vector<double>& operator[](std::string_view name) {
    return const_cast<std::vector<double>&>(std::as_const(*this)[name]);
  }

  /// An array of one number.
  [[nodiscard]] double at(std::string_view name) const { return (*this)[name].front(); }
  [[nodiscard]] double& at(std::string_view name) { return (*this)[name].front(); }

  std::vector<Array> arrays;
};

}  // namespace rankfold
