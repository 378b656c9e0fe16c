#pragma once

// What is popular now, which items are rising, and which are picked again. An event's age is the
// share of all events that came later, so the same constants suit a week's log and a decade's.

#include "models/counting.hpp"

namespace rankfold {

inline constexpr std::string_view trend_component = "trend";

class Trend final : public Counting {
 public:
  /// What each term of a list's score weighs.
  struct Weights {
    double trend = 0.75;  ///< An exponent.
    double recent = 0.4;
    double repeats = 0.8;
  };

  Trend(Weights given, Feedback feedback, const TimeSummary& times);

  void count(const Histories& histories, const TimeSummary& times, Part& part) const override;
  [[nodiscard]] bool is_outdated_by(const RatingsChange& change) const override {
    return change.is_dated || change.is_cut;
  }

  /// Otherwise it knows only what recurs.
  [[nodiscard]] bool has_clock() const { return trained_on.is_clock(); }

  [[nodiscard]] double present(const Numbers& numbers) const override;

  /// What the lists read of a part's numbers.
  struct Totals {
    Totals() = default;
    explicit Totals(const Numbers& numbers);

    double recent_share = 0;       ///< Of all picks.
    double recent_length = 0;      ///< Of the vector of all items' recent picks.
    double recurring_share = 0.2;  ///< Of all pairs; this is usual for shops and sessions.
  };

  // Each of the following takes an item's extras, which are so many.
  static constexpr std::size_t columns = 7;

  /// Its picks, each counting less the older it is.
  static float recent(const float* item);

  /// The same with less say for busy users, which suits one of whom nothing is known.
  static float recent_of_light_users(const float* item);

  /// What multiplies its scores: above one if more of its picks are recent than of all picks.
  [[nodiscard]] float factor(const float* item, const Totals& totals) const;

  /// How much a user whose pair has this value, above zero, is to be expected to pick it again.
  static float recurrence(const float* item, const Totals& totals, float value);

  Weights weights;
};

}  // namespace rankfold
