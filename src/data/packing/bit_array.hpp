#pragma once

#include <algorithm>
#include <bit>
#include <functional>

#include "core/buffer.hpp"
#include "kernels/packing.hpp"

namespace rankfold {

/// Puts the numbers at some places of an array at the address given. All threads call it.
using NumberSource = std::function<void(Range places, std::uint32_t* out)>;

/// The bits that tell so many things apart, and at least one.
inline unsigned bits_for(Count things) { return std::bit_width(std::max(things, Count{2}) - 1); }

/// A spillable array of whole numbers, each of the same few bits.
class BitArray {
 public:
  BitArray() = default;

  /// Zeros.
  BitArray(Count size, unsigned width)
      : size_(size),
        width_(width),
        bytes_(
            Buffer<std::uint8_t>::spillable(divide_up(size * width, 8) + kernels::packing_slack)) {}

  BitArray(Count size, unsigned width, const NumberSource& source) : BitArray(size, width) {
    write({0, size}, source);
  }

  [[nodiscard]] Count size() const { return size_; }
  [[nodiscard]] unsigned width() const { return width_; }
  [[nodiscard]] kernels::Bits from(Count at) const { return {bytes_.data(), at * width_, width_}; }

  std::uint32_t operator[](Count at) const {
    RANKFOLD_ASSERT(at < size_);
    return from(0)[at];
  }

  void read(Range places, std::uint32_t* out) const {
    kernels::unpack_bits(from(places.begin), {out, places.size()});
  }

  /// Sets some places, on all threads. None after them has been set yet.
  void write(Range places, const NumberSource& source);

  /// With a width of eight, these are the numbers, and threads may set them at once.
  [[nodiscard]] std::uint8_t* bytes() { return bytes_.data(); }

  void shrink(Count size) { size_ = std::min(size_, size); }
  void spill() const { bytes_.spill(); }

 private:
  Count size_ = 0;
  unsigned width_ = 0;
  Buffer<std::uint8_t> bytes_;
};

}  // namespace rankfold
