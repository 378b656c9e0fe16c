#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <map>

#include "core/buffer.hpp"
#include "core/error.hpp"
#include "core/hash.hpp"
#include "core/parallel.hpp"
#include "platform/file_stamp.hpp"
#include "store/hdf5_support.hpp"

namespace rankfold {

using hdf5::Handle;

namespace {

/// Like Communicator::agree(), but Damaged keeps its type. It gives way to any other Error, and
/// counts only if every rank meets it: they all read the same structures.
void agree_on_damage(const Communicator& comm, const std::function<void()>& work) {
  std::string damage;
  comm.agree([&] {
    try {
      work();
    } catch (const Damaged& error) {
      damage = error.what();
    }
  });
  if (!comm.any(damage.empty())) {
    comm.broadcast(damage);
    throw Damaged(damage);
  }
  comm.agree([&] {
    if (!damage.empty()) fail("{}, but only as some ranks see it", damage);
  });
}

std::string sums_of(const std::string& array) {
  return std::string(hdf5::block_sums_group) + array;
}

}  // namespace

// Each rank opens the file by itself, so that closing it is not collective.
struct Hdf5Reader::State {
  struct Array {
    ArrayShape shape;
    std::uint64_t checksum;
    haddr_t offset;  ///< Undefined if another program has stored it in chunks.
  };

  Path name;
  std::unique_ptr<File> raw;
  FileStamp stamp;
  Handle file;  ///< It stays open only if some array has no offset.
  std::string kind;
  std::map<std::string, Array> arrays;
  Count block_bytes = 0;  ///< Zero if the file has no checksums of blocks.
  std::atomic<bool> is_verified = false;

  ~State() {
    // MPI_Finalize closes HDF5 with all that is open in it, and a model may outlive that.
    if (file >= 0 && hdf5::has_mpi_ended()) file.abandon();
  }

  [[noreturn]] void damaged(std::string_view detail) const {
    stamp.check(*raw);
    throw Damaged(fmt::format("{} is damaged: {}", name.string(), detail));
  }

  template <class Status>
  Status checked(Status status, std::string_view detail = "its structure cannot be read") const {
    if (status >= 0) return status;
    if (const auto fault = hdf5::system_fault()) fail("{}: cannot read: {}", name.string(), *fault);
    damaged(detail);
  }

  [[nodiscard]] const Array& array(const std::string& array_name) const {
    const auto found = arrays.find(array_name);
    if (found == arrays.end()) damaged(fmt::format("it has no array {}", array_name));
    return found->second;
  }

  [[nodiscard]] Count count_attribute(hid_t object, const char* attribute_name) const {
    const Handle attribute(checked(H5Aopen(object, attribute_name, H5P_DEFAULT)));
    if (H5Aget_storage_size(attribute) != sizeof(Count)) damaged("an attribute has the wrong size");
    Count value = 0;
    checked(H5Aread(attribute, H5T_NATIVE_UINT64, &value));
    return value;
  }

  void open(const Path& path);
  void describe(const std::string& object_name);

  void read_bytes(const std::string& array_name, Range rows, char* out) const;

