#pragma once

// Rankfold's HDF5 files: plain arrays, each with a checksum that does not depend on how the ranks
// cut it, and attributes on the root. docs/formats.md describes them.

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "comm/communicator.hpp"
#include "core/error.hpp"
#include "platform/file_kinds.hpp"
#include "platform/files.hpp"

namespace rankfold {

/// The version that this build writes, and the newest that it reads.
inline constexpr Count format_version = 3;

/// A parallel HDF5 calls MPI when it starts, so this has to come first on a thread that may do
/// that.
void start_hdf5();

/// Hdf5Reader::kind() without the checksums; empty if that is not to be had. Not collective.
std::string peek_kind(const Path& path);

enum class Element { u8, u32, u64, f32, f64 };

template <class T>
constexpr Element element_of() {
  if constexpr (std::is_floating_point_v<T>) return sizeof(T) == 4 ? Element::f32 : Element::f64;
  return sizeof(T) == 1 ? Element::u8 : sizeof(T) == 4 ? Element::u32 : Element::u64;
}

struct ArrayShape {
  Element element;
  Count rows;
  Count columns = 0;  ///< Zero for a one-dimensional array.

  [[nodiscard]] std::size_t row_bytes() const;
};

/// A file whose bytes were read without a fault of the system, held still meanwhile, and are wrong.
/// Any other Error from a reader proves nothing about the file. Communicator::agree() passes it on
/// as a plain Error, so catch it outside.
class Damaged : public Error {
 public:
  explicit Damaged(const std::string& message) : Error(ExitCode::bad_input, message) {}
};

/// When a file's checksums are checked.
enum class Verify {
  now,
  on_reading,  ///< Only those of the blocks that are read, if the file has them; otherwise now.
};

/// A file that is open for reading on every rank, and returns only bytes whose checksums are right.
/// A read fails if the file has been written to since it was opened. Threads may share it.
class Hdf5Reader {
 public:
  /// Messages call the file `name`, or else its path. Collective.
  Hdf5Reader(const Communicator& comm, const Path& path, const Path& name = {},
             Verify when = Verify::now);

  /// Reads the whole file once, each rank a share, and throws Damaged on all ranks if it is.
  /// Collective.
  void verify(const Communicator& comm) const;

  [[nodiscard]] const Path& name() const;

  /// What the file holds: "model", "ratings", "checkpoint" and so on.
  [[nodiscard]] const std::string& kind() const;

  /// Refuses a file of another kind.
  void expect(std::string_view wanted) const;

  /// A checksum of all arrays.
  [[nodiscard]] std::uint64_t fingerprint() const;

  // None of the following is collective.

  /// The names of the arrays, such as "users/counts".
  [[nodiscard]] std::vector<std::string> arrays() const;
  [[nodiscard]] bool has(const std::string& array) const;
  [[nodiscard]] ArrayShape shape(const std::string& array) const;

  void read(const std::string& array, Element element, Range rows, void* out) const;

  template <class T>
  void read(const std::string& array, Range rows, T* out) const {
    read(array, element_of<T>(), rows, out);
  }

  /// A whole one-dimensional array.
  template <class T>
  [[nodiscard]] std::vector<T> values(const std::string& array) const {
    std::vector<T> all(shape(array).rows);
    read(array, {0, all.size()}, all.data());
    return all;
  }

  [[nodiscard]] std::string record(const std::string& array) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// Writes a file in parallel: rank 0 lays it out, and each rank writes its own rows. Nothing
/// appears under its name until publish() has read it all back. Every member is collective, and a
/// failure on any rank is thrown on all.
class Hdf5Writer {
 public:
  using Value = std::variant<Count, double, std::string>;

  /// Puts some rows, tightly packed, at the address given. It gets ascending pieces, on the calling
  /// thread.
  using Fill = std::function<void(Range rows, void* out)>;

  Hdf5Writer(const Communicator& comm, const Destination& destination, const std::string& kind);
  ~Hdf5Writer();

  void attribute(const std::string& name, const Value& value);

  /// Writes an array of which this rank holds the rows `mine`, a bounded piece at a time.
  void array(const std::string& name, ArrayShape shape, Range mine, const Fill& fill);

  /// Writes the one-dimensional array that the ranks' values form in rank order.
  template <class T>
  void joined(const std::string& name, std::span<const T> mine) {
    const Partition parts = comm_.partition_of(mine.size());
    const Range own = parts.range(comm_.rank());
    write(name, {element_of<T>(), parts.total()}, own,
          [&](Range rows) { return &mine[rows.begin - own.begin]; });
  }

  /// Writes a small array that every rank knows.
  template <class T>
  void values(const std::string& name, std::span<const T> all) {
    joined(name, all.first(comm_.is_root() ? all.size() : 0));
  }

  void record(const std::string& name, const std::string& bytes) { values<char>(name, bytes); }

  /// Copies an array from another file.
  void copy(const Hdf5Reader& source, const std::string& name);

  /// Closes, syncs, verifies and names the file. Returns its fingerprint.
  std::uint64_t publish();

 private:
  /// Says where some rows are, tightly packed, until the next call.
  using Source = std::function<const void*(Range rows)>;

  void write(const std::string& name, ArrayShape shape, Range mine, const Source& source);

  struct State;
  Communicator comm_;
  std::unique_ptr<State> state_;
};

}  // namespace rankfold
