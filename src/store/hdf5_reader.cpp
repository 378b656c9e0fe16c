#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstring>

#include "core/hash.hpp"
#include "core/parallel.hpp"
#include "platform/file_stamp.hpp"
#include "store/checksums.hpp"

namespace rankfold {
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

File open_to_read(const Path& path, const Path& name) {
  if (access(path.c_str(), R_OK) != 0 && (errno == ENOENT || errno == ENOTDIR || errno == EACCES))
    refuse("{}: cannot read: {}", name.string(), std::strerror(errno));
  return {path, O_RDONLY | O_NONBLOCK, name};  // Opening a pipe would wait for its writer.
}

std::string sums_of(const std::string& array) { return std::string(block_sums_group) + array; }

}  // namespace

// Each rank opens the file by itself, so that closing it is not collective.
struct Hdf5Reader::State {
  Path name;
  File file;
  FileStamp stamp = FileStamp::of(file);
  FileLayout layout;
  std::atomic<bool> is_verified = false;

  State(const Path& path, const Path& shown) : name(shown), file(open_to_read(path, shown)) {
    if (!S_ISREG(stamp.mode)) refuse("{} is not an HDF5 file", name.string());
    while_still([&] {
      std::string start(hdf5_signature.size(), '\0');
      file.read_at(0, start);
      if (start != hdf5_signature)
        throw Damaged(fmt::format("{} is not an HDF5 file, or is damaged", name.string()));
      layout = read_layout(file, path);
    });
  }

  /// Throws if the file changes during `work`. What that read, right or wrong, then means nothing.
  template <class Work>
  void while_still(Work work) const {
    try {
      work();
    } catch (const Error&) {
      stamp.check(file);
      throw;
    }
    stamp.check(file);
  }

  [[noreturn]] void damaged(std::string_view detail) const {
    stamp.check(file);
    throw Damaged(fmt::format("{} is damaged: {}", name.string(), detail));
  }

  [[nodiscard]] const StoredArray& stored(const std::string& array) const {
    const auto found = layout.arrays.find(array);
    if (found == layout.arrays.end()) damaged(fmt::format("it has no array {}", array));
    return found->second;
  }

  /// Reads whole blocks of `block_rows` on all threads, and checks them unless all are verified.
  void read_blocks(const std::string& array, Range rows, Count block_rows, char* out) const;

  /// Whole blocks go straight to their place. Those at the ends are read aside.
  void read(const std::string& array, Range rows, char* out) const;
};

void Hdf5Reader::State::read_blocks(const std::string& array, Range rows, Count block_rows,
                                    char* out) const {
  const StoredArray& whole = stored(array);
  const Range blocks{rows.begin / block_rows, divide_up(rows.end, block_rows)};
  std::vector<Count> sums(is_verified ? 0 : blocks.size(), whole.checksum);
  if (!sums.empty() && block_rows < whole.shape.rows)
    read_unchecked(file, layout, sums_of(array), blocks, reinterpret_cast<char*>(sums.data()));
  const std::size_t row_bytes = whole.shape.row_bytes();
  const Count task_blocks = divide_up(rows_in(task_bytes, whole.shape), block_rows);
  parallel_chunks(blocks.size(), task_blocks, [&](Range task, int) {
    const Range piece =
        rows.within({rows.begin + task.begin * block_rows, rows.begin + task.end * block_rows});
    read_unchecked(file, layout, array, piece, out + (piece.begin - rows.begin) * row_bytes);
    for (Count b = task.begin; b < task.end && !sums.empty(); ++b) {
      if (checksum_rows(out + b * block_rows * row_bytes, rows.chunk(b, block_rows), row_bytes) !=
          sums[b])
        damaged(fmt::format("the checksum of {} is wrong", array));
    }
  });
}

