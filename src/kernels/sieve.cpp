#include "kernels/sieve.hpp"

#include <cstring>

#include "kernels/sort.hpp"
#include "kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/sieve.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace rankfold::kernels::HWY_NAMESPACE {

#if HWY_TARGET == HWY_SCALAR
std::size_t sift(std::span<const Sieve> sieves, const Panels& panels, Catch caught) {
  std::size_t count = 0;
  for (std::size_t s = 0; s < sieves.size(); ++s) {
    for (std::size_t item = 0; item < panels.items; ++item) {
      std::int32_t product = 0;
      for (std::size_t f = 0; f < 2 * panels.pairs; ++f)
        product += sieves[s].vector[f] * panels.values[panel_place(item, f, panels.pairs)];
      if (product >= sieves[s].lowest && product <= sieves[s].highest) continue;
      caught.places[count] = static_cast<std::int32_t>(s * most_sifted + item);
      caught.products[count++] = product;
    }
  }
  return count;
}
#else
using Words = hn::RebindToSigned<Tag>;
using Halves = hn::Repartition<std::int16_t, Tag>;
using Sums = hn::Vec<Words>;

/// A tile is this many items by as many sieves as the registers hold.
constexpr std::size_t tile_items = 2 * lanes;
constexpr std::size_t tile_sieves = HWY_TARGET == HWY_AVX3 ? 8 : 4;

/// Adding the shift to a product, with wrap-around, moves the interval to the bottom of the range,
/// so that one comparison with the limit tests both its ends.
struct Shifted {
  std::int32_t shift;
  std::int32_t limit;

  Shifted() = default;
  explicit Shifted(const Sieve& sieve)
      : shift(static_cast<std::int32_t>(std::int64_t{INT32_MIN} - sieve.lowest)),
        limit(static_cast<std::int32_t>(std::int64_t{INT32_MIN} - sieve.lowest + sieve.highest)) {}
};

/// Sifts with `rows` sieves, of which the first has the number `first`.
template <std::size_t rows>
HWY_NOINLINE std::size_t sift_rows(const Sieve* sieves, std::size_t first, const Panels& panels,
                                   Catch caught) {
  Shifted tests[rows];
  const std::int16_t* vectors[rows];
  for (std::size_t r = 0; r < rows; ++r) {
    tests[r] = Shifted(sieves[r]);
    vectors[r] = sieves[r].vector;
  }

  // Every row of a tile is stored, and stays only if it has a catch. A branch would be a coin toss.
  HWY_ALIGN std::int32_t kept[rows * most_sifted];
  std::int32_t kept_places[rows * most_sifted / tile_items];
  std::size_t kept_rows = 0;
  const std::size_t depth = 2 * panels.pairs;
  for (std::size_t item = 0; item < panels.items; item += tile_items) {
    const std::int16_t* column = panels.values + panel_place(item, 0, panels.pairs);
    Sums sums[rows][2];
    Sums others[rows][2];  // Some instruction sets sum in two vectors.
    RANKFOLD_UNROLL
    for (std::size_t r = 0; r < rows; ++r) {
      sums[r][0] = sums[r][1] = others[r][0] = others[r][1] = hn::Zero(Words());
    }
    for (std::size_t f = 0; f < depth; f += 2, column += 2 * sieve_panel) {
      const auto left = hn::Load(Halves(), column);
      const auto right = hn::Load(Halves(), column + 2 * lanes);
      RANKFOLD_UNROLL
      for (std::size_t r = 0; r < rows; ++r) {
        std::int32_t word = 0;
        std::memcpy(&word, vectors[r] + f, sizeof word);
        const auto pair = hn::BitCast(Halves(), hn::Set(Words(), word));
        sums[r][0] = hn::ReorderWidenMulAccumulate(Words(), pair, left, sums[r][0], others[r][0]);
        sums[r][1] = hn::ReorderWidenMulAccumulate(Words(), pair, right, sums[r][1], others[r][1]);
      }
    }
    RANKFOLD_UNROLL
    for (std::size_t r = 0; r < rows; ++r) {
      const Sums shift = hn::Set(Words(), tests[r].shift);
      const Sums left = hn::RearrangeToOddPlusEven(sums[r][0], others[r][0]) + shift;
      const Sums right = hn::RearrangeToOddPlusEven(sums[r][1], others[r][1]) + shift;
      hn::Store(left, Words(), kept + kept_rows * tile_items);
      hn::Store(right, Words(), kept + kept_rows * tile_items + lanes);
      kept_places[kept_rows] = static_cast<std::int32_t>(r * most_sifted + item);
      const auto beyond = hn::Gt(hn::Max(left, right), hn::Set(Words(), tests[r].limit));
      kept_rows += hn::AllFalse(Words(), beyond) ? 0 : 1;
    }
  }

  std::size_t count = 0;
  for (std::size_t at = 0; at < kept_rows * tile_items; at += lanes) {
    const std::size_t place = kept_places[at / tile_items] + at % tile_items;
    const Shifted test = tests[place / most_sifted];
    const Sums values = hn::Load(Words(), kept + at);
    const auto beyond = hn::Gt(values, hn::Set(Words(), test.limit));
    const Sums places = hn::Iota(Words(), 0) +
                        hn::Set(Words(), static_cast<std::int32_t>(first * most_sifted + place));
    hn::StoreU(hn::Compress(places, beyond), Words(), caught.places + count);
    hn::StoreU(hn::Compress(values - hn::Set(Words(), test.shift), beyond), Words(),
               caught.products + count);
    count += hn::CountTrue(Words(), beyond);
  }
  return count;
}