  /// The same for whole blocks of `block_rows`, which it checks.
  void read_blocks(const std::string& array_name, Range rows, Count block_rows, char* out) const;
};

void Hdf5Reader::State::open(const Path& path) {
  if (access(path.c_str(), R_OK) != 0 && (errno == ENOENT || errno == ENOTDIR || errno == EACCES)) {
    refuse("{}: cannot read: {}", name.string(), std::strerror(errno));
  }
  // Opening a pipe would wait for its writer.
  raw = std::make_unique<File>(path, O_RDONLY | O_NONBLOCK, name);
  stamp = FileStamp::of(*raw);
  if (!S_ISREG(stamp.mode)) refuse("{} is not an HDF5 file", name.string());
  std::string start(hdf5_signature.size(), '\0');
  raw->read_at(0, start);
  if (start != hdf5_signature) {
    stamp.check(*raw);
    throw Damaged(fmt::format("{} is not an HDF5 file, or is damaged", name.string()));
  }
  const auto held = hdf5::lock();
  hdf5::silence();
  const Handle properties(H5Pcreate(H5P_FILE_ACCESS));
  H5Pset_fapl_sec2(properties);
  H5Pset_file_locking(properties, false, true);
  file = Handle(checked(H5Fopen(path.c_str(), H5F_ACC_RDONLY, properties),
                        "it is cut short, or its header cannot be read"));
  stamp.check(File(path, O_RDONLY | O_NONBLOCK, name));  // HDF5 has opened the same file.

  if (checked(H5Aexists(file, "rankfold")) == 0) {
    refuse("{} is an HDF5 file that rankfold did not write", name.string());
  }
  if (const Count version = count_attribute(file, "format_version"); version > format_version) {
    throw Error(
        ExitCode::failure,
        fmt::format("{} has format version {}, and this rankfold reads up to {}; upgrade it",
                    name.string(), version, format_version));
  }
  const Handle attribute(checked(H5Aopen(file, "rankfold", H5P_DEFAULT)));
  const Handle type(checked(H5Aget_type(attribute)));
  std::vector<char> text(H5Aget_storage_size(attribute) + 1);
  checked(H5Aread(attribute, type, text.data()));
  kind = text.data();

  std::vector<std::string> objects;
  const auto collect = [](hid_t, const char* object, const H5L_info_t*, void* list) -> herr_t {
    static_cast<std::vector<std::string>*>(list)->emplace_back(object);
    return 0;
  };
  checked(H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, collect, &objects));
  for (const std::string& object : objects) describe(object);
  if (checked(H5Aexists(file, hdf5::block_attribute)) > 0)
    block_bytes = count_attribute(file, hdf5::block_attribute);
  const auto needs_hdf5 = [](const auto& entry) {
    return entry.second.offset == HADDR_UNDEF && entry.second.shape.rows > 0;
  };
  if (std::ranges::none_of(arrays, needs_hdf5)) file = Handle();
}

void Hdf5Reader::State::describe(const std::string& object_name) {
  const Handle object(checked(H5Oopen(file, object_name.c_str(), H5P_DEFAULT)));
  if (H5Iget_type(object) != H5I_DATASET) return;
  const Handle space(checked(H5Dget_space(object)));
  const Handle type(checked(H5Dget_type(object)));
  std::array<hsize_t, H5S_MAX_RANK> size{};
  checked(H5Sget_simple_extent_dims(space, size.data(), nullptr));
  for (const Element element :
       {Element::u8, Element::u32, Element::u64, Element::f32, Element::f64}) {
    if (H5Tequal(type, hdf5::type_of(element)) > 0) {
      arrays[object_name] = {
          {element, size[0], size[1]}, count_attribute(object, "checksum"), H5Dget_offset(object)};
    }
  }
}

// Reading past HDF5 is several times as fast for a few rows, and needs no lock.
void Hdf5Reader::State::read_bytes(const std::string& array_name, Range rows, char* out) const {
  const auto& [shape, checksum, offset] = array(array_name);
  if (offset != HADDR_UNDEF) {
    const std::span bytes(out, rows.size() * shape.row_bytes());
    if (raw->read_at(offset + rows.begin * shape.row_bytes(), bytes) != bytes.size())
      damaged("an array cannot be read");
    return;
  }
  const auto held = hdf5::lock();
  const Handle dataset(checked(H5Dopen2(file, array_name.c_str(), H5P_DEFAULT)));
  checked(H5Dread(dataset, hdf5::type_of(shape.element), hdf5::memory_space_of(shape, rows),
                  hdf5::space_of(shape, rows), H5P_DEFAULT, out),
          "an array cannot be read");
}

void Hdf5Reader::State::read_blocks(const std::string& array_name, Range rows, Count block_rows,
                                    char* out) const {
  const Array& stored = array(array_name);
  const Range blocks{rows.begin / block_rows, divide_up(rows.end, block_rows)};
  std::vector<Count> sums(blocks.size(), stored.checksum);
  if (block_rows < stored.shape.rows)
    read_bytes(sums_of(array_name), blocks, reinterpret_cast<char*>(sums.data()));
  const std::size_t row_bytes = stored.shape.row_bytes();
  parallel_chunks(blocks.size(), 64, [&](Range chunk, int) {
    const Range piece =
        rows.within({rows.begin + chunk.begin * block_rows, rows.begin + chunk.end * block_rows});
    read_bytes(array_name, piece, out + (piece.begin - rows.begin) * row_bytes);
    for (Count b = chunk.begin; b < chunk.end; ++b) {
      if (checksum_rows(out + b * block_rows * row_bytes, rows.chunk(b, block_rows), row_bytes) !=
          sums[b])
        damaged(fmt::format("the checksum of {} is wrong", array_name));
    }
  });
}

