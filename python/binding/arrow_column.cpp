#include "arrow_column.hpp"

namespace rankfold::python {
namespace {

py::list read_stream(const py::object& capsule) {
  void* given = PyCapsule_GetPointer(capsule.ptr(), "arrow_array_stream");
  if (given == nullptr) throw py::error_already_set();
  std::shared_ptr<FrameReader> stream;
  {
    const py::gil_scoped_release unlocked;
    stream = read_arrow(*static_cast<ArrowArrayStream*>(given));
  }
  const FrameReader::Head head = stream->head();
  py::list columns;
  for (std::size_t index = 0; index < head.width; ++index) {
    const py::object name =
        head.names.empty() ? py::object(py::none()) : decoded(head.names[index]);
    columns.append(ArrowColumn{stream, index, head.lines, name});
  }
  return columns;
}

}  // namespace

void define_arrow(py::module_& module) {
  py::class_<ArrowColumn>(module, "ArrowColumn")
      .def("__len__", [](const ArrowColumn& column) { return column.lines; })
      .def_readonly("name", &ArrowColumn::name)
      .def("type", [](const ArrowColumn& column) { return column.cells().type; })
      .def("has_numbers",
           [](const ArrowColumn& column) { return column.stream->has_numbers(column.index); });
  module.def("read_stream", read_stream);
}

}  // namespace rankfold::python
