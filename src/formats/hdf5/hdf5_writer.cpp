#include "core/buffer.hpp"
#include "core/error.hpp"
#include "core/hash.hpp"
#include "formats/hdf5/hdf5_support.hpp"
#include "formats/hdf5/parallel_file.hpp"

namespace rankfold {

using hdf5::Handle;

// Rows are written independently, because a collective write can report success on a full disk.
struct Hdf5Writer::State {
  Communicator comm;
  AtomicFile target;
  hdf5::ParallelFile file;

  State(const Communicator& communicator, const Destination& destination)
      : comm(communicator), target(communicator, destination), file(communicator, target) {}

  void attach(hid_t object, const std::string& name, hid_t type, const void* value) const {
    comm.agree([&] {
      const Handle space(H5Screate(H5S_SCALAR));
      const Handle attribute(
          file.checked(H5Acreate2(object, name.c_str(), type, space, H5P_DEFAULT, H5P_DEFAULT)));
      file.checked(H5Awrite(attribute, type, value));
    });
  }
};

Hdf5Writer::Hdf5Writer(const Communicator& comm, const Destination& destination,
                       const std::string& kind)
    : comm_(comm), state_(std::make_unique<State>(comm, destination)) {
  attribute("rankfold", kind);
  attribute("format_version", format_version);
}

Hdf5Writer::~Hdf5Writer() = default;

void Hdf5Writer::attribute(const std::string& name, const Value& value) {
  const auto* text = std::get_if<std::string>(&value);
  state_->file.reserve(text != nullptr ? text->size() : 0);
  if (text != nullptr) {
    const Handle type(H5Tcopy(H5T_C_S1));
    H5Tset_size(type, text->size() + 1);
    H5Tset_cset(type, H5T_CSET_UTF8);
    state_->attach(state_->file.id(), name, type, text->c_str());
  } else if (const auto* count = std::get_if<Count>(&value)) {
    state_->attach(state_->file.id(), name, H5T_NATIVE_UINT64, count);
  } else {
    state_->attach(state_->file.id(), name, H5T_NATIVE_DOUBLE, &std::get<double>(value));
  }
}

void Hdf5Writer::array(const std::string& name, ArrayShape shape, Range mine, const Fill& fill) {
  hdf5::ParallelFile& file = state_->file;
  file.reserve(shape.rows * shape.row_bytes());
  const hid_t type = hdf5::type_of(shape.element);
  Handle dataset;
  Count checksum = 0;
  Buffer<char> piece;
  const auto write_piece = [&](Range rows) {
    piece.resize_for_overwrite(rows.size() * shape.row_bytes());
    fill(rows, piece.data());
    checksum += checksum_rows(piece.data(), rows, shape.row_bytes());
    file.checked(H5Dwrite(dataset, type, hdf5::memory_space_of(shape, rows),
                          hdf5::space_of(shape, rows), H5P_DEFAULT, piece.data()));
  };
  comm_.agree([&] {
    const Handle links(H5Pcreate(H5P_LINK_CREATE));
    H5Pset_create_intermediate_group(links, 1);
    const Handle creation(H5Pcreate(H5P_DATASET_CREATE));
    H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
    dataset = Handle(file.checked(H5Dcreate2(
        file.id(), name.c_str(), type, hdf5::space_of(shape, {}), links, creation, H5P_DEFAULT)));
    file.write_rows(dataset, [&] {
      hdf5::in_pieces(shape, mine, std::min(hdf5::piece_bytes, comm_.message_cap()), write_piece);
    });
  });
  checksum = comm_.sum(checksum);
  state_->attach(dataset, "checksum", H5T_NATIVE_UINT64, &checksum);
}

void Hdf5Writer::copy(const Hdf5Reader& source, const std::string& name) {
  const ArrayShape shape = source.shape(name);
  array(name, shape, comm_.share_of(shape.rows),
        [&](Range rows, void* out) { source.read(name, shape.element, rows, out); });
}

std::uint64_t Hdf5Writer::publish() {
  State& state = *state_;
  state.file.finish();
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
