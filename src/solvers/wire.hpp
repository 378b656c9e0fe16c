#pragma once

#include <cstring>
#include <span>
#include <vector>

#include "core/types.hpp"
#include "kernels/lane_sum.hpp"

namespace rankfold {

/// Carries a solver's members to or from bytes. A solver lists them once, and the wire decides
/// whether they are written, read, or increased by what is read.
class Wire {
 public:
  using Bytes = std::vector<char>;

  /// `position` is that of the next rating in its row, which says how lane sums are turned.
  static Wire writing(Bytes& bytes, Count position = 0) {
    return {Mode::write, &bytes, nullptr, position};
  }
  /// These two move `next` past what they read.
  static Wire reading(const char*& next, Count position = 0) {
    return {Mode::read, nullptr, &next, position};
  }
  static Wire adding(const char*& next) { return {Mode::add, nullptr, &next, 0}; }

  /// Anything that can be copied as bytes. It has no place among sums.
  template <class T>
  void value(T& value) const {
    static_assert(std::is_trivially_copyable_v<T>);
    copy(&value, sizeof value);
  }

  void numbers(float* values, std::size_t count) const;
  void numbers(double* values, std::size_t count) const;
  void lanes(kernels::LaneSum& sum) const;

  /// What lanes() takes on the wire.
  static double lane_bytes() { return static_cast<double>(kernels::lane_count() * sizeof(float)); }

 private:
  enum class Mode { write, read, add };

  Wire(Mode mode, Bytes* bytes, const char** next, Count position)
      : mode_(mode), bytes_(bytes), next_(next), position_(position) {}

  void copy(void* data, std::size_t size) const;

  template <class Number>
  void carry(Number* values, std::size_t count) const;

  Mode mode_;
  Bytes* bytes_;
  const char** next_;
  Count position_;
};

/// What a pass takes on the wire besides its probe and sums: the row's position, and which pass it
/// is.
inline constexpr double pass_overhead_bytes = sizeof(RowNumber) + 1;

}  // namespace rankfold
