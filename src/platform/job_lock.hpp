#pragma once

#include <optional>
#include <thread>

#include "platform/files.hpp"

namespace rankfold {

/// Keeps other jobs away from a path, and ends with the job however that dies.
///
/// Rank 0 holds the kernel's lock on a hidden file. But some file systems have no locks, and on
/// others they hold only within a node. So the file also names its holder, who touches it twice a
/// second. A job that finds another node's name there watches the file before it takes over.
class JobLock {
 public:
  /// Throws if another job holds the lock. Clears the temporary files that killed jobs left for
  /// `guarded`. Messages call that `name`, or else its path. Collective.
  JobLock(const Communicator& comm, const Path& guarded, const Path& name = {});
  JobLock(const JobLock&) = delete;
  JobLock& operator=(const JobLock&) = delete;
  ~JobLock();

  /// Removes an earlier holder's temporary file, unless that job may yet go on. For rank 0.
  void clear(const Path& temporary) const;

  /// Clears the lock and the temporary files of `guarded`, unless a job may hold it. Not
  /// collective.
  static void clear_after_dead_jobs(const Path& guarded);

 private:
  Path path_;
  bool is_earlier_job_dead_ = false;
  std::optional<File> held_;
  std::jthread heartbeat_;
};

}  // namespace rankfold
