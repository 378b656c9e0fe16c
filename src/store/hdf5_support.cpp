#include "store/hdf5_support.hpp"

#include <array>
#include <cstdlib>
#include <cstring>

namespace rankfold {

std::size_t ArrayShape::row_bytes() const {
  constexpr std::array<std::size_t, 5> sizes{1, 4, 8, 4, 8};
  return sizes.at(static_cast<std::size_t>(element)) * std::max(columns, Count{1});
}

void start_hdf5() {
  const auto held = hdf5::lock();
  if (H5open() < 0) fail("HDF5 did not start");
}

namespace hdf5 {

bool has_mpi_ended() {
  int has_ended = 0;
  return MPI_Finalized(&has_ended) == MPI_SUCCESS && has_ended != 0;
}

std::unique_lock<std::recursive_mutex> lock() {
  static std::recursive_mutex mutex;
  return std::unique_lock(mutex);
}

void silence() { H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr); }

std::optional<std::string> system_fault() {
  std::optional<std::string> fault;
  const auto examine = [](unsigned, const H5E_error2_t* entry, void* found) -> herr_t {
    auto& reason = *static_cast<std::optional<std::string>*>(found);
    // HDF5's error codes are the same for a failed system call and for a wild address.
    constexpr const char* mark = "errno = ";
    const char* number = entry->desc != nullptr ? std::strstr(entry->desc, mark) : nullptr;
    if (number != nullptr) {
      reason =
          std::strerror(static_cast<int>(std::strtol(number + std::strlen(mark), nullptr, 10)));
    } else if (!reason && (entry->min_num == H5E_NOSPACE || entry->min_num == H5E_CANTALLOC)) {
      reason = "out of memory";
    }
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, examine, &fault);
  return fault;
}

hid_t type_of(Element element) {
  const std::array types{H5T_NATIVE_UINT8, H5T_NATIVE_UINT32, H5T_NATIVE_UINT64, H5T_NATIVE_FLOAT,
                         H5T_NATIVE_DOUBLE};
  return types.at(static_cast<std::size_t>(element));
}

Handle space_of(ArrayShape shape, Range rows) {
  const std::array<hsize_t, 2> size{shape.rows, shape.columns};
  const std::array<hsize_t, 2> start{rows.begin, 0};
  const std::array<hsize_t, 2> count{rows.size(), shape.columns};
  Handle space(H5Screate_simple(shape.columns == 0 ? 1 : 2, size.data(), nullptr));
  H5Sselect_hyperslab(space, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr);
  return space;
}

void in_pieces(ArrayShape shape, Range rows, Count bytes, const std::function<void(Range)>& move) {
  const Count length = rows_per_block(shape, bytes);
  for (Count i = 0; i * length < rows.size(); ++i) move(rows.chunk(i, length));
}

}  // namespace hdf5
}  // namespace rankfold
