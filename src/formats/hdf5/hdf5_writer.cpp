#include <fcntl.h>

#include <optional>

#include "comm/native.hpp"
#include "core/buffer.hpp"
#include "core/error.hpp"
#include "core/hash.hpp"
#include "formats/hdf5/hdf5_support.hpp"

namespace rankfold {

using hdf5::Handle;

// MPI-IO meets a full disk badly: collective writes can report success, and a failed close can hang
// or crash. So space is claimed before HDF5 needs it, data is written independently, and after a
// failure the file is abandoned rather than closed.
struct Hdf5Writer::State {
  /// More than HDF5's own structures take for one array or attribute.
  static constexpr Count overhead = 4096;

  Communicator comm;
  AtomicFile target;
  std::optional<File> raw;
  hid_t file = H5I_INVALID_HID;
  Count reserved = 0;

  State(const Communicator& communicator, const Destination& destination)
      : comm(communicator), target(communicator, destination) {}

  template <class Status>
  Status checked(Status status) const {
    if (status < 0) fail("{}: cannot write; is the disk full?", target.name().string());
    return status;
  }

  void reserve(Count bytes) {
    comm.on_root([&] { raw->reserve({reserved, reserved + bytes + overhead}); });
    reserved += bytes + overhead;
  }

  void attach(hid_t object, const std::string& name, hid_t type, const void* value) const {
    comm.agree([&] {
      const Handle space(H5Screate(H5S_SCALAR));
      const Handle attribute(
          checked(H5Acreate2(object, name.c_str(), type, space, H5P_DEFAULT, H5P_DEFAULT)));
      checked(H5Awrite(attribute, type, value));
    });
  }
};

Hdf5Writer::Hdf5Writer(const Communicator& comm, const Destination& destination,
                       const std::string& kind)
    : comm_(comm), state_(std::make_unique<State>(comm, destination)) {
  hdf5::silence();
  State& state = *state_;
  const Path& path = state.target.temporary();
  comm.agree([&] { state.raw.emplace(path, O_WRONLY, destination.path); });
  state.reserve(4 * State::overhead);
  comm.agree([&] {
    const Handle access(H5Pcreate(H5P_FILE_ACCESS));
    H5Pset_fapl_mpio(access, native_handle(comm), MPI_INFO_NULL);
    // From this version of the format on, HDF5 checksums its own structures.
    H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18);
    state.file = state.checked(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access));
  });
  state.reserve(std::exchange(state.reserved, 0));  // Creating the file truncated it.
  attribute("rankfold", kind);
  attribute("format_version", format_version);
}

Hdf5Writer::~Hdf5Writer() = default;

void Hdf5Writer::attribute(const std::string& name, const Value& value) {
  const auto* text = std::get_if<std::string>(&value);
  state_->reserve(text != nullptr ? text->size() : 0);
  if (text != nullptr) {
    const Handle type(H5Tcopy(H5T_C_S1));
    H5Tset_size(type, text->size() + 1);
    H5Tset_cset(type, H5T_CSET_UTF8);
    state_->attach(state_->file, name, type, text->c_str());
  } else if (const auto* count = std::get_if<Count>(&value)) {
    state_->attach(state_->file, name, H5T_NATIVE_UINT64, count);
  } else {
    state_->attach(state_->file, name, H5T_NATIVE_DOUBLE, &std::get<double>(value));
  }
}

void Hdf5Writer::array(const std::string& name, ArrayShape shape, Range mine, const Fill& fill) {
  State& state = *state_;
  state.reserve(shape.rows * shape.row_bytes());
  const hid_t type = hdf5::type_of(shape.element);
  hid_t dataset = H5I_INVALID_HID;
  Count checksum = 0;
  comm_.agree([&] {
    const Handle links(H5Pcreate(H5P_LINK_CREATE));
    H5Pset_create_intermediate_group(links, 1);
    const Handle creation(H5Pcreate(H5P_DATASET_CREATE));
    H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
    dataset = state.checked(H5Dcreate2(state.file, name.c_str(), type, hdf5::space_of(shape, {}),
                                       links, creation, H5P_DEFAULT));
    Buffer<char> piece;
    hdf5::in_pieces(shape, mine, std::min(hdf5::piece_bytes, comm_.message_cap()), [&](Range rows) {
      piece.resize_for_overwrite(rows.size() * shape.row_bytes());
      fill(rows, piece.data());
      checksum += checksum_rows(piece.data(), rows, shape.row_bytes());
      state.checked(H5Dwrite(dataset, type, hdf5::memory_space_of(shape, rows),
                             hdf5::space_of(shape, rows), H5P_DEFAULT, piece.data()));
    });
  });
  checksum = comm_.sum(checksum);
  state.attach(dataset, "checksum", H5T_NATIVE_UINT64, &checksum);
  comm_.agree([&] { state.checked(H5Dclose(dataset)); });
}

void Hdf5Writer::copy(const Hdf5Reader& source, const std::string& name) {
  const ArrayShape shape = source.shape(name);
  array(name, shape, comm_.share_of(shape.rows),
        [&](Range rows, void* out) { source.read(name, shape.element, rows, out); });
}

std::uint64_t Hdf5Writer::publish() {
  State& state = *state_;
  comm_.agree([&] {
    state.checked(H5Fclose(state.file));
    state.raw->sync();
    state.raw.reset();
  });
  std::uint64_t fingerprint = 0;
  try {
    fingerprint = Hdf5Reader(comm_, state.target.temporary(), "what was written").fingerprint();
  } catch (const Error& error) {
    fail("{}: cannot write; is the disk full? ({})", state.target.name().string(), error.what());
  }
  state.target.publish();
  return fingerprint;
}

}  // namespace rankfold
