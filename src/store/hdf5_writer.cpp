#include <numeric>

#include "core/buffer.hpp"
#include "core/hash.hpp"
#include "core/parallel.hpp"
#include "store/checksums.hpp"

namespace rankfold {
namespace {

/// Only a model is ever read in part.
constexpr Count model_block_bytes = 4096;

/// The blocks that some rows touch.
Range blocks_of(Range rows, Count block_rows) {
  return {rows.begin / block_rows, divide_up(rows.end, block_rows)};
}

/// Turns the sums over a rank's rows in each block into the checksums of the blocks that begin
/// among those rows. Collective.
void complete_blocks(const Communicator& comm, Range mine, Count block_rows,
                     std::vector<Count>& sums) {
  Range blocks = blocks_of(mine, block_rows);
  std::vector<std::array<Count, 2>> handed_on;
  if (mine.begin % block_rows != 0) {
    handed_on.push_back({blocks.begin++, sums.front()});
    sums.erase(sums.begin());
  }
  for (const auto& [block, sum] : comm.all_gather<std::array<Count, 2>>(handed_on)) {
    if (blocks.contains(block)) sums[block - blocks.begin] += sum;
  }
}

}  // namespace

struct Hdf5Writer::State {
  State(const Communicator& ranks, const Destination& destination)
      : comm(ranks), target(ranks, destination) {}

  Communicator comm;
  AtomicFile target;
  FileLayout layout;
  Skeleton::Attributes attributes;
  std::optional<Skeleton> skeleton;  ///< On rank 0.
  std::vector<Slab> slabs;           ///< What this rank has written,
  std::vector<Count> checksums;      ///< and the checksum of each.

  /// Writes this rank's rows of a new array, and returns their sum in each block that they touch.
  std::vector<Count> write(const std::string& name, ArrayShape shape, Range mine,
                           const Source& source, Count block_rows);

  /// Writes the structures, and returns them on rank 0.
  std::vector<Skeleton::Piece> write_skeleton();

