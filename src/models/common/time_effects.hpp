#pragma once

#include <cmath>

#include "data/rating_summary.hpp"
#include "exchange/engine.hpp"
#include "models/part.hpp"
#include "models/predicting.hpp"

namespace rankfold {

/// Biases that depend on a rating's time: one for each of a user's busiest days, and one for each
/// of an item's periods, which cut the time of the training ratings evenly.
///
/// They are extras of the row, so they go wherever it goes. Its bias includes the effect of the
/// latest time, so whatever knows nothing of time gets the present.
///
///     an item    bias … | the latest effect | 16 effects
///     a user     bias … | the latest effect | 16 effects | their 16 days
class TimeEffects {
 public:
  static constexpr std::size_t slots = 16;

  /// None.
  TimeEffects() = default;

  /// Adds its columns to `layout`.
  TimeEffects(const RatingSummary& data, PartLayout& layout);

  explicit operator bool() const { return day_ > 0; }

  /// The position among a row's extras of the first effect.
  [[nodiscard]] std::size_t first_effect(Side side) const { return first_[side] + 1; }

  /// Which of a row's effects holds at `time`, or `slots` if none does. NaN is the latest time.
  [[nodiscard]] std::size_t slot(Side side, const float* extras, double time) const {
    if (std::isnan(time)) time = latest_;
    if (side == Side::items)
      return static_cast<std::size_t>(
          std::clamp((time - earliest_) * per_period_, 0.0, slots - 1.0));
    const float* days = extras + first_effect(side) + slots;
    const float day = day_of(time);
    // Without a branch, so that all are compared at once.
    constexpr int count = slots;
    int found = 0;
#pragma GCC unroll 4
    for (int s = 0; s < count; ++s) found |= -static_cast<int>(days[s] == day) & (count - s);
    return count - found;
  }

  /// What has to be added to a row's bias at `time`.
  [[nodiscard]] float change(Side side, const float* extras, double time) const {
    return change_in(side, extras, slot(side, extras, time));
  }
  [[nodiscard]] float change_in(Side side, const float* extras, std::size_t at) const {
    return (at < slots ? extras[first_effect(side) + at] : 0) - extras[first_[side]];
  }

  /// What has to be added to a pair's score, if there are any effects.
  [[nodiscard]] double change(const Pair& pair) const {
    if (!*this || std::isnan(pair.time)) return 0;
    return change(Side::users, pair.user.extras, pair.time) +
           change(Side::items, pair.item.extras, pair.time);
  }

  /// Gives each user who has ratings in `engine` the days with most of them, without effects.
  void choose_days(const Engine& engine, Factors& users) const;

  /// Takes the latest effect out of the bias of each row that has ratings, for a solver, or puts it
  /// back in.
  void open(const Engine& engine, Side side, Factors& rows) const;
  void close(const Engine& engine, Side side, Factors& rows) const;

 private:
  /// Never zero, which marks a slot that is not in use.
  [[nodiscard]] float day_of(double time) const {
    const double days = std::clamp((time - origin_) / day_, -1e9, 1e9);
    return static_cast<float>(static_cast<std::int32_t>(days + (days < 0 ? -1 : 1)));
  }

  PerSide<std::size_t> first_;
  double earliest_ = 0;
  double latest_ = 0;
  double day_ = 0;
  double origin_ = 0;
  double per_period_ = 0;
};

}  // namespace rankfold
