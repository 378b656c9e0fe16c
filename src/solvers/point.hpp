#pragma once

#include "core/buffer.hpp"
#include "kernels/rows.hpp"

namespace rankfold {

/// A number for each coordinate of a row: its padded vector, and straight after that its bias.
class Point {
 public:
  explicit Point(std::size_t k) : values_(kernels::padded(k) + 1) {}

  /// From k numbers and then the bias.
  explicit Point(std::span<const double> numbers) : Point(numbers.size() - 1) {
    std::ranges::copy(numbers.first(numbers.size() - 1), vector());
    bias() = static_cast<float>(numbers.back());
  }

  [[nodiscard]] std::size_t size() const { return values_.size(); }
  [[nodiscard]] float* vector() { return values_.data(); }
  [[nodiscard]] const float* vector() const { return values_.data(); }
  [[nodiscard]] float& bias() { return values_[size() - 1]; }
  [[nodiscard]] float bias() const { return values_[size() - 1]; }

  void assign(const float* row_vector, float row_bias) {
    *std::copy_n(row_vector, size() - 1, vector()) = row_bias;
  }

  /// this = a x + b this
  void mix(float a, const Point& x, float b) {
    kernels::mix(a, x.vector(), b, vector(), size() - 1);
    bias() = a * x.bias() + b * bias();
  }

  [[nodiscard]] double dot(const Point& that) const {
    return kernels::dot(vector(), that.vector(), size() - 1) + double{bias()} * that.bias();
  }

 private:
  Buffer<float> values_;
};

}  // namespace rankfold
