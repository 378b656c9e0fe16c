// Loaded with LD_PRELOAD, it brings about a fault at a chosen call to the file system.
// mpi_tests/cli/faults.py sets these:
//
//   FAULT_CALLS   the calls that count, such as "rename link"
//   FAULT_PATH    they count only on a file whose whole path contains this
//   FAULT_AT      which of them is hit, from 1, in each process; 0 for all
//   FAULT_ACTION  kill-before, kill-after, pause, garble (a write), ignore (a lock), or the errno
//                 to fail with
//   FAULT_TRACE   a file that gets a line for each call that counts, with its process and path
//   FAULT_MAGIC   the kind of file system that fstatfs reports

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

namespace {

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::filesystem::path path_of(int descriptor) {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(descriptor), ignored);
}

std::filesystem::path path_of(const char* path, int folder = AT_FDCWD) {
  return (folder == AT_FDCWD ? std::filesystem::current_path() : path_of(folder)) / path;
}

std::atomic<long> calls_so_far = 0;

/// What is to happen to this call; empty for nothing.
template <class... Where>
std::string action_for(const std::string& call, Where... where) {
  const auto padded = [](const std::string& words) {
    return std::string(" ").append(words) += ' ';
  };
  if (padded(setting("FAULT_CALLS")).find(padded(call)) == std::string::npos) return {};
  const std::filesystem::path path = path_of(where...);
  if (path.string().find(setting("FAULT_PATH")) == std::string::npos) return {};
  std::error_code ignored;
  // Removing what is not there changes nothing.
  if (call == "unlink" && !exists(std::filesystem::symlink_status(path, ignored))) return {};
  if (const std::string trace = setting("FAULT_TRACE"); !trace.empty()) {
    std::ofstream(trace, std::ios::app)
        << call + " " + std::to_string(getpid()) + " " + path.string() + "\n";
  }
  const long at = std::strtol(setting("FAULT_AT").c_str(), nullptr, 10);
  return ++calls_so_far == at || at == 0 ? setting("FAULT_ACTION") : "";
}

template <class Result, class... Arguments>
Result perform(const std::string& action, const char* symbol, Arguments... arguments) {
  if (action == "kill-before") raise(SIGKILL);
  if (action == "pause") raise(SIGSTOP);
  if (const long error = std::strtol(action.c_str(), nullptr, 10); error != 0) {
    errno = static_cast<int>(error);
    return -1;
  }
  const Result result =
      reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_NEXT, symbol))(arguments...);
  if (action == "kill-after") raise(SIGKILL);
  return result;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved.
#pragma GCC visibility push(default)
extern "C" {

int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const auto mode = va_arg(rest, mode_t);
  va_end(rest);
  return perform<int>(action_for("open", path), "open", path, flags, mode);
}

int open64(const char* path, int flags, ...) __attribute__((alias("open")));

int rename(const char* from, const char* to) noexcept {
  return perform<int>(action_for("rename", to), "rename", from, to);
}

int link(const char* from, const char* to) noexcept {
  return perform<int>(action_for("link", to), "link", from, to);
}

int symlink(const char* from, const char* to) noexcept {
  return perform<int>(action_for("symlink", to), "symlink", from, to);
}

int unlink(const char* path) noexcept {
  return perform<int>(action_for("unlink", path), "unlink", path);
}

int remove(const char* path) noexcept {
  return perform<int>(action_for("unlink", path), "remove", path);
}

int rmdir(const char* path) noexcept {
  return perform<int>(action_for("unlink", path), "rmdir", path);
}

int unlinkat(int folder, const char* path, int flags) noexcept {
  return perform<int>(action_for("unlink", path, folder), "unlinkat", folder, path, flags);
}

int fallocate(int file, int mode, off_t offset, off_t length) {
  return perform<int>(action_for("fallocate", file), "fallocate", file, mode, offset, length);
}

int flock(int file, int operation) noexcept {
  const std::string action = action_for("flock", file);
  return action == "ignore" ? 0 : perform<int>(action, "flock", file, operation);
}

int fsync(int file) { return perform<int>(action_for("fsync", file), "fsync", file); }

ssize_t pread(int file, void* bytes, size_t count, off_t offset) {
  return perform<ssize_t>(action_for("read", file), "pread", file, bytes, count, offset);
}

ssize_t pread64(int file, void* bytes, size_t count, off_t offset) {
  return pread(file, bytes, count, offset);
}

ssize_t pwrite(int file, const void* bytes, size_t count, off_t offset) {
  const bool is_synchronous = (fcntl(file, F_GETFL) & O_DSYNC) != 0;
  const std::string action = action_for(is_synchronous ? "synchronous-write" : "write", file);
  const std::string zeros(action == "garble" ? count : 0, '\0');
  return perform<ssize_t>(action, "pwrite", file, zeros.empty() ? bytes : zeros.data(), count,
                          offset);
}

ssize_t pwrite64(int file, const void* bytes, size_t count, off_t offset) {
  return pwrite(file, bytes, count, offset);
}

ssize_t pwritev(int file, const iovec* pieces, int count, off_t offset) {
  return perform<ssize_t>(action_for("write", file), "pwritev", file, pieces, count, offset);
}

ssize_t writev(int file, const iovec* pieces, int count) {
  return perform<ssize_t>(action_for("write", file), "writev", file, pieces, count);
}

int fstatfs(int file, struct statfs* status) noexcept {
  const int result = perform<int>("", "fstatfs", file, status);
  if (const std::string magic = setting("FAULT_MAGIC"); !magic.empty()) {
    status->f_type = std::strtol(magic.c_str(), nullptr, 0);
  }
  return result;
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
