#include "platform/files.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <random>
#include <thread>

#include "core/error.hpp"
#include "core/units.hpp"

namespace rankfold {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view temporary_mark = ".partial-";

[[noreturn]] void fail_with_errno(std::string_view action, const std::string& name) {
  fail("{}: cannot {}: {}", name, action, std::strerror(errno));
}

/// The file that writing to `path` should replace: a link's target, not the link.
Path resolved(const Path& path) {
  std::error_code error;
  const Path target = fs::weakly_canonical(fs::absolute(path), error);
  return error ? fs::absolute(path) : target;
}

/// A hidden neighbour of `path`, which readers of the folder skip.
Path hidden_beside(const Path& path, std::string_view suffix) {
  const Path target = resolved(path);
  return target.parent_path() / fmt::format(".{}{}", target.filename().string(), suffix);
}

Path create_temporary(const Path& path) {
  std::random_device entropy;
  Path temporary = hidden_beside(path, fmt::format("{}{:08x}", temporary_mark, entropy()));
  const File file(temporary, O_WRONLY | O_CREAT | O_EXCL, path);
  // A private file stays private when it is replaced.
  if (struct stat old{}; stat(path.c_str(), &old) == 0) {
    fchmod(file.descriptor(), (old.st_mode & ACCESSPERMS) | S_IRUSR | S_IWUSR);
  }
  return temporary;
}

[[noreturn]] void refuse_existing(const Path& path) {
  refuse("{} already exists; add --overwrite to replace it", path.string());
}

bool is_still_at(const File& file, const Path& path) {
  struct stat opened{};
  struct stat named{};
  return fstat(file.descriptor(), &opened) == 0 && stat(path.c_str(), &named) == 0 &&
         opened.st_ino == named.st_ino;
}

}  // namespace

File::File(const Path& path, int flags, const Path& name)
    : descriptor_(open(path.c_str(), flags | O_CLOEXEC, 0666)), name_(name.empty() ? path : name) {
  if (descriptor_ < 0) fail_with_errno((flags & O_ACCMODE) == O_RDONLY ? "read" : "write", name_);
}

File::File(File&& that) noexcept
    : descriptor_(std::exchange(that.descriptor_, -1)), name_(std::move(that.name_)) {}

File& File::operator=(File&& that) noexcept {
  std::swap(descriptor_, that.descriptor_);
  std::swap(name_, that.name_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

std::size_t File::read_at(Count offset, std::span<char> bytes) const {
  std::size_t done = 0;
  while (done < bytes.size()) {
    const ssize_t count = TEMP_FAILURE_RETRY(
        pread(descriptor_, &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done)));
    if (count < 0) fail_with_errno("read", name_);
    if (count == 0) break;
    done += count;
  }
  return done;
}

void File::write_at(Count offset, std::string_view bytes) const {
  if (lseek(descriptor_, static_cast<off_t>(offset), SEEK_SET) < 0) fail_with_errno("write", name_);
  append(bytes);
}

void File::append(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(descriptor_, bytes.data(), bytes.size()));
    if (count < 0) fail_with_errno("write", name_);
    bytes.remove_prefix(count);
  }
}

void File::reserve(Range bytes) const {
  const auto status = TEMP_FAILURE_RETRY(
      fallocate(descriptor_, 0, static_cast<off_t>(bytes.begin), static_cast<off_t>(bytes.size())));
  if (status != 0 && errno != EOPNOTSUPP) fail_with_errno("write", name_);
}

void File::sync() const {
  if (fsync(descriptor_) != 0 && errno != EINVAL) fail_with_errno("write", name_);
}

void check_destination(const Communicator& comm, const Destination& destination) {
  comm.on_root([&] {
    const Path& path = destination.path;
    std::error_code ignored;
    if (!path.has_filename() || fs::is_directory(path, ignored)) {
      refuse("\"{}\" is not a file name; name a file to write", path.string());
    }
    if (fs::is_other(path, ignored)) refuse("{} is not a regular file", path.string());
    for (const Path& input : destination.inputs) {
      if (fs::equivalent(path, input, ignored)) {
        refuse("{} is also an input; choose another output", path.string());
      }
    }
    if (fs::exists(path, ignored) && !destination.overwrite) refuse_existing(path);
    try {
      fs::remove(create_temporary(path), ignored);
    } catch (const Error& error) {
      refuse("{}", error.what());
    }
  });
}

void make_folder(const Communicator& comm, const Path& folder) {
  comm.on_root([&] {
    std::error_code error;
    fs::create_directories(folder, error);
    if (!error) return;
    throw Error(error == std::errc::no_space_on_device ? ExitCode::failure : ExitCode::bad_input,
                fmt::format("{}: cannot create the folder: {}", folder.string(), error.message()));
  });
}

AtomicFile::AtomicFile(const Communicator& comm, Destination destination)
    : comm_(comm),
      destination_(std::move(destination)),
      temporary_(comm.from_root([&] { return create_temporary(destination_.path).string(); })) {}

AtomicFile::~AtomicFile() {
  if (comm_.is_root()) unlink(temporary_.c_str());
}

void AtomicFile::publish() {
  comm_.on_root([&] {
    const Path target = resolved(name());
    // A hard link fails if another job has taken the name since it was checked.
    if (destination_.overwrite || link(temporary_.c_str(), target.c_str()) != 0) {
      if (!destination_.overwrite && access(target.c_str(), F_OK) == 0) refuse_existing(name());
      if (rename(temporary_.c_str(), target.c_str()) != 0) fail_with_errno("write", name());
    }
    unlink(temporary_.c_str());
    File(target.parent_path(), O_RDONLY | O_DIRECTORY).sync();
  });
}

std::string AtomicFile::intended_name(const Path& temporary) {
  const std::string name = temporary.filename();
  const std::size_t mark = name.rfind(temporary_mark);
  if (!name.starts_with('.') || mark == std::string::npos || mark == 0) return {};
  return name.substr(1, mark - 1);
}

JobLock::JobLock(const Communicator& comm, const Path& guarded)
    : path_(hidden_beside(guarded, ".lock")) {
  comm.on_root([&] {
    // The ranks of a job that was just killed may take a moment to go.
    constexpr double patience = 3;
    for (const Stopwatch waited; held_.empty();) {
      File file(path_, O_RDWR | O_CREAT, guarded);
      if (flock(file.descriptor(), LOCK_EX | LOCK_NB) == 0) {
        if (is_still_at(file, path_)) held_.push_back(std::move(file));
      } else if (errno != EWOULDBLOCK) {
        unlink(path_.c_str());
        return;
      } else if (waited.seconds() > patience) {
        fail("{} is in use by another running job", guarded.string());
      } else {
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
      }
    }
    std::error_code ignored;
    const std::string name = resolved(guarded).filename();
    for (const Path& path : fs::directory_iterator(path_.parent_path(), ignored)) {
      if (AtomicFile::intended_name(path) == name) fs::remove(path, ignored);
    }
  });
}

JobLock::~JobLock() {
  if (!held_.empty()) unlink(path_.c_str());
}

}  // namespace rankfold
