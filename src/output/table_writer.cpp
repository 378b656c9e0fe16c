#include "output/table_writer.hpp"

#include <absl/strings/escaping.h>
#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <optional>

#include "core/error.hpp"
#include "output/table_format.hpp"
#include "platform/file_stamp.hpp"
#include "platform/job_lock.hpp"

namespace rankfold {
namespace {

constexpr std::size_t chunk_bytes = std::size_t{1} << 20U;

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

Path temporary_folder() {
  const char* folder = std::getenv("TMPDIR");
  return folder != nullptr && *folder != '\0' ? folder : "/tmp";
}

uLong extend_checksum(uLong checksum, std::string_view bytes) {
  if (bytes.empty()) return checksum;  // zlib starts afresh at a null pointer.
  return crc32_z(checksum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

void write_standard_output(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), stdout) != bytes.size() ||
      std::fflush(stdout) != 0) {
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

struct TableWriter::State {
  State(const Communicator& communicator, const Destination& destination,
        std::vector<std::string> columns)
      : comm(communicator), path(destination.path), formatter(path, std::move(columns)) {
    if (!is_stream(comm, path)) {
      check_destination(comm, destination);
      lock.emplace(comm, path);
      output.emplace(comm, destination);
    }
    if (comm.is_root()) formatter.header();
  }

  /// Keeps the first Error of work that may not throw.
  void attempt(const std::function<void()>& work) {
    if (error) return;
    try {
      work();
    } catch (const Error& thrown) {
      error = thrown;
    }
  }

  /// Throws the Error that any rank has kept. Collective.
  void report() const {
    comm.agree([&] {
      if (error) throw Error(*error);
    });
  }

  /// Rank 0's lines come first, so its spool can be the output itself.
  [[nodiscard]] File open_spool() const {
    if (!output)
      return File::scratch_beside(temporary_folder() / "rankfold",
                                  "a temporary file in " + temporary_folder().string());
    if (comm.is_root()) return {output->temporary(), O_WRONLY, path};
    return File::scratch_beside(path);
  }

  void spill_if_full() {
    if (formatter.bytes().size() < chunk_bytes) return;
    attempt([&] {
      if (!spool) spool = open_spool();
      spool->append(formatter.bytes());
      spooled += formatter.bytes().size();
      spooled_checksum = extend_checksum(spooled_checksum, formatter.bytes());
    });
    formatter.clear();
  }

  /// This rank's bytes from `offset` on: a chunk of the spool, or else what is still in memory.
  [[nodiscard]] std::string chunk_at(Count offset) const {
    if (!spool || offset >= spooled) return std::string(formatter.bytes().substr(offset - spooled));
    std::string chunk(std::min<Count>(chunk_bytes, spooled - offset), '\0');
    if (spool->read_at(offset, chunk) != chunk.size()) fail("a temporary file was cut short");
    return chunk;
  }

  void publish(AtomicFile& file) const {
    const Partition bytes = comm.partition_of(spooled + formatter.bytes().size());
    const Range mine = bytes.range(comm.rank());
    // Rank 0's spool is on the disk and the file has its length before any other rank writes.
    comm.on_root([&] {
      const File& target = file.file();
      target.resize(bytes.total());
      if (spool) spool->sync();
    });
    comm.agree([&] {
      if (mine.empty()) return;
      const File& target = file.file();
      for (Count done = comm.is_root() ? spooled : 0; done < mine.size();) {
        const std::string chunk = chunk_at(done);
        target.write_at(mine.begin + done, chunk);
        done += chunk.size();
      }
      target.sync();
    });
    comm.agree([&] { read_back(file.file(), mine, bytes.total()); });
    file.publish();
  }

  /// Throws unless the file, now that all ranks have written, holds this rank's lines at `mine`.
  void read_back(const File& file, Range mine, Count size) const {
    uLong found = 0;
    std::string chunk;
    for (Count at = mine.begin; at < mine.end; at += chunk_bytes) {
      chunk.resize(std::min<Count>(chunk_bytes, mine.end - at));
      chunk.resize(file.read_at(at, chunk));
      found = extend_checksum(found, chunk);
    }
    if (found != extend_checksum(spooled_checksum, formatter.bytes()) ||
        (comm.is_root() && FileStamp::of(file).size != size)) {
      fail("{}: cannot write: the file system gave back other bytes than it was given",
           path.string());
    }
  }

  void stream() {
    const BrokenPipeGuard guard;
    std::optional<File> device;
    comm.on_root([&] {
      if (!is_standard_output(path)) device.emplace(path, O_WRONLY | O_APPEND);
    });
    Count done = 0;
    const auto next = [&] {
      std::string chunk;
      attempt([&] { chunk = chunk_at(done); });
      done += chunk.size();
      return chunk;
    };
    comm.funnel(next, [&](std::string_view chunk) {
      attempt([&] { device ? device->append(chunk) : write_standard_output(chunk); });
    });
    report();
  }

  Communicator comm;
  Path path;
  text::TableFormatter formatter;
  std::optional<JobLock> lock;
  std::optional<AtomicFile> output;  ///< None for a stream.
  std::optional<File> spool;         ///< None until the lines outgrow a chunk.
  Count spooled = 0;
  uLong spooled_checksum = 0;
  std::optional<Error> error;
};

TableWriter::TableWriter(const Communicator& comm, const Destination& destination,
                         std::vector<std::string> columns)
    : state_(std::make_unique<State>(comm, destination, std::move(columns))) {}

TableWriter::~TableWriter() = default;

TableWriter& TableWriter::text(std::string_view text) {
  state_->formatter.text(text);
  state_->spill_if_full();
  return *this;
}

TableWriter& TableWriter::number(float value) {
  state_->formatter.number(value);
  state_->spill_if_full();
  return *this;
}

TableWriter& TableWriter::integer(Count value) {
  state_->formatter.integer(value);
  state_->spill_if_full();
  return *this;
}

void TableWriter::add(const TableBatch& batch) {
  for (std::size_t line = 0, lines = batch.size(); line < lines; ++line) {
    state_->formatter.line(batch, line);
    state_->spill_if_full();
  }
}

Count TableWriter::finish() {
  State& state = *state_;
  state.attempt([&] {
    if (const auto& id = state.formatter.unwritable()) {
      refuse("{}: id \"{}\" is not UTF-8, which JSON requires; write a .tsv file instead",
             state.path.string(), absl::CHexEscape(*id));
    }
  });
  state.report();
  if (state.output) {
    state.publish(*state.output);
  } else {
    state.stream();
  }
  state.spool.reset();
  state.output.reset();
  state.lock.reset();
  return state.comm.sum(state.formatter.guarded());
}

}  // namespace rankfold
