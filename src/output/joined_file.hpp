#pragma once

#include <optional>

#include "platform/job_lock.hpp"

namespace rankfold {

/// Pieces of bytes, each with a checksum. They stay in memory while they are few, and then go to a
/// file. Nothing here is collective.
class Spool {
 public:
  explicit Spool(std::function<File()> open) : open_(std::move(open)) {}

  /// Sums and writes them on all threads.
  void append(std::span<const std::string_view> pieces);

  [[nodiscard]] Count size() const { return offsets_.back(); }
  [[nodiscard]] std::size_t pieces() const { return checksums_.size(); }
  [[nodiscard]] const std::optional<File>& file() const { return file_; }

  /// Throws if it is not what was appended.
  [[nodiscard]] std::string piece(std::size_t index) const;

  // These work on all threads.
  void copy_to(const File& target, Count offset) const;
  void check_copy(const File& target, Count offset) const;

 private:
  void read(std::size_t index, const File& from, Count offset, std::string& bytes) const;

  std::function<File()> open_;
  std::optional<File> file_;
  std::string held_;  ///< Until there is a file.
  std::vector<Count> offsets_{0};
  std::vector<std::uint64_t> checksums_;
};

/// An output that has rank 0's bytes, then rank 1's, and so on. An empty path means standard
/// output. Memory is bounded, and nothing appears until publish().
class JoinedFile {
 public:
  /// Checks a destination that is a file, and locks it. Collective.
  JoinedFile(const Communicator& comm, const Destination& destination);

  /// Not collective.
  void append(std::span<const std::string_view> pieces) { spool_.append(pieces); }

  /// A file without a name, on the output's disk if it has one. Not collective.
  [[nodiscard]] File scratch() const;

  /// Reads a file back before it gives it its name. Collective.
  void publish();

 private:
  void stream() const;

  Communicator comm_;
  Path path_;
  std::optional<JobLock> lock_;
  std::optional<AtomicFile> output_;  ///< None for a stream.
  Spool spool_;
};

}  // namespace rankfold
