#include "platform/job_lock.hpp"

#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cerrno>
#include <condition_variable>
#include <fstream>

#include "core/error.hpp"
#include "core/units.hpp"
#include "platform/file_stamp.hpp"
#include "platform/paths.hpp"

namespace rankfold {
namespace {

/// What is known of the job that took a lock last.
enum class Holder {
  running,
  dead,
  unknown,    ///< There are no locks, and it left no name.
  elsewhere,  ///< On another node, where only its heartbeat tells.
};

std::string first_line_of(const Path& path) {
  std::string line;
  std::getline(std::ifstream(path), line);
  return line;
}

/// Nodes may share a name, and a container has process numbers of its own.
std::string this_node() {
  utsname system{};
  uname(&system);
  return fmt::format("{}/{}", system.nodename, first_line_of("/proc/sys/kernel/random/boot_id"));
}

/// A name that no later process with the same number has. Empty if the process has ended.
std::string name_of_process(const std::string& number) {
  const std::string line = first_line_of("/proc/" + number + "/stat");
  const std::vector<std::string> fields = absl::StrSplit(line.substr(line.rfind(')') + 1), ' ');
  constexpr std::size_t state = 1;
  constexpr std::size_t start_time = 20;
  if (fields.size() <= start_time || fields[state] == "Z") return {};
  return fmt::format("{} {} {}", this_node(), number, fields[start_time]);
}

/// Takes the kernel's lock, if it is free.
Holder try_to_lock(const File& file, const Path& path) {
  const bool is_locked = flock(file.descriptor(), LOCK_EX | LOCK_NB) == 0;
  if (!is_locked && errno == EWOULDBLOCK) return Holder::running;
  // The last holder removes the file, and then a lock on it guards nothing.
  if (struct stat named{};
      stat(path.c_str(), &named) != 0 || named.st_ino != FileStamp::of(file).inode) {
    return Holder::running;
  }
  const std::string name = first_line_of(path);
  const std::vector<std::string> words = absl::StrSplit(name, ' ');
  if (words.size() != 3) return is_locked ? Holder::dead : Holder::unknown;
  if (words[0] != this_node()) return Holder::elsewhere;
  return name_of_process(words[1]) == name ? Holder::running : Holder::dead;
}

/// Closing a file shows its bytes to other nodes.
void sign(const Path& lock) {
  std::ofstream(lock) << name_of_process(std::to_string(getpid())) << '\n';
}

void beat(const std::stop_token& stop, int descriptor) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any never;
  while (!never.wait_for(lock, stop, std::chrono::milliseconds(500),
                         [&] { return stop.stop_requested(); })) {
    futimens(descriptor, nullptr);
  }
}

std::vector<Path> temporaries_of(const Path& target) {
  std::vector<Path> found;
  std::error_code ignored;
  for (std::filesystem::directory_iterator next(target.parent_path(), ignored), end; next != end;
       next.increment(ignored)) {
    if (AtomicFile::intended_name(*next) == target.filename().string()) found.push_back(*next);
  }
  return found;
}

/// A silent job may only be suspended, and then age alone tells.
void remove_temporary(const Path& path, bool is_job_dead) {
  const auto long_ago = std::filesystem::file_time_type::clock::now() - std::chrono::days(1);
  std::error_code error;
  if (is_job_dead || (std::filesystem::last_write_time(path, error) < long_ago && !error))
    unlink(path.c_str());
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
    std::optional<std::int64_t> first_beat;
    for (const Stopwatch waited; !held_;) {
      const bool is_last_try = waited.seconds() > patience;
      File file(path_, O_RDWR | O_CREAT, shown);
      Holder holder = try_to_lock(file, path_);
      if (holder == Holder::elsewhere) {
        const std::int64_t last_beat = FileStamp::of(file).written;
        if (!first_beat) first_beat = last_beat;
        holder = is_last_try && last_beat == first_beat ? Holder::unknown : Holder::running;
      }
      if (holder == Holder::running) {
        if (is_last_try) fail("{} is in use by another running job", shown.string());
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
        continue;
      }
      is_earlier_job_dead_ = holder == Holder::dead;
      heartbeat_ = std::jthread(beat, held_.emplace(std::move(file)).descriptor());
    }
    for (const Path& temporary : temporaries_of(target)) clear(temporary);
    sign(path_);
  });
}

JobLock::~JobLock() {
  if (held_) unlink(path_.c_str());
}

void JobLock::clear(const Path& temporary) const {
  remove_temporary(temporary, is_earlier_job_dead_);
}

void JobLock::clear_after_dead_jobs(const Path& guarded) {
  const Path target = paths::resolved(guarded);
  const Path lock = lock_of(target);
  if (access(lock.c_str(), F_OK) != 0 && temporaries_of(target).empty()) return;
  const File file(lock, O_RDWR | O_CREAT, guarded);
  const Holder holder = try_to_lock(file, lock);
  if (holder == Holder::running) return;
  for (const Path& temporary : temporaries_of(target))
    remove_temporary(temporary, holder == Holder::dead);
  remove_temporary(lock, holder != Holder::elsewhere);
}

}  // namespace rankfold
