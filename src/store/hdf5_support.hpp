#pragma once

// What the HDF5 reader and writer share.

#include <hdf5.h>

#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "store/hdf5.hpp"

namespace rankfold::hdf5 {

/// The bytes that one read or write moves at most, unless a single row is larger.
inline constexpr Count piece_bytes = Count{1} << 20U;

/// A model keeps a checksum for each block of a large array, so that a part of it can be verified.
/// Those of array A are the array `block_sums_group`A. A root attribute has the size of a block.
inline constexpr std::string_view block_sums_group = "checksums/";
inline constexpr const char* block_attribute = "checksum_block_bytes";
inline constexpr Count block_bytes = 4096;

inline Count rows_per_block(ArrayShape shape, Count bytes) {
  return std::max(Count{1}, bytes / shape.row_bytes());
}

bool has_mpi_ended();

/// HDF5 is not thread-safe, so every call to it is made under this lock.
[[nodiscard]] std::unique_lock<std::recursive_mutex> lock();

/// An HDF5 identifier whose closing involves no other rank.
class Handle {
 public:
  explicit Handle(hid_t id = H5I_INVALID_HID) : id_(id) {}
  Handle(Handle&& that) noexcept : id_(std::exchange(that.id_, H5I_INVALID_HID)) {}
  Handle& operator=(Handle&& that) noexcept {
    std::swap(id_, that.id_);
    return *this;
  }
  ~Handle() {
    if (id_ < 0) return;
    const auto held = lock();
    H5Idec_ref(id_);
  }

  /// Lets go without closing.
  void abandon() { id_ = H5I_INVALID_HID; }

  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

/// Stops HDF5 from printing its own account of an error.
void silence();

/// The reason why the HDF5 call just made failed, if that was the system and not the file's bytes.
std::optional<std::string> system_fault();

hid_t type_of(Element element);

/// The dataspace of an array, with `rows` selected.
Handle space_of(ArrayShape shape, Range rows);

/// The dataspace of `rows` in memory.
inline Handle memory_space_of(ArrayShape shape, Range rows) {
  return space_of({shape.element, rows.size(), shape.columns}, {0, rows.size()});
}

/// Calls move(piece) for consecutive pieces of `rows` of at most `bytes` each.
void in_pieces(ArrayShape shape, Range rows, Count bytes, const std::function<void(Range)>& move);

}  // namespace rankfold::hdf5
