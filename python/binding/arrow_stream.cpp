#include "arrow_stream.hpp"

#include <cstring>
#include <deque>

namespace rankfold::python {
namespace {

// Arrow's specification fixes the layout of these three.

struct ArrowSchema {
  const char* format;
  const char* name;
  const char* metadata;
  std::int64_t flags;
  std::int64_t n_children;
  ArrowSchema** children;
  ArrowSchema* dictionary;
  void (*release)(ArrowSchema*);
  void* private_data;
};

struct ArrowArray {
  std::int64_t length;
  std::int64_t null_count;
  std::int64_t offset;
  std::int64_t n_buffers;
  std::int64_t n_children;
  const void** buffers;
  ArrowArray** children;
  ArrowArray* dictionary;
  void (*release)(ArrowArray*);
  void* private_data;
};

struct ArrowArrayStream {
  int (*get_schema)(ArrowArrayStream*, ArrowSchema*);
  int (*get_next)(ArrowArrayStream*, ArrowArray*);
  const char* (*get_last_error)(ArrowArrayStream*);
  void (*release)(ArrowArrayStream*);
  void* private_data;
};

template <class Part>
struct Owned : Part {
  Owned() : Part{} {}
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() {
    if (this->release != nullptr) this->release(this);
  }
};

struct WholeStream {
  Owned<ArrowSchema> schema;
  std::deque<Owned<ArrowArray>> batches;
};

/// One batch's part of a column. Without an array, it has only the type.
struct ArrowPiece {
  std::shared_ptr<const WholeStream> owner;
  const ArrowSchema* schema;
  const ArrowArray* array;
  std::int64_t offset = array != nullptr ? array->offset : 0;
  std::int64_t length = array != nullptr ? array->length : 0;

  /// The fields of a struct have its lines, and the elements of lists are whole.
  [[nodiscard]] ArrowPiece child(std::int64_t index) const {
    if (index >= schema->n_children) throw py::index_error();
    ArrowPiece piece{owner, schema->children[index],
                     array != nullptr ? array->children[index] : nullptr};
    if (std::string_view(schema->format) == "+s") {
      piece.offset += offset;
      piece.length = length;
    }
    return piece;
  }

  [[nodiscard]] py::object dictionary() const {
    if (schema->dictionary == nullptr) return py::none();
    return py::cast(
        ArrowPiece{owner, schema->dictionary, array != nullptr ? array->dictionary : nullptr});
  }

  template <class T>
  [[nodiscard]] const T* buffer(std::int64_t index) const {
    if (array == nullptr || index >= array->n_buffers) return nullptr;
    return index == 0 && array->null_count == 0 ? nullptr
                                                : static_cast<const T*>(array->buffers[index]);
  }

  /// It is valid as long as this piece is.
  [[nodiscard]] py::object memory(std::int64_t index, py::ssize_t size) const {
    const char* bytes = buffer<char>(index);
    if (bytes == nullptr) return py::none();
    return py::memoryview::from_memory(bytes, size);
  }

  [[nodiscard]] std::string_view text(std::int64_t line) const {
    const std::int64_t at = offset + line;
    const auto* valid = buffer<std::uint8_t>(0);
    if (valid != nullptr && ((valid[at / 8] >> (at % 8)) & 1) == 0) return {};
    const auto between = [&](const auto* offsets) {
      return std::string_view(buffer<char>(2) + offsets[at], offsets[at + 1] - offsets[at]);
    };
    const char kind = schema->format[0];
    if (kind == 'u' || kind == 'z') return between(buffer<std::int32_t>(1));
    if (kind == 'U' || kind == 'Z') return between(buffer<std::int64_t>(1));
    // A view is a length and then up to 12 bytes, or else a prefix, a buffer and an offset.
    const auto* view = buffer<std::int32_t>(1) + 4 * at;
    const auto size = static_cast<std::size_t>(view[0]);
    return {
        size <= 12 ? reinterpret_cast<const char*>(view + 1) : buffer<char>(2 + view[2]) + view[3],
        size};
  }
};

/// The type alone, and then each batch.
py::list read_stream(const py::object& capsule) {
  auto* stream =
      static_cast<ArrowArrayStream*>(PyCapsule_GetPointer(capsule.ptr(), "arrow_array_stream"));
  if (stream == nullptr) throw py::error_already_set();
  if (stream->release == nullptr) throw py::value_error("the Arrow stream has been read already");
  const auto whole = std::make_shared<WholeStream>();
  const auto check = [&](int code) {
    if (code == 0) return;
    const char* cause = stream->get_last_error(stream);
    throw py::value_error(std::string("the Arrow stream failed: ") +
                          (cause != nullptr ? cause : std::strerror(code)));
  };
  {
    const py::gil_scoped_release unlocked;
    check(stream->get_schema(stream, &whole->schema));
    do {
      check(stream->get_next(stream, &whole->batches.emplace_back()));
    } while (whole->batches.back().release != nullptr);
    whole->batches.pop_back();
  }
  py::list pieces;
  pieces.append(ArrowPiece{whole, &whole->schema, nullptr});
  for (const ArrowArray& batch : whole->batches)
    pieces.append(ArrowPiece{whole, &whole->schema, &batch});
  return pieces;
}

/// Those of the pieces of one stream's column of strings or bytes.
Texts arrow_texts(const py::list& pieces) {
  std::size_t lines = 0;
  for (const py::handle piece : pieces) lines += piece.cast<const ArrowPiece&>().length;
  Texts texts;
  texts.views.reserve(lines);
  for (const py::handle given : pieces) {
    const auto& piece = given.cast<const ArrowPiece&>();
    texts.memory = piece.owner;
    for (std::int64_t line = 0; line < piece.length; ++line)
      texts.views.push_back(piece.text(line));
  }
  return texts;
}

}  // namespace

void define_arrow(py::module_& module) {
  py::class_<ArrowPiece>(module, "ArrowPiece")
      .def("describe",
           [](const ArrowPiece& piece) {
             const ArrowSchema& schema = *piece.schema;
             return py::make_tuple(schema.format,
                                   decoded(schema.name != nullptr ? schema.name : ""),
                                   schema.n_children);
           })
      .def_readonly("offset", &ArrowPiece::offset)
      .def_readonly("length", &ArrowPiece::length)
      .def("child", &ArrowPiece::child)
      .def("dictionary", &ArrowPiece::dictionary)
      .def("memory", &ArrowPiece::memory);
  module.def("read_stream", read_stream);
  module.def("arrow_texts", arrow_texts);
}

}  // namespace rankfold::python
