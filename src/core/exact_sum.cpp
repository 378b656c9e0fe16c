#include "core/exact_sum.hpp"

#include <bit>
#include <cmath>
#include <limits>

namespace rankfold {
namespace {

constexpr std::uint64_t limb_mask = 0xFFFFFFFF;

}  // namespace

ExactSum& ExactSum::operator+=(double term) {
  // |term| = mantissa · 2^(exponent field − 1075), and `shift` places that among the limbs.
  const auto bits = std::bit_cast<std::uint64_t>(term);
  std::uint64_t mantissa = (bits & ((1ULL << 52U) - 1)) | (1ULL << 52U);
  int shift = static_cast<int>((bits >> 52U) & 0x7FFU) - 1075 - lowest_exponent;
  if (shift <= -53) return *this;
  if (shift + 53 > (limb_count - 2) * limb_bits) {
    ++invalid_terms_;
    return *this;
  }
  if (shift < 0) {
    mantissa >>= -shift;
    shift = 0;
  }
  const int limb = shift / limb_bits;
  const int offset = shift % limb_bits;
  const std::uint64_t upper = mantissa >> (limb_bits - offset);
  const std::int64_t sign = term < 0 ? -1 : 1;
  limbs_[limb] += sign * static_cast<std::int64_t>((mantissa << offset) & limb_mask);
  limbs_[limb + 1] += sign * static_cast<std::int64_t>(upper & limb_mask);
  limbs_[limb + 2] += sign * static_cast<std::int64_t>(upper >> limb_bits);
  if (++terms_since_carry_ == 1 << 29) carry();
  return *this;
}

ExactSum& ExactSum::operator+=(const ExactSum& that) {
  for (int i = 0; i < limb_count; ++i) limbs_[i] += that.limbs_[i];
  invalid_terms_ += that.invalid_terms_;
  carry();
  return *this;
}

void ExactSum::carry() {
  for (int i = 0; i + 1 < limb_count; ++i) {
    limbs_[i + 1] += limbs_[i] >> limb_bits;
    limbs_[i] &= limb_mask;
  }
  terms_since_carry_ = 0;
}

double ExactSum::value() const {
  if (invalid_terms_ != 0) return std::numeric_limits<double>::quiet_NaN();
  ExactSum sum = *this;
  sum.carry();
  // From the top down, so that the leading ones of a negative sum cancel exactly.
  double total = 0;
  for (int i = limb_count - 1; i >= 0; --i) {
    total = total * 0x1p32 + static_cast<double>(sum.limbs_[i]);
  }
  return std::ldexp(total, lowest_exponent);
}

}  // namespace rankfold