std::string peek_kind(const Path& path) {
  if (!is_hdf5_file(path)) return {};
  Hdf5Reader::State state;
  try {
    state.open(path);
  } catch (const Error&) {
    return {};
  }
  return state.kind;
}

Hdf5Reader::Hdf5Reader(const Communicator& comm, const Path& path, const Path& name, Verify when)
    : state_(std::make_shared<State>()) {
  state_->name = name.empty() ? path : name;
  agree_on_damage(comm, [&] { state_->open(path); });
  if (!comm.all_have(fingerprint())) {
    fail("{} is not the same file on every rank; was it just replaced?", state_->name.string());
  }
  if (comm.any(when == Verify::now || state_->block_bytes == 0)) verify(comm);
}

void Hdf5Reader::verify(const Communicator& comm) const {
  if (!comm.any(!state_->is_verified)) return;
  std::vector<Count> checksums;
  agree_on_damage(comm, [&] {
    Buffer<char> piece;
    for (const auto& entry : state_->arrays) {
      const ArrayShape layout = entry.second.shape;
      Count& checksum = checksums.emplace_back();
      hdf5::in_pieces(layout, comm.share_of(layout.rows), hdf5::piece_bytes, [&](Range rows) {
        piece.resize_for_overwrite(rows.size() * layout.row_bytes());
        state_->read_bytes(entry.first, rows, piece.data());
        state_->stamp.check(*state_->raw);
        checksum += checksum_rows(piece.data(), rows, layout.row_bytes());
      });
    }
  });
  comm.sum_in_place(checksums);
  agree_on_damage(comm, [&] {
    auto found = checksums.begin();
    for (const auto& [array_name, array] : state_->arrays) {
      if (*found++ != array.checksum) {
        state_->damaged(fmt::format("the checksum of {} is wrong", array_name));
      }
    }
  });
  state_->is_verified = true;
}

const Path& Hdf5Reader::name() const { return state_->name; }

const std::string& Hdf5Reader::kind() const { return state_->kind; }

void Hdf5Reader::expect(std::string_view wanted) const {
  if (kind() != wanted) refuse("{} is a {} file, not a {} file", name().string(), kind(), wanted);
}

std::uint64_t Hdf5Reader::fingerprint() const {
  std::uint64_t sum = 0;
  for (const auto& [array_name, array] : state_->arrays) {
    if (!array_name.starts_with(hdf5::block_sums_group))
      sum += hash_bytes(array_name, array.checksum);
  }
  return sum;
}

std::vector<std::string> Hdf5Reader::arrays() const {
  std::vector<std::string> names;
  names.reserve(state_->arrays.size());
  for (const auto& entry : state_->arrays) {
    if (!entry.first.starts_with(hdf5::block_sums_group)) names.push_back(entry.first);
  }
  return names;
}

bool Hdf5Reader::has(const std::string& array) const { return state_->arrays.contains(array); }

ArrayShape Hdf5Reader::shape(const std::string& array) const { return state_->array(array).shape; }

void Hdf5Reader::read(const std::string& array, Element element, Range rows, void* out) const {
  if (rows.empty()) return;
  const ArrayShape layout = shape(array);
  if (element != layout.element || rows.begin > rows.end || rows.end > layout.rows)
    state_->damaged(fmt::format("{} has the wrong shape", array));
  char* bytes = static_cast<char*>(out);
  if (state_->is_verified) {
    state_->read_bytes(array, rows, bytes);
  } else {
    const Count block =
        has(sums_of(array)) ? hdf5::rows_per_block(layout, state_->block_bytes) : layout.rows;
    const std::size_t row_bytes = layout.row_bytes();
    // Whole blocks go straight to their place. Those at the ends are read aside.
    for (Count at = rows.begin; at < rows.end;) {
      char* place = bytes + (at - rows.begin) * row_bytes;
      const Range around = Range{0, layout.rows}.chunk(at / block, block);
      Range taken = rows.within(around);
      if (taken == around) {
        taken.end = std::max(taken.end, rows.end / block * block);
        state_->read_blocks(array, taken, block, place);
      } else {
        std::vector<char> aside(around.size() * row_bytes);
        state_->read_blocks(array, around, block, aside.data());
        std::copy_n(&aside[(at - around.begin) * row_bytes], taken.size() * row_bytes, place);
      }
      at = taken.end;
    }
  }
  state_->stamp.check(*state_->raw);
}

std::string Hdf5Reader::record(const std::string& array) const {
  const std::vector<char> bytes = values<char>(array);
  return {bytes.begin(), bytes.end()};
}

}  // namespace rankfold
