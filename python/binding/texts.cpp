#include "texts.hpp"

#include <bit>
#include <cmath>

#include "rankfold/input.hpp"

namespace rankfold::python {
namespace {

/// A place in a table whose size is a power of two.
std::size_t slot_of(std::uint64_t key, std::size_t slots) {
  return ((key * 0x9E3779B97F4A7C15) >> 40U) & (slots - 1);
}

/// Nothing for other things than text, None and NaN.
std::optional<std::int32_t> code_of(PyObject* object, TextCoder& coder) {
  if (object == Py_None || (PyFloat_CheckExact(object) && std::isnan(PyFloat_AsDouble(object))))
    return -1;
  if (!PyUnicode_Check(object)) return std::nullopt;
  if (PyUnicode_IS_ASCII(object)) {
    return coder.code({static_cast<const char*>(PyUnicode_DATA(object)),
                       static_cast<std::size_t>(PyUnicode_GET_LENGTH(object))});
  }
  const auto encoded = py::reinterpret_steal<py::bytes>(
      PyUnicode_AsEncodedString(object, "utf-8", "surrogateescape"));
  if (!encoded) throw py::error_already_set();
  return coder.code(std::string_view(encoded));
}

/// The dictionary of an array of objects, whose codes it fills in; None unless they are all text.
py::object code_texts(const py::buffer& array, const py::buffer& out) {
  const py::buffer_info given = array.request();
  const py::buffer_info room = out.request(true);
  if (given.format != "O" || room.format != "i" || room.size != given.size ||
      PyBuffer_IsContiguous(given.view(), 'C') == 0 || PyBuffer_IsContiguous(room.view(), 'C') == 0)
    throw py::type_error("expected contiguous arrays of objects and of as many codes");
  const std::span objects(static_cast<PyObject**>(given.ptr), given.size);
  auto* codes = static_cast<std::int32_t*>(room.ptr);

  // Readers and joins put one object on many lines, and then its address is enough.
  std::vector<std::pair<PyObject*, std::int32_t>> shared(
      std::min(std::bit_ceil(objects.size()), std::size_t{1} << 16U));
  constexpr std::size_t ahead = 16;
  TextCoder coder;
  for (std::size_t i = 0; i < objects.size(); ++i) {
    if (i + ahead < objects.size()) __builtin_prefetch(objects[i + ahead]);
    auto& [known, code] = shared[slot_of(std::bit_cast<std::uintptr_t>(objects[i]), shared.size())];
    if (known != objects[i]) {
      const std::optional<std::int32_t> found = code_of(objects[i], coder);
      if (!found) return py::none();
      known = objects[i];
      code = *found;
    }
    codes[i] = code;
  }
  return py::cast(std::move(coder).finish());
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
  const std::span bytes(text);
  PyObject* made = PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "surrogateescape");
  if (made == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::str>(made);
}

std::int32_t TextCoder::code(std::string_view text) {
  if (text.empty()) return -1;
  constexpr std::size_t most_slots = std::size_t{1} << 20U;
  const std::size_t count = offsets_.size() - 1;
  if (8 * count >= recent_.size() && recent_.size() < most_slots)
    recent_.assign(std::max<std::size_t>(64, 4 * recent_.size()), {});

  // A short text is its own key, behind a bit that marks its length.
  const bool is_short = text.size() < sizeof(std::uint64_t);
  std::uint64_t key = is_short ? 1 : std::hash<std::string_view>()(text) | (1ULL << 63U);
  for (const unsigned char byte : text.substr(0, is_short ? text.size() : 0))
    key = (key << 8U) | byte;
  Slot& slot = recent_[slot_of(key, recent_.size())];
  if (slot.key == key && (is_short || at(slot.code) == text)) return slot.code;

  if (count == std::numeric_limits<std::int32_t>::max())
    throw std::length_error("a column has too many different texts; use files, or more ranks");
  bytes_.insert(bytes_.end(), text.begin(), text.end());
  offsets_.push_back(bytes_.size());
  slot = {key, static_cast<std::int32_t>(count)};
  return slot.code;
}

Texts TextCoder::finish() && {
  Texts texts;
  for (std::size_t index = 0; index + 1 < offsets_.size(); ++index)
    texts.views.push_back(at(index));
  texts.memory = std::make_shared<std::vector<char>>(std::move(bytes_));
  return texts;
}

void define_texts(py::module_& module) {
  py::class_<Texts>(module, "Texts").def("strings", strings_of).def("integers", integers_of);
  module.def("code_texts", code_texts);
}

}  // namespace rankfold::python
