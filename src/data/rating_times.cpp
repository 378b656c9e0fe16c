#include "data/rating_times.hpp"

#include <bit>

namespace rankfold {

static_assert(std::endian::native == std::endian::little);

TimeGrid& TimeGrid::operator+=(const TimeGrid& that) {
  earliest = std::min(earliest, that.earliest);
  latest = std::max(latest, that.latest);
  per_second = std::max(per_second, that.per_second);
  return *this;
}

TimeGrid TimeGrid::joined(const Communicator& comm) const {
  if (!comm.any(static_cast<bool>(*this))) return {};
  return {comm.min(earliest), comm.max(latest), comm.max(per_second)};
}

std::size_t RatingTimes::width_for(const TimeGrid& grid) {
  if (!grid) return 0;
  return divide_up(std::bit_width(Count(grid.ticks(grid.latest) - grid.ticks(grid.earliest)) + 1),
                   8);
}

RatingTimes::RatingTimes(const TimeGrid& grid, Count size) {
  if (!grid) return;
  grid_ = grid;
  origin_ = grid.ticks(grid.earliest) - 1;
  width_ = width_for(grid);
  mask_ = ~std::uint64_t{0} >> (64 - 8 * width_);
  size_ = size;
  // The last is read as eight bytes too.
  bytes_ = Buffer<std::uint8_t>::spillable(size * width_ + sizeof mask_);
}

RatingTimes::RatingTimes(std::span<const double> times)
    : RatingTimes(grid_of(times.size(), [&](Count i) { return times[i]; }), times.size(),
                  [&](Count i) { return times[i]; }) {}

TimeGrid RatingTimes::tightest_grid() const {
  return parallel_sum(size_, 8 * task_length, [&](Range chunk) {
    // No time is finer than the grid, so once one is that fine, the codes' range says the rest.
    TimeGrid grid;
    Count at = chunk.begin;
    for (; at < chunk.end && grid.per_second < grid_.per_second; ++at) grid.add((*this)[at]);
    std::uint64_t least = ~std::uint64_t{0};
    std::uint64_t most = 0;
    for (; at < chunk.end; ++at) {
      least = std::min(least, code_at(at) - 1);
      most = std::max(most, code_at(at));
    }
    for (const std::uint64_t code : {least + 1, most}) {
      if (code != 0) grid.add(grid_.time_of(origin_ + static_cast<std::int64_t>(code)));
    }
    return grid;
  });
}

void RatingTimes::write(Count first, const RatingTimes& more) {
  parallel_chunks(more.size_ * width_, 32 * task_length, [&](Range some, int) {
    std::memcpy(&bytes_[first * width_ + some.begin], &more.bytes_[some.begin], some.size());
  });
}

std::vector<double> RatingTimes::read(Range range) const {
  std::vector<double> times(empty() ? 0 : range.size());
  for (std::size_t i = 0; i < times.size(); ++i) times[i] = (*this)[range.begin + i];
  return times;
}

}  // namespace rankfold
