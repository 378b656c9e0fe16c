#include "texts.hpp"

#include <cmath>

#include "rankfold/input.hpp"

namespace rankfold::python {
namespace {

/// The coded texts of an array of objects; None if it has other things than text, None and NaN.
py::object code_texts(const py::buffer& array) {
  const py::buffer_info info = array.request();
  if (info.format != "O" || info.ndim != 1 || (info.size > 1 && info.strides[0] != info.itemsize))
    throw py::type_error("expected a contiguous array of objects");
  const std::span objects(static_cast<PyObject**>(info.ptr), info.size);
  constexpr std::size_t ahead = 16;
  TextCoder coder;
  for (std::size_t i = 0; i < objects.size(); ++i) {
    if (i + ahead < objects.size()) __builtin_prefetch(objects[i + ahead]);
    PyObject* object = objects[i];
    if (PyUnicode_Check(object) && PyUnicode_IS_ASCII(object)) {
      coder.add({static_cast<const char*>(PyUnicode_DATA(object)),
                 static_cast<std::size_t>(PyUnicode_GET_LENGTH(object))});
    } else if (PyUnicode_Check(object)) {
      const auto encoded = py::reinterpret_steal<py::bytes>(
          PyUnicode_AsEncodedString(object, "utf-8", "surrogateescape"));
      if (!encoded) throw py::error_already_set();
      coder.add(std::string_view(encoded));
    } else if (object == Py_None ||
               (PyFloat_Check(object) && std::isnan(PyFloat_AsDouble(object)))) {
      coder.add({});
    } else {
      return py::none();
    }
  }
  return std::move(coder).finish();
}

py::list strings_of(const Texts& texts) {
  py::list strings(texts.views.size());
  for (std::size_t i = 0; i < texts.views.size(); ++i) strings[i] = decoded(texts.views[i]);
  return strings;
}

/// The bytes of 64-bit integers; None unless each text is one.
py::object integers_of(const Texts& texts) {
  std::vector<std::int64_t> numbers;
  numbers.reserve(texts.views.size());
  for (const std::string_view text : texts.views) {
    const std::optional<std::int64_t> number = whole_id(text);
    if (!number) return py::none();
    numbers.push_back(*number);
  }
  return bytes_of(numbers);
}

}  // namespace

py::str decoded(std::string_view text) {
  PyObject* made = PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "surrogateescape");
  if (made == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::str>(made);
}

void TextCoder::add(std::string_view text) { codes_.push_back(text.empty() ? -1 : code_of(text)); }

std::int32_t TextCoder::code_of(std::string_view text) {
  if (!codes_.empty() && codes_.back() >= 0 && at(codes_.back()) == text) return codes_.back();
  constexpr std::size_t most_slots = std::size_t{1} << 20U;
  const std::size_t count = offsets_.size() - 1;
  if (8 * count >= recent_.size() && recent_.size() < most_slots)
    recent_.assign(std::max<std::size_t>(64, 4 * recent_.size()), -1);
  std::int32_t& slot = recent_[std::hash<std::string_view>()(text) & (recent_.size() - 1)];
  if (slot >= 0 && at(slot) == text) return slot;
  if (count == std::numeric_limits<std::int32_t>::max())
    throw std::length_error("a column has too many different texts; use files, or more ranks");
  bytes_.insert(bytes_.end(), text.begin(), text.end());
  offsets_.push_back(bytes_.size());
  return slot = static_cast<std::int32_t>(count);
}

py::tuple TextCoder::finish() && {
  Texts texts;
  for (std::size_t code = 0; code + 1 < offsets_.size(); ++code) texts.views.push_back(at(code));
  texts.memory = std::make_shared<std::vector<char>>(std::move(bytes_));
  return py::make_tuple(std::move(texts), bytes_of(std::exchange(codes_, {})));
}

void define_texts(py::module_& module) {
  py::class_<Texts>(module, "Texts").def("strings", strings_of).def("integers", integers_of);
  module.def("code_texts", code_texts);
}

}  // namespace rankfold::python
