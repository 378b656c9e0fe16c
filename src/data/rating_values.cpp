#include "core/parallel.hpp"
#include "data/rating_matrix.hpp"

namespace rankfold {

std::vector<float> LevelFinder::levels(const Communicator& comm) const {
  const std::vector<float> each = comm.all_gather<float>(std::vector(seen_.begin(), seen_.end()));
  const std::set<float> all(each.begin(), each.end());
  if (all.size() > max_compact_levels) return {};
  return {all.begin(), all.end()};
}

void RatingValues::expand() {
  if (levels.empty()) return;
  floats = Buffer<float>(codes.size());
  read({0, codes.size()}, floats.data());
  levels.clear();
  codes = {};
}

void RatingValues::compact(const Communicator& comm) {
  LevelFinder finder;
  for (const float value : floats) finder.add(value);
  const std::vector<float> all = finder.levels(comm);
  if (all.empty()) return;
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
