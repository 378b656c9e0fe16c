#include <array>
#include <bit>
#include <set>

#include "core/parallel.hpp"
#include "data/rating_matrix.hpp"
#include "data/value_cache.hpp"

namespace rankfold {
namespace {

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
  if (all.empty() || all.size() > max_compact_levels) return;
  levels = all;
  codes = Buffer<std::uint8_t>(floats.size());
  parallel_chunks(floats.size(), Count{1} << 21U, [&](Range chunk, int) {
    ValueCache cache;
    const float* from = floats.data();
    std::uint8_t* to = codes.data();
    for (Count at = chunk.begin; at < chunk.end; ++at) {
      to[at] = cache.code_of(from[at], levels);
    }
  });
  floats = {};
}

}  // namespace rankfold
