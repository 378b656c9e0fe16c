#include <array>
#include <numeric>

#include "data/rating_matrix.hpp"

namespace rankfold {
namespace {

struct CodeCounts {
  std::array<Count, max_compact_levels> of{};

  CodeCounts& operator+=(const CodeCounts& that) {
    std::ranges::transform(of, that.of, of.begin(), std::plus());
    return *this;
  }
};

void encode(const Communicator& comm, RatingValues& values) {
  const Buffer<float>& floats = values.floats;
  values.levels = parallel_sum(floats.size(), scan_length, [&](Range chunk) {
                    LevelFinder finder;
                    for (Count at = chunk.begin; at < chunk.end; ++at) finder.add(floats[at]);
                    return finder;
                  }).levels(comm);
  if (values.levels.empty()) return;
  values.codes = Buffer<std::uint8_t>(floats.size());
  parallel_chunks(floats.size(), scan_length, [&](Range chunk, int) {
    ValueCache cache;
    const float* from = floats.data();
    std::uint8_t* to = values.codes.data();
    for (Count at = chunk.begin; at < chunk.end; ++at)
      to[at] = cache.code_of(from[at], values.levels);
  });
  values.floats = {};
}

}  // namespace

LevelFinder& LevelFinder::operator+=(const LevelFinder& that) {
  for (const float value : that.seen_) add(value);
  return *this;
}

std::vector<float> LevelFinder::levels(const Communicator& comm) const {
  const std::vector<float> each = comm.all_gather<float>(std::vector(seen_.begin(), seen_.end()));
  const std::set<float> all(each.begin(), each.end());
  if (all.size() > max_compact_levels) return {};
  return {all.begin(), all.end()};
}

std::vector<Count> RatingValues::compact(const Communicator& comm) {
  if (levels.empty()) encode(comm, *this);
  if (levels.empty()) return {};
  const CodeCounts own = parallel_sum(codes.size(), scan_length, [&](Range chunk) {
    CodeCounts some;
    for (Count at = chunk.begin; at < chunk.end; ++at) ++some.of[codes[at]];
    return some;
  });
  std::vector<Count> counts(own.of.data(), own.of.data() + levels.size());
  comm.sum_in_place(counts);

  std::array<std::uint8_t, max_compact_levels> new_codes{};
  std::size_t kept = 0;
  for (std::size_t code = 0; code < counts.size(); ++code) {
    if (counts[code] == 0) continue;
    new_codes[code] = kept;
    levels[kept] = levels[code];
    counts[kept++] = counts[code];
  }
  if (kept < levels.size())
    parallel_steps(codes.size(), [&](Count at) { codes[at] = new_codes[codes[at]]; });
  levels.resize(kept);
  counts.resize(kept);
  return counts;
}

}  // namespace rankfold
