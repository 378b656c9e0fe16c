#pragma once

// Products of many rows with one square matrix. The conventions of rows.hpp hold.

#include "core/buffer.hpp"
#include "kernels/rows.hpp"

namespace rankfold::kernels {

/// A k × k matrix T, laid out for replacing rows x by x T near the machine's peak.
class LinearMap {
 public:
  /// The columns that are stored together, for all k rows of T.
  static constexpr std::size_t panel = 48;

  /// apply() takes up to this many rows.
  static constexpr std::size_t most_rows = 96;

  explicit LinearMap(std::size_t k) : k_(k), panels_(round_up(k, panel) * k) {}

  [[nodiscard]] std::size_t k() const { return k_; }

  float& operator()(std::size_t i, std::size_t j) {
    return panels_[(j / panel * k_ + i) * panel + j % panel];
  }

  /// The floats of working space that apply() needs.
  [[nodiscard]] std::size_t workspace() const { return 2 * most_rows * (padded(k_) + 16); }

  /// Transforms `count` consecutive rows in place. A row's bits do not depend on the others.
  void apply(float* rows, std::size_t count, float* space) const;

 private:
  std::size_t k_;
  Buffer<float> panels_;
};

/// A plane rotation of two neighbouring rows a and b, to (c a − s b, s a + c b).
struct Turn {
  float cosine;
  float sine;
};

/// The columns that turn_rows() works on.
inline constexpr std::size_t turn_width = 64;

/// Applies turn i to the rows last − i − 1 and last − i, in order.
void turn_rows(float* last, std::size_t stride, std::span<const Turn> turns);

}  // namespace rankfold::kernels
