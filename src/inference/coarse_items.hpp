#pragma once

// Vectors rounded to 16 bits, with a bound on what the rounding does to their products.

#include "data/factors.hpp"
#include "kernels/sieve.hpp"

namespace rankfold {

/// A row's vector, and perhaps one more number after it.
struct Extended {
  const float* vector;
  std::size_t k;
  float last = 0;

  [[nodiscard]] double length() const;
};

/// The items of a table as vectors of 16-bit numbers, longest first, in chunks of one scale each.
class CoarseItems {
 public:
  /// `with_bias` extends each item by its bias, and each query by a one.
  CoarseItems(const FactorTable& table, bool with_bias);

  struct Chunk {
    kernels::Panels panels;
    std::span<const RowNumber> places;  ///< In the table. Any further items of the panels are zero.
    double longest;                     ///< No item in it, or in a later chunk, is longer.
  };

  [[nodiscard]] const std::vector<Chunk>& chunks() const { return chunks_; }

  /// The numbers in a rounded vector.
  [[nodiscard]] std::size_t width() const { return 2 * pairs_; }

  /// Rounds a query, and returns its length.
  double round_query(const float* vector, std::int16_t* out) const;

  /// Call a query's length times a chunk's longest the reach. A product is then its rounded one
  /// times reach / full_product, give or take error() · reach, however floats have summed it.
  static constexpr double full_length = 30000;
  static constexpr double full_product = full_length * full_length;
  [[nodiscard]] double error() const { return error_; }

 private:
  std::size_t k_;
  bool with_bias_;
  std::size_t pairs_;
  double error_;
  std::vector<RowNumber> places_;
  Buffer<std::int16_t> values_;
  std::vector<Chunk> chunks_;
};

}  // namespace rankfold
