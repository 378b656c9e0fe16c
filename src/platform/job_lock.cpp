#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <thread>

#include "core/error.hpp"
#include "core/units.hpp"
#include "platform/files.hpp"
#include "platform/paths.hpp"

namespace rankfold {
namespace {

namespace fs = std::filesystem;

enum class Attempt { locked, busy, no_locks };

Attempt try_to_lock(const File& file, const Path& path) {
  if (flock(file.descriptor(), LOCK_EX | LOCK_NB) != 0) {
    return errno == EWOULDBLOCK ? Attempt::busy : Attempt::no_locks;
  }
  // The last holder removes the file, and then a lock on it guards nothing.
  struct stat opened{};
  struct stat named{};
  const bool is_still_there = fstat(file.descriptor(), &opened) == 0 &&
                              stat(path.c_str(), &named) == 0 && opened.st_ino == named.st_ino;
  return is_still_there ? Attempt::locked : Attempt::busy;
}

std::vector<Path> temporaries_of(const Path& target) {
  std::vector<Path> found;
  std::error_code ignored;
  for (fs::directory_iterator next(target.parent_path(), ignored); next != fs::directory_iterator();
       next.increment(ignored)) {
    if (AtomicFile::intended_name(*next) == target.filename().string()) found.push_back(*next);
  }
  return found;
}

/// Without locks, only age tells a dead job's file from a running one's.
void remove_temporaries(const Path& target, Attempt attempt) {
  const auto long_ago = fs::file_time_type::clock::now() - std::chrono::days(1);
  for (const Path& path : temporaries_of(target)) {
    std::error_code error;
    if (attempt == Attempt::locked || (fs::last_write_time(path, error) < long_ago && !error)) {
      unlink(path.c_str());
    }
  }
}

Path lock_of(const Path& target) { return paths::hidden_beside(target, ".lock"); }

}  // namespace

JobLock::JobLock(const Communicator& comm, const Path& guarded, const Path& name) {
  comm.on_root([&] {
    const Path& shown = name.empty() ? guarded : name;
    const Path target = paths::resolved(guarded);
    path_ = lock_of(target);
    // The ranks of a job that was just killed may take a moment to go.
    constexpr double patience = 3;
    for (const Stopwatch waited; waited.seconds() < patience;) {
      File file(path_, O_RDWR | O_CREAT, shown);
      const Attempt attempt = try_to_lock(file, path_);
      if (attempt != Attempt::busy) {
        held_.push_back(std::move(file));
        remove_temporaries(target, attempt);
        return;
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
    fail("{} is in use by another running job", shown.string());
  });
}

JobLock::~JobLock() {
  if (!held_.empty()) unlink(path_.c_str());
}

void JobLock::clear_after_dead_jobs(const Path& guarded) {
  const Path target = paths::resolved(guarded);
  const Path lock = lock_of(target);
  if (access(lock.c_str(), F_OK) != 0 && temporaries_of(target).empty()) return;
  const File file(lock, O_RDWR | O_CREAT, guarded);
  const Attempt attempt = try_to_lock(file, lock);
  if (attempt == Attempt::busy) return;
  remove_temporaries(target, attempt);
  unlink(lock.c_str());
}

}  // namespace rankfold
