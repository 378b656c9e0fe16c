#include <array>
#include <bit>
#include <set>

#include "core/parallel.hpp"
#include "data/rating_matrix.hpp"

namespace rankfold {
namespace {

/// Remembers what `compute` gave for recently seen values, which spares a search per rating.
class ValueCache {
 public:
  ValueCache() { keys_.fill(not_a_value); }

  template <class Compute>
  std::uint8_t operator()(float value, Compute compute) {
    const auto key = std::bit_cast<std::uint32_t>(value);
    const std::size_t slot = (key * 0x9E3779B1U) >> 22U;
    if (keys_[slot] != key) {
      keys_[slot] = key;
      results_[slot] = compute();
    }
    return results_[slot];
  }

 private:
  static constexpr std::uint32_t not_a_value = 0xFFFFFFFF;  // A NaN.
  std::array<std::uint32_t, 1024> keys_{};
  std::array<std::uint8_t, 1024> results_{};
};

/// The distinct values, ascending, but no more than one too many to be compact.
std::vector<float> distinct_values(std::span<const float> values) {
  std::set<float> seen;
  ValueCache cache;
  for (std::size_t i = 0; i < values.size() && seen.size() <= max_compact_levels; ++i) {
    cache(values[i], [&] { return seen.insert(values[i]).second; });
  }
  return {seen.begin(), seen.end()};
}

}  // namespace

void RatingValues::compact(const Communicator& comm) {
  const auto all = distinct_values(comm.all_gather<float>(distinct_values(floats)));
  if (all.size() <= max_compact_levels) compact(all);
}

void RatingValues::compact(const std::vector<float>& known) {
  if (known.empty()) return;
  levels = known;
  codes = Buffer<std::uint8_t>(floats.size());
  parallel_chunks(floats.size(), Count{1} << 21U, [&](Range chunk, int) {
    ValueCache cache;
    const float* from = floats.data();
    std::uint8_t* to = codes.data();
    for (Count at = chunk.begin; at < chunk.end; ++at) {
      to[at] = cache(from[at],
                     [&] { return std::ranges::lower_bound(known, from[at]) - known.begin(); });
    }
  });
  floats = {};
}

}  // namespace rankfold
