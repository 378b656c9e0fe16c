#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "comm/communicator.hpp"
#include "core/bins.hpp"
#include "core/buffer.hpp"

namespace rankfold {

/// What a time takes for the purpose of planning: a whole second.
inline constexpr double usual_time_bytes = 4;

/// The coarsest ticks that hold a set of times: seconds, milliseconds or microseconds. A finer time
/// is rounded to the microsecond.
struct TimeGrid {
  double earliest = HUGE_VAL;
  double latest = -HUGE_VAL;
  double per_second = 1;

  explicit operator bool() const { return earliest <= latest; }
  bool operator==(const TimeGrid&) const = default;

  [[nodiscard]] std::int64_t ticks(double time) const {
    constexpr double farthest = 1e12;
    return std::llrint(std::clamp(time, -farthest, farthest) * per_second);
  }

  [[nodiscard]] double time_of(std::int64_t ticks) const {
    const auto number = static_cast<double>(ticks);
    return per_second == 1 ? number : number / per_second;
  }

  /// NaN stands for no time.
  void add(double time) {
    if (std::isnan(time)) return;
    earliest = std::min(earliest, time);
    latest = std::max(latest, time);
    while (per_second < 1e6 && time_of(ticks(time)) != time) per_second *= 1000;
  }

  TimeGrid& operator+=(const TimeGrid& that);

  /// That of all ranks' times. Collective.
  [[nodiscard]] TimeGrid joined(const Communicator& comm) const;
};

/// The times of a run of ratings, in seconds since 1970, or NaN where a rating has none. Each takes
/// the fewest whole bytes that tell its grid's ticks apart: four for a century of seconds, and five
/// for thirty years of milliseconds.
class RatingTimes {
 public:
  RatingTimes() = default;

  /// `size` ratings that have no time yet. It is empty if the grid is.
  RatingTimes(const TimeGrid& grid, Count size);

  /// time(0), time(1) and so on, which lie on the grid.
  template <class Time>
  RatingTimes(const TimeGrid& grid, Count size, Time time);

  explicit RatingTimes(std::span<const double> times);

  static std::size_t width_for(const TimeGrid& grid);

  [[nodiscard]] const TimeGrid& grid() const { return grid_; }
  [[nodiscard]] Count size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }

  double operator[](Count at) const {
    RANKFOLD_ASSERT(at < size_);
    const std::uint64_t code = code_at(at);
    if (code == 0) return NAN;
    return grid_.time_of(origin_ + static_cast<std::int64_t>(code));
  }

  /// The same, or NaN if it is empty.
  [[nodiscard]] double or_none(Count at) const { return empty() ? NAN : (*this)[at]; }

  /// Nothing if it is empty.
  [[nodiscard]] std::vector<double> read(Range range) const;

  /// Threads may set different places at once.
  void set(Count at, double time) {
    RANKFOLD_ASSERT(at < size_);
    const std::uint64_t code = std::isnan(time) ? 0 : grid_.ticks(time) - origin_;
    RANKFOLD_ASSERT(code <= mask_);
    std::uint8_t* out = bytes_.data() + at * width_;
    if (width_ >= 4) {
      std::memcpy(out, &code, 4);
      std::memcpy(out + width_ - 4, reinterpret_cast<const char*>(&code) + width_ - 4, 4);
    } else {
      for (std::size_t byte = 0; byte < width_; ++byte) out[byte] = code >> (8 * byte);
    }
  }

  /// The grid of the times that it has now, which may be narrower or coarser than its own.
  [[nodiscard]] TimeGrid tightest_grid() const;

  // For moving times without reading them.
  [[nodiscard]] std::size_t width() const { return width_; }
  [[nodiscard]] std::uint8_t* bytes() { return bytes_.data(); }
  void shrink(Count size) { size_ = std::min(size_, size); }
  void spill() const { bytes_.spill(); }

  /// Copies times of the same grid to the places from `first` on, on all threads.
  void write(Count first, const RatingTimes& more);

 private:
  /// Zero for no time.
  [[nodiscard]] std::uint64_t code_at(Count at) const {
    std::uint64_t code = 0;
    std::memcpy(&code, bytes_.data() + at * width_, sizeof code);
    return code & mask_;
  }

  TimeGrid grid_;
  std::int64_t origin_ = 0;  ///< The tick before the earliest.
  std::uint64_t mask_ = 0;
  std::size_t width_ = 0;
  Count size_ = 0;
  Buffer<std::uint8_t> bytes_;
};

/// The grid of time(0), time(1) and so on, on all threads.
template <class Time>
TimeGrid grid_of(Count count, Time time) {
  return parallel_sum(count, task_length, [&](Range chunk) {
    TimeGrid grid;
    for (Count i = chunk.begin; i < chunk.end; ++i) grid.add(time(i));
    return grid;
  });
}

template <class Time>
RatingTimes::RatingTimes(const TimeGrid& grid, Count size, Time time) : RatingTimes(grid, size) {
  parallel_steps(size_, [&](Count at) { set(at, time(at)); });
}

}  // namespace rankfold
