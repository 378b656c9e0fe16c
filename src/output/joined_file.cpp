#include "output/joined_file.hpp"

#include <fcntl.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "core/error.hpp"
#include "core/hash.hpp"
#include "core/parallel.hpp"

namespace rankfold {
namespace {

/// What a spool holds in memory at most, and what a thread copies at a time.
constexpr Count chunk_bytes = Count{1} << 20U;

/// Whether the path means our own standard output, even where that is redirected to a file.
bool is_standard_output(const Path& path) {
  return path.empty() || path == "/dev/stdout" || path == "/dev/fd/1" || path == "/proc/self/fd/1";
}

/// Whether the destination can only be written in order, and must never be renamed over.
bool is_stream(const Communicator& comm, const Path& path) {
  std::error_code ignored;
  return comm.any(comm.is_root() && (is_standard_output(path) || path == "/dev/stderr" ||
                                     std::filesystem::is_other(path, ignored)));
}

void write_standard_output(std::string_view bytes) {
  // A reader such as `head` closes the pipe once it has enough.
  if ((std::fwrite(bytes.data(), 1, bytes.size(), stdout) != bytes.size() ||
       std::fflush(stdout) != 0) &&
      errno != EPIPE) {
    fail("standard output: cannot write: {}", std::strerror(errno));
  }
}

/// While it lives, writing to a closed pipe fails like any other write instead of killing the rank.
class BrokenPipeGuard {
 public:
  BrokenPipeGuard() = default;
  BrokenPipeGuard(const BrokenPipeGuard&) = delete;
  BrokenPipeGuard& operator=(const BrokenPipeGuard&) = delete;
  ~BrokenPipeGuard() { std::signal(SIGPIPE, previous_); }

 private:
  void (*previous_)(int) = std::signal(SIGPIPE, SIG_IGN);
};

}  // namespace

void Spool::append(std::span<const std::string_view> pieces) {
  const std::size_t first = checksums_.size();
  for (const std::string_view piece : pieces) offsets_.push_back(size() + piece.size());
  checksums_.resize(first + pieces.size());
  if (!file_ && size() > chunk_bytes) file_.emplace(open_()).write_at(0, std::exchange(held_, {}));
  if (!file_) held_.resize(size());
  parallel_for(pieces.size(), [&](std::size_t i, int) {
    checksums_[first + i] = hash_bytes(pieces[i]);
    if (file_) return file_->write_at(offsets_[first + i], pieces[i]);
    std::ranges::copy(pieces[i], held_.data() + offsets_[first + i]);
  });
}

void Spool::read(std::size_t index, const File& from, Count offset, std::string& bytes) const {
  bytes.resize(offsets_[index + 1] - offsets_[index]);
  if (from.read_at(offset + offsets_[index], bytes) != bytes.size() ||
      hash_bytes(bytes) != checksums_[index]) {
    from.fail_read_back();
  }
}

std::string Spool::piece(std::size_t index) const {
  if (!file_) return held_.substr(offsets_[index], offsets_[index + 1] - offsets_[index]);
  std::string bytes;
  read(index, *file_, 0, bytes);
  return bytes;
}

void Spool::copy_to(const File& target, Count offset) const {
  if (!file_) return target.write_at(offset, held_);
  PerThread<std::string> rooms;
  parallel_chunks(size(), chunk_bytes, [&](Range chunk, int thread) {
    std::string& bytes = rooms[thread];
    bytes.resize(chunk.size());
    file_->read_at(chunk.begin, bytes);
    target.write_at(offset + chunk.begin, bytes);
  });
}

void Spool::check_copy(const File& target, Count offset) const {
  PerThread<std::string> rooms;
  parallel_for(pieces(),
               [&](std::size_t i, int thread) { read(i, target, offset, rooms[thread]); });
}

// Rank 0's bytes come first, so its spool can be the output itself.
JoinedFile::JoinedFile(const Communicator& comm, const Destination& destination)
    : comm_(comm), path_(destination.path), spool_([this] {
        return output_ && comm_.is_root() ? File(output_->temporary(), O_WRONLY, path_) : scratch();
      }) {
  if (is_stream(comm, path_)) return;
  check_destination(comm, destination);
  lock_.emplace(comm, path_);
  output_.emplace(comm, destination);
}

File JoinedFile::scratch() const {
  if (output_) return File::scratch_beside(path_);
  const char* given = std::getenv("TMPDIR");
  const Path folder = given != nullptr && *given != '\0' ? given : "/tmp";
  return File::scratch_beside(folder / "rankfold", "a temporary file in " + folder.string());
}

void JoinedFile::publish() {
  if (!output_) return stream();
  const File& file = output_->file();
  const Partition bytes = comm_.partition_of(spool_.size());
  const Count offset = bytes.range(comm_.rank()).begin;
  const bool is_in_place = comm_.is_root() && spool_.file();
  // Rank 0's bytes are on the disk and the file has its length before any other rank writes.
  comm_.on_root([&] {
    file.resize(bytes.total());
    if (is_in_place) file.sync();
  });
  comm_.agree([&] {
    if (is_in_place) return;
    spool_.copy_to(file, offset);
    file.sync();
  });
  comm_.agree([&] { spool_.check_copy(file, offset); });
  output_->publish();
}

void JoinedFile::stream() const {
  const BrokenPipeGuard guard;
  std::optional<File> device;
  comm_.on_root([&] {
    if (!is_standard_output(path_)) device.emplace(path_, O_WRONLY | O_APPEND);
  });
  std::size_t done = 0;
  const auto next = [&] {
    std::string piece;
    while (piece.empty() && done < spool_.pieces()) piece = spool_.piece(done++);
    return piece;
  };
  comm_.guarded([&] {
    comm_.funnel(next, [&](std::string_view piece) {
      device ? device->append(piece) : write_standard_output(piece);
    });
  });
}

}  // namespace rankfold
