#include "platform/files.hpp"

#include <absl/strings/str_replace.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>
#include <random>

#include "comm/striping.hpp"
#include "core/error.hpp"
#include "core/spelling.hpp"
#include "platform/file_kinds.hpp"
#include "platform/job_lock.hpp"
#include "platform/paths.hpp"

namespace rankfold {
namespace {

namespace fs = std::filesystem;
using namespace paths;

constexpr std::string_view temporary_mark = ".partial-";

constexpr mode_t private_mode = S_IRUSR | S_IWUSR;

/// The file systems that need care of their own, as statfs(2) knows them.
constexpr long nfs = 0x6969;
constexpr long lustre = 0x0BD00BD0;

long file_system_of(const File& file) {
  struct statfs status{};
  return fstatfs(file.descriptor(), &status) == 0 ? status.f_type : 0;
}

Path temporary_for(const Path& path) {
  std::random_device entropy;
  Path target = resolved(path);
  // Some MPI libraries cannot open a name that has a colon.
  target.replace_filename(
      absl::StrReplaceAll(target.filename().string(), {{":", "%3A"}, {"%", "%25"}}));
  return hidden_beside(target, fmt::format("{}{:08x}", temporary_mark, entropy()));
}

/// Lustre fixes a file's layout when it is created, and might put it on one storage target however
/// many ranks write it.
bool create_on_lustre(const Path& path, int ranks) {
  constexpr int most_stripes = 16;
  const File folder(path.parent_path(), O_PATH);
  return create_striped(folder.alias() / path.filename(), std::min(ranks, most_stripes));
}

[[noreturn]] void refuse_existing(const Path& path) {
  refuse("{} already exists; add {} to replace it", path.string(), option::overwrite);
}

/// Whether reading `folder` would come upon `file`, under any name.
bool is_read_with(const Path& file, const Path& folder) {
  std::error_code ignored;
  fs::recursive_directory_iterator next(folder, fs::directory_options::follow_directory_symlink,
                                        ignored);
  for (; next != fs::recursive_directory_iterator(); next.increment(ignored)) {
    if (is_hidden(*next)) {
      next.disable_recursion_pending();
    } else if (fs::equivalent(*next, file, ignored)) {
      return true;
    }
  }
  return false;
}

void refuse_input(const Path& path, const Path& input) {
  std::error_code ignored;
  if (fs::equivalent(path, input, ignored)) {
    refuse("{} is also an input; choose another output", path.string());
  }
  // Models and logs may lie among the data, since they are never read as part of it.
  if (is_read_with(path, input) && !is_hdf5_file(path) && !is_training_log(path) &&
      !fs::is_empty(path, ignored)) {
    refuse("{} is also an input, as part of {}; choose another output", path.string(),
           input.string());
  }
}

}  // namespace

File::File(const Path& path, int flags, const Path& name, mode_t mode)
    : descriptor_(open(path.c_str(), flags | O_CLOEXEC, mode)), name_(name.empty() ? path : name) {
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

File File::in_memory(const Path& name) {
  File file;
  file.name_ = name;
  file.descriptor_ = memfd_create("rankfold", MFD_CLOEXEC);
  if (file.descriptor_ < 0) fail_with_errno("write", name);
  return file;
}

Path File::alias() const { return fmt::format("/proc/self/fd/{}", descriptor_); }

File File::scratch_beside(const Path& path, const Path& name) {
  const Path temporary = temporary_for(path);
  File file(temporary, O_RDWR | O_CREAT | O_EXCL, name.empty() ? path : name, private_mode);
  unlink(temporary.c_str());
  return file;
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
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count = TEMP_FAILURE_RETRY(
        pwrite(descriptor_, &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done)));
    if (count < 0) fail_with_errno("write", name_);
    done += count;
  }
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
  if (status == 0) return;
  if (errno != EOPNOTSUPP && errno != ENOSYS) fail_with_errno("write", name_);
  resize(bytes.end);
}

void File::resize(Count size) const {
  if (TEMP_FAILURE_RETRY(ftruncate(descriptor_, static_cast<off_t>(size))) != 0) {
    fail_with_errno("write", name_);
  }
}

void File::sync() const {
  if (fsync(descriptor_) != 0 && errno != EINVAL) fail_with_errno("write", name_);
  if (file_system_of(*this) == nfs) posix_fadvise(descriptor_, 0, 0, POSIX_FADV_DONTNEED);
}

void File::fail_read_back() const {
  fail("{}: cannot write: the file system gave back other bytes than it was given", name_);
}

