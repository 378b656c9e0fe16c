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
  values.codes =
      BitArray(floats.size(), bits_for(values.levels.size()), [&](Range some, std::uint32_t* out) {
        ValueCache cache;
        for (Count at = some.begin; at < some.end; ++at)
          *out++ = cache.code_of(floats[at], values.levels);
      });
  values.floats = {};
}

}  // namespace

RatingValues RatingValues::zeros(const std::vector<float>& levels, Count size, unsigned bits) {
  if (levels.empty()) return {.floats = Buffer<float>::spillable(size)};
  return {.levels = levels, .codes = BitArray(size, bits)};
}

void RatingValues::read(Range range, float* out) const {
  if (levels.empty()) {
    std::copy_n(floats.data() + range.begin, range.size(), out);
    return;
  }
  const kernels::Bits own = codes.from(range.begin);
  for (Count j = 0; j < range.size(); ++j) out[j] = levels[own[j]];
}

void RatingValues::write(Count first, const RatingValues& more) {
  parallel_chunks(more.floats.size(), scan_length,
                  [&](Range some, int) { more.read(some, &floats[first + some.begin]); });
  if (levels.empty()) return;
  codes.write({first, first + more.size()}, [&](Range some, std::uint32_t* out) {
    more.codes.read({some.begin - first, some.end - first}, out);
  });
}

void RatingValues::shrink(Count size) {
  codes.shrink(size);
  floats.resize_for_overwrite(std::min<Count>(floats.size(), size));
}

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
  if (kept < levels.size() || codes.width() > bits_for(kept)) {
    codes = BitArray(codes.size(), bits_for(kept), [&](Range some, std::uint32_t* out) {
      codes.read(some, out);
      for (std::uint32_t& code : std::span(out, some.size())) code = new_codes[code];
    });
  }
  levels.resize(kept);
  counts.resize(kept);
  return counts;
}

}  // namespace rankfold