  /// Whether the file holds what this rank has written. Not collective.
  [[nodiscard]] bool holds(const std::vector<Skeleton::Piece>& pieces) const;
};

std::vector<Count> Hdf5Writer::State::write(const std::string& name, ArrayShape shape, Range mine,
                                            const Source& source, Count block_rows) {
  RANKFOLD_ASSERT(comm.sum(mine.size()) == shape.rows);
  Count offset = 0;
  comm.on_root([&] {
    if (skeleton) offset = skeleton->add(name, shape);
  });
  offset = comm.max(offset);
  layout.arrays.emplace(name,
                        StoredArray{shape, shape.rows > 0 ? std::optional(offset) : std::nullopt});

  const std::size_t row_bytes = shape.row_bytes();
  const Count first_block = mine.begin / block_rows;
  std::vector<Count> sums(blocks_of(mine, block_rows).size());
  const auto write_piece = [&](Range piece) {
    const char* start = static_cast<const char*>(source(piece));
    const auto bytes_of = [&](Range rows) {
      return std::string_view(start + (rows.begin - piece.begin) * row_bytes,
                              rows.size() * row_bytes);
    };
    const auto rows_of = [&](Count begin, Count end) {
      return piece.within({begin * block_rows, end * block_rows});
    };
    const Range blocks = blocks_of(piece, block_rows);
    const Count task_blocks = divide_up(rows_in(task_bytes, shape), block_rows);
    parallel_chunks(blocks.size(), task_blocks, [&](Range task, int) {
      for (Count block = blocks.begin + task.begin; block < blocks.begin + task.end; ++block) {
        const Range rows = rows_of(block, block + 1);
        sums[block - first_block] += checksum_rows(bytes_of(rows).data(), rows, row_bytes);
      }
      const Range rows = rows_of(blocks.begin + task.begin, blocks.begin + task.end);
      target.file().write_at(offset + rows.begin * row_bytes, bytes_of(rows));
    });
  };
  comm.agree([&] {
    constexpr Count tasks_per_thread = 4;
    const Count length = rows_in(task_bytes * tasks_per_thread * thread_count(), shape);
    for (Count i = 0; i * length < mine.size(); ++i) write_piece(mine.chunk(i, length));
  });
  slabs.push_back({name, mine});
  checksums.push_back(std::reduce(sums.begin(), sums.end()));
  return sums;
}

std::vector<Skeleton::Piece> Hdf5Writer::State::write_skeleton() {
  std::vector<Count> totals = checksums;
  comm.sum_in_place(totals);
  for (std::size_t i = 0; i < slabs.size(); ++i)
    layout.arrays.at(slabs[i].array).checksum = totals[i];
  std::vector<Skeleton::Piece> pieces;
  comm.agree([&] {
    if (skeleton) {
      pieces = skeleton->finish(layout, std::move(attributes));
      for (const auto& [offset, bytes] : pieces) target.file().write_at(offset, bytes);
      target.file().resize(pieces.back().first + pieces.back().second.size());
    }
    target.file().sync();
  });
  return pieces;
}

bool Hdf5Writer::State::holds(const std::vector<Skeleton::Piece>& pieces) const {
  for (const auto& [offset, bytes] : pieces) {
    std::string found(bytes.size(), '\0');
    if (target.file().read_at(offset, found) != found.size() || found != bytes) return false;
  }
  try {
    return checksums_in(target.file(), layout, slabs) == checksums;
  } catch (const Damaged&) {
    return false;
  }
}

Hdf5Writer::Hdf5Writer(const Communicator& comm, const Destination& destination,
                       const std::string& kind)
    : comm_(comm), state_(std::make_unique<State>(comm, destination)) {
  state_->layout = {.kind = kind, .block_bytes = kind == "model" ? model_block_bytes : 0};
  comm.on_root([&] { state_->skeleton.emplace(state_->target.file()); });
}

Hdf5Writer::~Hdf5Writer() = default;

void Hdf5Writer::attribute(const std::string& name, const Value& value) {
  state_->attributes.emplace_back(name, value);
}

void Hdf5Writer::array(const std::string& name, ArrayShape shape, Range mine, const Fill& fill) {
  Buffer<char> piece;
  write(name, shape, mine, [&](Range rows) {
    piece.resize_for_overwrite(rows.size() * shape.row_bytes());
    fill(rows, piece.data());
    return piece.data();
  });
}

void Hdf5Writer::write(const std::string& name, ArrayShape shape, Range mine,
                       const Source& source) {
  const Count block_bytes = state_->layout.block_bytes;
  const Count block_rows = rows_in(block_bytes, shape);
  if (block_bytes == 0 || shape.rows <= 4 * block_rows || name.starts_with("records/")) {
    state_->write(name, shape, mine, source, rows_in(task_bytes, shape));
    return;
  }
  std::vector<Count> sums = state_->write(name, shape, mine, source, block_rows);
  complete_blocks(comm_, mine, block_rows, sums);
  const Range blocks{divide_up(mine.begin, block_rows), divide_up(mine.end, block_rows)};
  const ArrayShape of_sums{Element::u64, divide_up(shape.rows, block_rows)};
  state_->write(
      std::string(block_sums_group) + name, of_sums, blocks,
      [&](Range rows) { return &sums[rows.begin - blocks.begin]; }, rows_in(task_bytes, of_sums));
}

void Hdf5Writer::copy(const Hdf5Reader& source, const std::string& name) {
  const ArrayShape shape = source.shape(name);
  array(name, shape, comm_.share_of(shape.rows),
        [&](Range rows, void* out) { source.read(name, shape.element, rows, out); });
}

std::uint64_t Hdf5Writer::publish() {
  const std::vector<Skeleton::Piece> pieces = state_->write_skeleton();
  comm_.agree([&] {
    if (!state_->holds(pieces)) state_->target.file().fail_read_back();
  });
  state_->target.publish();
  return fingerprint_of(state_->layout);
}

}  // namespace rankfold