void check_destination(const Communicator& comm, const Destination& destination) {
  comm.on_root([&] {
    const Path& path = destination.path;
    std::error_code ignored;
    if (!path.has_filename() || fs::is_directory(path, ignored)) {
      refuse("\"{}\" is not a file name; name a file to write", path.string());
    }
    if (fs::is_other(path, ignored)) refuse("{} is not a regular file", path.string());
    if (fs::exists(path, ignored)) {
      for (const Path& input : destination.inputs) refuse_input(path, input);
    }
    try {
      // First, since a job can be killed after its output has appeared.
      JobLock::clear_after_dead_jobs(path);
      if (fs::exists(path, ignored) && !destination.overwrite) refuse_existing(path);
      File::scratch_beside(path);
    } catch (const Error& error) {
      refuse("{}", error.what());
    }
  });
}

void make_folder(const Communicator& comm, const Destination& folder) {
  comm.on_root([&] {
    const Path path = resolved(folder.path);
    std::error_code error;
    if (fs::create_directories(path, error) && !folder.readers.is_anyone())
      folder.readers.grant(path, static_cast<mode_t>(fs::status(path, error).permissions()));
    if (!error) return;
    throw Error(
        error == std::errc::no_space_on_device ? ExitCode::failure : ExitCode::bad_input,
        fmt::format("{}: cannot create the folder: {}", folder.path.string(), error.message()));
  });
}

AtomicFile::AtomicFile(const Communicator& comm, Destination destination)
    : comm_(comm),
      destination_(std::move(destination)),
      temporary_(comm.from_root([&] { return temporary_for(name()).string(); })) {
  int flags = O_RDWR;
  long file_system = 0;
  if (comm.size() > 1) {
    comm.agree(
        [&] { file_system = file_system_of(File(temporary_.parent_path(), O_PATH, name())); });
  }
  // An NFS client widens a write to whole pages, over what other nodes have written there, unless
  // the write is synchronous (nfs_can_extend_write in Linux).
  if (file_system == nfs) flags |= O_DSYNC;
  try {
    comm.on_root([&] {
      // A private file stays private when it is replaced.
      struct stat old{};
      const bool replaces = stat(name().c_str(), &old) == 0;
      Readers readers = destination_.readers;
      if (replaces) readers &= Readers::of(name());
      const bool is_usual = !replaces && readers.is_anyone();
      const bool is_striped = file_system == lustre && create_on_lustre(temporary_, comm.size());
      file_.emplace(temporary_, is_striped ? flags : flags | O_CREAT | O_EXCL, name(),
                    is_usual ? DEFFILEMODE : private_mode);
      if (is_usual) return;
      const mode_t mode = replaces ? old.st_mode & ACCESSPERMS : DEFFILEMODE & ~current_umask();
      readers.grant(temporary_, mode | private_mode);
    });
    comm.agree([&] {
      if (!file_) file_.emplace(temporary_, flags, name());
    });
  } catch (...) {
    if (file_ && comm.is_root()) unlink(temporary_.c_str());
    throw;
  }
}

AtomicFile::~AtomicFile() {
  if (comm_.is_root()) unlink(temporary_.c_str());
}

void AtomicFile::publish() {
  file_.reset();
  comm_.on_root([&] {
    const Path target = destination_.held_at.empty() ? resolved(name()) : destination_.held_at;
    // A hard link fails if another job has taken the name since it was checked.
    if (destination_.overwrite || link(temporary_.c_str(), target.c_str()) != 0) {
      if (!destination_.overwrite && access(target.c_str(), F_OK) == 0) refuse_existing(name());
      if (rename(temporary_.c_str(), target.c_str()) != 0) fail_with_errno("write", name());
    }
    unlink(temporary_.c_str());
    sync_folder(target.parent_path());
  });
}

std::string AtomicFile::intended_name(const Path& temporary) {
  const std::string name = temporary.filename();
  const std::size_t mark = name.rfind(temporary_mark);
  if (!name.starts_with('.') || mark == std::string::npos || mark == 0) return {};
  // MPI libraries name files of their own after it, as in NAME.partial-0123abcd.data.0.
  const std::string rest = name.substr(mark + temporary_mark.size()) + '.';
  if (rest.find_first_not_of("0123456789abcdef") != 8) return {};
  return absl::StrReplaceAll(name.substr(1, mark - 1), {{"%3A", ":"}, {"%25", "%"}});
}

}  // namespace rankfold
