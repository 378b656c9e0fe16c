#pragma once

// Arrow's C data interface, which needs no Arrow library. Its specification fixes the layout of
// these structs and the names of their guards.

#include "ingest/sources/columns.hpp"

#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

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

#endif
#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
  int (*get_schema)(ArrowArrayStream*, ArrowSchema*);
  int (*get_next)(ArrowArrayStream*, ArrowArray*);
  const char* (*get_last_error)(ArrowArrayStream*);
  void (*release)(ArrowArrayStream*);
  void* private_data;
};

#endif

namespace rankfold::ingest {

template <class Part>
struct Owned : Part {
  Owned() : Part{} {}
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() {
    if (this->release != nullptr) this->release(this);
  }
};

/// Stands for an array itself, and not for a field of its structs.
inline constexpr int whole_array = -1;

/// Some lines of an array, in place where they can be. Dates and timestamps become seconds,
/// decimals and UUIDs their text, lists of reals an embedding, and other lists tags.
FrameColumn arrow_cells(const ArrowSchema& schema, const ArrowArray& array, int field, Range lines,
                        Arena& arena);

/// Its FrameColumn::type: NumPy's name for numbers, or "str", "bytes", "uuid" or "decimal".
std::string_view arrow_type(const ArrowSchema& schema);

}  // namespace rankfold::ingest
