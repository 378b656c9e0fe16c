#pragma once

// Kernels over vectors and gathered rows.
//
// Every array that a kernel takes is aligned to 64 bytes and has room for padded(size) floats. The
// padding of a factor row or vector is zero; that of a per-rating array may hold anything.
//
// A sum over ratings goes on from the value that it is given, term by term or as a LaneSum. Its
// bits therefore do not depend on how the ratings are cut into calls.

#include <cstddef>
#include <span>

#include "core/assert.hpp"
#include "core/types.hpp"
#include "kernels/lane_sum.hpp"

namespace rankfold::kernels {

constexpr std::size_t padded(std::size_t floats) { return round_up(floats, 16); }

inline constexpr std::size_t max_gathered = 1024;

/// A halved row keeps the upper 16 bits of each float, rounded (bfloat16). Of each 32 numbers, the
/// first 16 are the lower halves of 16 words, and the others their upper halves.
constexpr std::size_t halved(std::size_t stride) { return padded(stride / 2); }

/// The rows v_j = table[index[j]] of a table of factor rows: at most max_gathered of them.
struct Gathered {
  const float* table = nullptr;
  std::size_t stride = 0;  ///< Floats from one row to the next: padded(k).
  std::span<const RowNumber> index;
  std::size_t lookahead = 0;  ///< Entries past the end of `index` that are worth prefetching.
  bool are_cached = false;    ///< They have just been read, so nothing is.

  /// For the kernels that say so: the rows may be halved ones of so many numbers. They are if that
  /// is more than the stride.
  std::size_t width = 0;

  [[nodiscard]] const float* row(std::size_t j) const { return table + index.data()[j] * stride; }
};

inline bool is_aligned(const float* values) {
  return reinterpret_cast<std::uintptr_t>(values) % 64 == 0;
}

/// Whether `rows` keep the conventions above.
inline bool is_whole(const Gathered& rows) {
  return is_aligned(rows.table) && rows.stride == padded(rows.stride) &&
         rows.index.size() <= max_gathered;
}

/// The first `count` rows of a table.
Gathered consecutive(const float* table, std::size_t stride, std::size_t count);

float dot(const float* x, const float* y, std::size_t stride);

/// y = a x, where y may be x.
void scale(float a, const float* x, float* y, std::size_t stride);

/// y = a x + b y
void mix(float a, const float* x, float b, float* y, std::size_t stride);

/// Two tables of consecutive rows, and a weight for each row. Null stands for ones in the last two.
struct RowPairs {
  const float* x;
  const float* y;
  const float* weights;
};

/// sum += Σ w_j x_j ⊙ y_j
void add_column_products(RowPairs rows, std::size_t count, std::size_t stride, float* sum);

/// Copies the rows to consecutive places.
void copy_rows(const Gathered& rows, float* out);

/// Halves `count` consecutive rows.
void halve(const float* rows, std::size_t count, std::size_t stride, float* out);

/// out[j] = x · v_j
void dots(const Gathered& rows, const float* x, float* out);

/// sum += Σ coefficients[j] v_j
void add_combination(const Gathered& rows, const float* coefficients, float* sum);

/// The first one or two of the numbers that each row of a table has elsewhere, and their sums.
struct ExtraSums {
  const float* table;
  std::size_t stride;
  std::span<float> sums;
};

/// sum += Σ v_j, and the same for their extras. The rows may be halved.
void add_rows(const Gathered& rows, float* sum, const ExtraSums& extras);

/// The per-rating terms of a least-squares objective Σ (w_j s_j² − 2 t_j s_j + q_j) in the scores
/// s_j.
struct Terms {
  const float* weights = nullptr;    ///< w_j ≥ 0; ones if null.
  const float* targets = nullptr;    ///< t_j; zeros if null.
  const float* constants = nullptr;  ///< q_j; t_j² if null.
};

/// What add_residuals() accumulates, with c_j = t_j − w_j s_j.
struct ResidualSums {
  float* vector;  ///< Σ c_j v_j. If it is null, only the objective is summed.
  float* total;   ///< Σ c_j
  LaneSum* objective;
};

/// One pass of conjugate gradients, at the scores s_j = x · v_j + offset. The rows may be halved.
void add_residuals(const Gathered& rows, const Terms& terms, const float* x, float offset,
                   const ResidualSums& sums);

}  // namespace rankfold::kernels
