#pragma once

// Columns of text on their way in and out. Arrays cross as buffers, so that the module depends on
// no version of NumPy.

#include <pybind11/pybind11.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace rankfold::python {

namespace py = pybind11;

template <class T>
py::bytearray bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

/// Bytes that are not UTF-8 become surrogates, as in a file's name.
py::str decoded(std::string_view text);

struct Texts {
  std::vector<std::string_view> views;
  std::shared_ptr<const void> memory;
};

/// Makes a dictionary for a column whose texts recur. It forgets some texts as it goes, so the
/// dictionary may have one several times.
class TextCoder {
 public:
  /// Its place in the dictionary; −1 for an empty text.
  std::int32_t code(std::string_view text);

  Texts finish() &&;

 private:
  struct Slot {
    std::uint64_t key = 0;
    std::int32_t code = 0;
  };

  [[nodiscard]] std::string_view at(std::size_t code) const {
    return {bytes_.data() + offsets_[code], offsets_[code + 1] - offsets_[code]};
  }

  std::vector<char> bytes_;
  std::vector<std::size_t> offsets_{0};
  std::vector<Slot> recent_;
};

void define_texts(py::module_& module);

}  // namespace rankfold::python
