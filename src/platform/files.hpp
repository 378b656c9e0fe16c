#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "comm/communicator.hpp"

namespace rankfold {

using Path = std::filesystem::path;

/// An open file. A call that fails throws an Error with the file's name and the system's reason.
class File {
 public:
  /// `flags` are those of open(2). Messages call the file `name`, or else its path.
  File(const Path& path, int flags, const Path& name = {});
  File(File&& that) noexcept;
  File& operator=(File&& that) noexcept;
  ~File();

  /// Reads as much of `bytes` as the file has from `offset` on, and returns how much that was.
  std::size_t read_at(Count offset, std::span<char> bytes) const;
  void write_at(Count offset, std::string_view bytes) const;
  void append(std::string_view bytes) const;

  /// Claims disk space for a range of bytes, where the file system can.
  void reserve(Range bytes) const;
  void sync() const;

  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  int descriptor_;
  std::string name_;
};

/// Where a result goes.
struct Destination {
  Path path;
  bool overwrite = false;
  std::vector<Path> inputs{};  ///< What the command reads, which it must never replace.

  /// The file `name` in this destination, taken as a folder.
  Destination operator/(const Path& name) const { return {path / name, overwrite, inputs}; }
};

/// Refuses a destination that cannot be written, that is an input, or that exists and may
/// not be overwritten. Commands call it before they start work. Collective.
void check_destination(const Communicator& comm, const Destination& destination);

/// Creates a folder and its parents, unless it exists. Collective.
void make_folder(const Communicator& comm, const Path& folder);

/// A file that appears under its name complete or not at all. It is written under a hidden name
/// of its own in the same folder, which is removed unless it is published.
class AtomicFile {
 public:
  /// Creates the empty temporary file. Collective.
  AtomicFile(const Communicator& comm, Destination destination);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  [[nodiscard]] const Path& temporary() const { return temporary_; }
  [[nodiscard]] const Path& name() const { return destination_.path; }

  /// Gives the file its name and syncs the folder. Every writer has synced its data. Collective.
  void publish();

  /// The name that a temporary file was meant to get; empty for any other file.
  static std::string intended_name(const Path& temporary);

 private:
  Communicator comm_;
  Destination destination_;
  Path temporary_;
};

/// Keeps other jobs away from a path. The kernel holds the lock for rank 0, so it ends with the
/// job however that dies. Where the file system has no locks, it does nothing.
class JobLock {
 public:
  /// Throws if another job holds the lock. Clears the temporary files that killed jobs left for
  /// `guarded`. Collective.
  JobLock(const Communicator& comm, const Path& guarded);
  JobLock(const JobLock&) = delete;
  JobLock& operator=(const JobLock&) = delete;
  ~JobLock();

 private:
  Path path_;
  std::vector<File> held_;
};

}  // namespace rankfold
