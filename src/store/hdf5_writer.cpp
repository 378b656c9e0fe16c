#include <numeric>

#include "core/buffer.hpp"
#include "core/error.hpp"
#include "core/hash.hpp"
#include "core/parallel.hpp"
#include "store/hdf5_support.hpp"
#include "store/parallel_file.hpp"

namespace rankfold {

using hdf5::Handle;

namespace {

/// The checksums of the blocks that one rank's rows of an array touch.
class BlockSums {
 public:
  BlockSums(Range mine, Count block_rows)
      : block_rows_(block_rows),
        touched_{mine.begin / block_rows, divide_up(mine.end, block_rows)},
        starts_within_(mine.begin % block_rows != 0),
        sums_(touched_.size()) {}

  void add(const char* bytes, Range rows, std::size_t row_bytes) {
    const Count first = rows.begin / block_rows_;
    parallel_chunks(divide_up(rows.end, block_rows_) - first, 32, [&](Range chunk, int) {
      for (Count block = first + chunk.begin; block < first + chunk.end; ++block) {
        const Range part = rows.within({block * block_rows_, (block + 1) * block_rows_});
        sums_[block - touched_.begin] +=
            checksum_rows(bytes + (part.begin - rows.begin) * row_bytes, part, row_bytes);
      }
    });
  }

  [[nodiscard]] Count total() const { return std::reduce(sums_.begin(), sums_.end()); }

  /// Those of the blocks that begin here, completed by later ranks' rows. Collective.
  std::vector<Count> finish(const Communicator& comm) && {
    std::vector<std::array<Count, 2>> handed_on;
    if (starts_within_) {
      handed_on.push_back({touched_.begin++, sums_.front()});
      sums_.erase(sums_.begin());
    }
    for (const auto& [block, sum] : comm.all_gather<std::array<Count, 2>>(handed_on)) {
      if (touched_.contains(block)) sums_[block - touched_.begin] += sum;
    }
    return std::move(sums_);
  }

 private:
  Count block_rows_;
  Range touched_;
  bool starts_within_;
  std::vector<Count> sums_;
};

}  // namespace

// Rows are written independently, because a collective write can report success on a full disk.
struct Hdf5Writer::State {
  Communicator comm;
  AtomicFile target;
  hdf5::ParallelFile file;
  bool has_block_sums = false;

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
    : comm_(comm) {
  const auto held = hdf5::lock();
  state_ = std::make_unique<State>(comm, destination);
  attribute("rankfold", kind);
  attribute("format_version", format_version);
  // Only a model is ever read in part.
  state_->has_block_sums = kind == "model";
  if (state_->has_block_sums) attribute(hdf5::block_attribute, hdf5::block_bytes);
}

Hdf5Writer::~Hdf5Writer() {
  const auto held = hdf5::lock();
  state_.reset();
}

void Hdf5Writer::attribute(const std::string& name, const Value& value) {
  const auto held = hdf5::lock();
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
  const Count block_rows = hdf5::rows_per_block(shape, hdf5::block_bytes);
  if (!state_->has_block_sums || shape.rows <= 4 * block_rows || name.starts_with("records/")) {
    write(name, shape, mine, fill, 0);
    return;
  }
  const std::vector<Count> sums = write(name, shape, mine, fill, block_rows);
  const Range blocks{divide_up(mine.begin, block_rows), divide_up(mine.end, block_rows)};
  const auto fill_sums = [&](Range rows, void* out) {
    std::copy_n(&sums[rows.begin - blocks.begin], rows.size(), static_cast<Count*>(out));
  };
  write(std::string(hdf5::block_sums_group) + name,
        {Element::u64, divide_up(shape.rows, block_rows)}, blocks, fill_sums, 0);
}

std::vector<Count> Hdf5Writer::write(const std::string& name, ArrayShape shape, Range mine,
                                     const Fill& fill, Count block_rows) {
  const auto held = hdf5::lock();
  hdf5::ParallelFile& file = state_->file;
  file.reserve(shape.rows * shape.row_bytes());
  const hid_t type = hdf5::type_of(shape.element);
  Handle dataset;
  BlockSums sums(mine, block_rows > 0 ? block_rows : shape.rows + 1);
  Buffer<char> piece;
  const auto write_piece = [&](Range rows) {
    piece.resize_for_overwrite(rows.size() * shape.row_bytes());
    fill(rows, piece.data());
    sums.add(piece.data(), rows, shape.row_bytes());
    file.checked(H5Dwrite(dataset, type, hdf5::memory_space_of(shape, rows),
                          hdf5::space_of(shape, rows), H5P_DEFAULT, piece.data()));
  };
  comm_.agree([&] {
    const Handle links(H5Pcreate(H5P_LINK_CREATE));
    H5Pset_create_intermediate_group(links, 1);
    const Handle creation(H5Pcreate(H5P_DATASET_CREATE));
    H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
    H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY);
    dataset = Handle(file.checked(H5Dcreate2(
        file.id(), name.c_str(), type, hdf5::space_of(shape, {}), links, creation, H5P_DEFAULT)));
    file.write_rows(dataset, [&] {
      hdf5::in_pieces(shape, mine, std::min(hdf5::piece_bytes, comm_.message_cap()), write_piece);
    });
  });
  const Count checksum = comm_.sum(sums.total());
  state_->attach(dataset, "checksum", H5T_NATIVE_UINT64, &checksum);
  return block_rows > 0 ? std::move(sums).finish(comm_) : std::vector<Count>();
}

void Hdf5Writer::copy(const Hdf5Reader& source, const std::string& name) {
  const ArrayShape shape = source.shape(name);
  array(name, shape, comm_.share_of(shape.rows),
        [&](Range rows, void* out) { source.read(name, shape.element, rows, out); });
}

std::uint64_t Hdf5Writer::publish() {
  State& state = *state_;
  {
    const auto held = hdf5::lock();
    state.file.finish();
  }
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
