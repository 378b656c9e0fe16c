#pragma once

#include <array>
#include <cstdint>

namespace rankfold {

/// A sum of doubles whose value does not depend on the order or grouping of its terms.
///
/// It is one wide fixed-point integer, from 2^-192 to 2^320: enough for the square of any float.
/// Bits below that range are dropped term by term. A term above it, or one that is not finite,
/// makes the sum NaN.
class ExactSum {
 public:
  ExactSum& operator+=(double term);
  ExactSum& operator+=(const ExactSum& that);

  [[nodiscard]] double value() const;

  /// Moves the carries up. After it, sums may be added word by word as 64-bit integers.
  void carry();

 private:
  static constexpr int limb_bits = 32;
  static constexpr int limb_count = 18;
  static constexpr int lowest_exponent = -192;

  std::array<std::int64_t, limb_count> limbs_{};
  std::int64_t terms_since_carry_ = 0;
  std::int64_t invalid_terms_ = 0;
};

}  // namespace rankfold
