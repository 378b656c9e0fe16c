#pragma once

// Arrow's C stream interface, which needs no Arrow library. rankfold/_arrow.py interprets the
// types.

#include "texts.hpp"

namespace rankfold::python {

void define_arrow(py::module_& module);

}  // namespace rankfold::python