void Hdf5Reader::State::read(const std::string& array, Range rows, char* out) const {
  if (is_verified) return read_blocks(array, rows, 1, out);
  const ArrayShape shape = stored(array).shape;
  const Count block =
      layout.arrays.contains(sums_of(array)) ? rows_in(layout.block_bytes, shape) : shape.rows;
  const std::size_t row_bytes = shape.row_bytes();
  for (Count at = rows.begin; at < rows.end;) {
    char* place = out + (at - rows.begin) * row_bytes;
    const Range around = Range{0, shape.rows}.chunk(at / block, block);
    Range taken = rows.within(around);
    if (taken == around) {
      taken.end = std::max(taken.end, rows.end / block * block);
      read_blocks(array, taken, block, place);
    } else {
      std::vector<char> aside(around.size() * row_bytes);
      read_blocks(array, around, block, aside.data());
      std::copy_n(&aside[(at - around.begin) * row_bytes], taken.size() * row_bytes, place);
    }
    at = taken.end;
  }
}

std::string peek_kind(const Path& path) {
  try {
    return is_hdf5_file(path) ? read_layout(File(path, O_RDONLY), path).kind : "";
  } catch (const Error&) {
    return {};
  }
}

Hdf5Reader::Hdf5Reader(const Communicator& comm, const Path& path, const Path& name, Verify when) {
  agree_on_damage(comm,
                  [&] { state_ = std::make_shared<State>(path, name.empty() ? path : name); });
  if (!comm.all_have(fingerprint()))
    fail("{} is not the same file on every rank; was it just replaced?", state_->name.string());
  if (comm.any(when == Verify::now || state_->layout.block_bytes == 0)) verify(comm);
}

void Hdf5Reader::verify(const Communicator& comm) const {
  State& state = *state_;
  if (!comm.any(!state.is_verified)) return;
  std::vector<Slab> shares;
  shares.reserve(state.layout.arrays.size());
  for (const auto& [array, stored] : state.layout.arrays)
    shares.push_back({array, comm.share_of(stored.shape.rows)});
  std::vector<Count> found;
  agree_on_damage(comm, [&] {
    state.while_still([&] { found = checksums_in(state.file, state.layout, shares); });
  });
  comm.sum_in_place(found);
  agree_on_damage(comm, [&] {
    for (std::size_t i = 0; i < shares.size(); ++i) {
      if (found[i] != state.stored(shares[i].array).checksum)
        state.damaged(fmt::format("the checksum of {} is wrong", shares[i].array));
    }
  });
  state.is_verified = true;
}

const Path& Hdf5Reader::name() const { return state_->name; }

const std::string& Hdf5Reader::kind() const { return state_->layout.kind; }

void Hdf5Reader::expect(std::string_view wanted) const {
  if (kind() != wanted) refuse("{} is a {} file, not a {} file", name().string(), kind(), wanted);
}

std::uint64_t Hdf5Reader::fingerprint() const { return fingerprint_of(state_->layout); }

std::vector<std::string> Hdf5Reader::arrays() const {
  std::vector<std::string> names;
  for (const auto& entry : state_->layout.arrays) {
    if (!entry.first.starts_with(block_sums_group)) names.push_back(entry.first);
  }
  return names;
}

bool Hdf5Reader::has(const std::string& array) const {
  return state_->layout.arrays.contains(array);
}

ArrayShape Hdf5Reader::shape(const std::string& array) const { return state_->stored(array).shape; }

void Hdf5Reader::read(const std::string& array, Element element, Range rows, void* out) const {
  if (rows.empty()) return;
  const ArrayShape stored = shape(array);
  if (element != stored.element || rows.begin > rows.end || rows.end > stored.rows)
    state_->damaged(fmt::format("{} has the wrong shape", array));
  state_->while_still([&] { state_->read(array, rows, static_cast<char*>(out)); });
}

std::string Hdf5Reader::record(const std::string& array) const {
  const std::vector<char> bytes = values<char>(array);
  return {bytes.begin(), bytes.end()};
}

}  // namespace rankfold
