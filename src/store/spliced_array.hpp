#pragma once

#include "store/hdf5.hpp"

namespace rankfold {

/// A large array with a few runs of its rows replaced. It holds only the replacements.
class SplicedArray {
 public:
  /// `read` gets the rows of the original.
  SplicedArray(ArrayShape shape, Hdf5Writer::Fill read) : shape_(shape), read_(std::move(read)) {}
  SplicedArray(const Hdf5Reader& file, const std::string& array);

  /// Puts `rows` rows in place of the original's `old`, which may be empty. Calls come in the order
  /// of the rows.
  void replace(Range old, const void* values, Count rows);

  [[nodiscard]] Count rows() const { return shape_.rows; }
  void read(Range rows, void* out) const;

  /// Collective.
  void write(Hdf5Writer& file, const Communicator& comm, const std::string& array) const;

 private:
  struct Patch {
    Range now;
    Count old_end;  ///< Where the original goes on after it.
    std::vector<char> bytes;
  };

  ArrayShape shape_;
  Hdf5Writer::Fill read_;
  std::vector<Patch> patches_{{{0, 0}, 0, {}}};
};

}  // namespace rankfold
