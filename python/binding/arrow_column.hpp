#pragma once

#include "rankfold/frame.hpp"
#include "texts.hpp"

namespace rankfold::python {

/// A column of an Arrow stream, which Python only passes on.
struct ArrowColumn {
  std::shared_ptr<FrameReader> stream;
  std::size_t index;
  std::size_t lines;
  py::object name;  ///< None unless the stream is a table.

  [[nodiscard]] FrameColumn cells() const {
    return stream->column(index, FrameReader::Use::sample);
  }
};

void define_arrow(py::module_& module);

}  // namespace rankfold::python
