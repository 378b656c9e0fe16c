#pragma once

#include "core/buffer.hpp"
#include "data/factors.hpp"

namespace rankfold {

/// A number for each coordinate of a row: its padded vector, and straight after that its bias,
/// which is padded too.
class Point {
 public:
  explicit Point(std::size_t k) : values_(kernels::padded(k) + 16) {}

  /// From k numbers and then the bias.
  explicit Point(std::span<const double> numbers) : Point(numbers.size() - 1) {
    std::ranges::copy(numbers.first(numbers.size() - 1), vector());
    bias() = static_cast<float>(numbers.back());
  }

  [[nodiscard]] std::size_t size() const { return values_.size() - 15; }
  [[nodiscard]] float* vector() { return values_.data(); }
  [[nodiscard]] const float* vector() const { return values_.data(); }
  [[nodiscard]] float& bias() { return values_[size() - 1]; }
  [[nodiscard]] float bias() const { return values_[size() - 1]; }

  [[nodiscard]] RowView view() const { return {vector(), vector() + size() - 1}; }

  void assign(const float* row_vector, float row_bias) {
    *std::copy_n(row_vector, size() - 1, vector()) = row_bias;
  }

  /// this += a x
  void add(float a, const Point& x) { kernels::mix(a, x.vector(), 1, vector(), values_.size()); }

  [[nodiscard]] float dot(const Point& that) const {
    return kernels::dot(vector(), that.vector(), values_.size());
  }

 private:
  Buffer<float> values_;
};

}  // namespace rankfold