std::size_t sift(std::span<const Sieve> sieves, const Panels& panels, Catch caught) {
  std::size_t count = 0;
  for (std::size_t first = 0; first < sieves.size();) {
    const std::size_t left = sieves.size() - first;
    const std::size_t rows = left >= tile_sieves ? tile_sieves : left >= 2 ? 2 : 1;
    const auto pass = rows == tile_sieves ? sift_rows<tile_sieves>
                      : rows == 2         ? sift_rows<2>
                                          : sift_rows<1>;
    count += pass(&sieves[first], first, panels, {caught.places + count, caught.products + count});
    first += rows;
  }
  return count;
}
#endif

/// Each key goes to its rank, which is the number of smaller ones.
void sort_distinct(std::span<std::uint64_t> keys) {
  using Keys = hn::ScalableTag<std::uint64_t>;
  constexpr std::size_t width = hn::MaxLanes(Keys());
  constexpr std::size_t few = 24 * width;
  if (keys.size() > few) return sort(keys);
  HWY_ALIGN std::uint64_t copy[few + width];
  HWY_ALIGN std::uint64_t ranks[few];
  std::fill_n(std::copy(keys.begin(), keys.end(), copy), width, 0);
  for (std::size_t at = 0; at < keys.size(); at += width) {
    const auto some = hn::Load(Keys(), copy + at);
    auto smaller = hn::Zero(Keys());
    for (const std::uint64_t key : keys)
      smaller = smaller - hn::VecFromMask(Keys(), hn::Lt(hn::Set(Keys(), key), some));
    hn::Store(smaller, Keys(), ranks + at);
  }
  for (std::size_t i = 0; i < keys.size(); ++i) keys[ranks[i]] = copy[i];
}

}  // namespace rankfold::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rankfold::kernels {

HWY_EXPORT(sift);
HWY_EXPORT(sort_distinct);

void sort_distinct(std::span<std::uint64_t> keys) { HWY_DYNAMIC_DISPATCH(sort_distinct)(keys); }

std::size_t sift(std::span<const Sieve> sieves, const Panels& panels, Catch caught) {
  RANKFOLD_ASSERT(panels.items <= most_sifted && panels.items % sieve_panel == 0);
  return HWY_DYNAMIC_DISPATCH(sift)(sieves, panels, caught);
}

}  // namespace rankfold::kernels
#endif
