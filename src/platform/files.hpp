#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "comm/communicator.hpp"
#include "platform/readers.hpp"

namespace rankfold {

using Path = std::filesystem::path;

/// An open file. A call that fails throws an Error with the file's name and the system's reason.
class File {
 public:
  /// `flags` and `mode` are those of open(2). Messages call the file `name`, or else its path.
  File(const Path& path, int flags, const Path& name = {}, mode_t mode = 0666);
  File(File&& that) noexcept;
  File& operator=(File&& that) noexcept;
  ~File();

  /// A sparse file that is on no disk. Messages call it `name`.
  static File in_memory(const Path& name);

  /// A path that leads to this very file, even if it has no name.
  [[nodiscard]] Path alias() const;

  /// A private file without a name in the folder of `path`, which leaves nothing behind.
  static File scratch_beside(const Path& path, const Path& name = {});

  /// Reads as much of `bytes` as the file has from `offset` on, and returns how much that was.
  std::size_t read_at(Count offset, std::span<char> bytes) const;
  void write_at(Count offset, std::string_view bytes) const;
  void append(std::string_view bytes) const;

  /// Extends the file by a range of bytes, and claims their disk space where the file system can.
  void reserve(Range bytes) const;
  void resize(Count size) const;

  /// Puts what was written on the disk. On NFS, later reads then come from the server.
  void sync() const;

  /// Throws the Error for a file that does not hold what was written to it.
  [[noreturn]] void fail_read_back() const;

  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  File() = default;

  int descriptor_ = -1;
  std::string name_;
};

/// Where a result goes.
struct Destination {
  Path path;
  bool overwrite = false;
  std::vector<Path> inputs{};  ///< What the command reads, which it must never replace.
  Readers readers{};           ///< Only rank 0 knows them.
  Path held_at{};              ///< For a member of a FileSet, where it waits for the others.

  /// The file `name` in this destination, taken as a folder.
  Destination operator/(const Path& name) const {
    return {path / name, overwrite, inputs, readers};
  }
};

/// Refuses a destination that cannot be written, that is an input or data in an input folder, or
/// that exists and may not be overwritten. Clears what killed jobs left of it. Commands call it
/// before they start work. Collective.
void check_destination(const Communicator& comm, const Destination& destination);

/// Creates a folder and its parents, unless it exists. Collective.
void make_folder(const Communicator& comm, const Destination& folder);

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

  /// The temporary file, which each rank opens once, to read it and to write its own bytes.
  /// Nothing is written collectively, because that can report success on a full disk.
  [[nodiscard]] const File& file() const { return *file_; }  // NOLINT(*-optional-access)

  /// Gives the file its name and syncs the folder. Every writer has synced its data. Collective.
  void publish();

  /// The name that a temporary file was meant to get; empty for any other file.
  static std::string intended_name(const Path& temporary);

 private:
  Communicator comm_;
  Destination destination_;
  Path temporary_;
  std::optional<File> file_;
};

}  // namespace rankfold
