#pragma once

// Vectors rounded to 16 bits, with a bound on what the rounding does to their products.

#include <bit>

#include "data/factors.hpp"
#include "kernels/sieve.hpp"

namespace rankfold {

/// A whole number that is in the same order as the floats.
inline std::uint32_t ordered_bits(float value) {
  const auto bits = std::bit_cast<std::int32_t>(value + 0.0F);
  return static_cast<std::uint32_t>(bits ^ ((bits >> 31) | INT32_MIN));
}

/// A row's vector, and perhaps one more number after it.
struct Extended {
  const float* vector;
  std::size_t k;
  float last = 0;

  [[nodiscard]] double length() const;
};

/// The items of a table as vectors of 16-bit numbers, in chunks of one scale each. Those that can
/// reach the highest products come first.
class CoarseItems {
 public:
  /// `with_bias` extends each item by its bias, and each query by a one. The order then suits
  /// queries whose own vectors have the `usual_length`.
  CoarseItems(const FactorTable& table, bool with_bias, double usual_length);

  /// Lengths of a query's own vector, in usual ones.
  static constexpr std::array<double, 8> marks{0, 0.25, 0.5, 0.75, 1, 1.5, 2, 4};

  /// The limits hold for the items of all later chunks too.
  struct Chunk {
    kernels::Panels panels;
    std::span<const RowNumber> places;  ///< In the table. Any further items of the panels are zero.
    double longest = 0;                 ///< Of an extended vector.
    std::array<double, marks.size()> highest{};  ///< Of a product with a query at each mark.
  };

  /// A query's size.
  struct Lengths {
    double extended = 0;
    std::size_t mark = 0;  ///< Its own vector's length is this mark's,
    double share = 0;      ///< and this share of the way to the next,
    double beyond = 0;     ///< and so much more.

    /// No exact product from `chunk` on is higher. The highest is convex in the length.
    [[nodiscard]] double highest_in(const Chunk& chunk) const {
      return (1 - share) * chunk.highest[mark] + share * chunk.highest[mark + 1] +
             beyond * chunk.longest;
    }
  };

  [[nodiscard]] const std::vector<Chunk>& chunks() const { return chunks_; }

  /// The numbers in a rounded vector.
  [[nodiscard]] std::size_t width() const { return 2 * pairs_; }

  Lengths round_query(const float* vector, std::int16_t* out) const;

  /// Call a query's extended length times a chunk's longest the reach. A product is then its
  /// rounded one times reach / full_product, give or take error() · reach, however floats have
  /// summed it.
  static constexpr double full_length = 30000;
  static constexpr double full_product = full_length * full_length;
  [[nodiscard]] double error() const { return error_; }

 private:
  [[nodiscard]] Extended item(const FactorTable& table, std::size_t place) const;
  void cut_into_chunks(const FactorTable& table, std::span<const double> lengths);

  std::size_t k_;
  double usual_length_;
  bool with_bias_;
  std::size_t pairs_;
  double error_;
  std::vector<RowNumber> places_;
  Buffer<std::int16_t> values_;
  std::vector<Chunk> chunks_;
};

}  // namespace rankfold
