#include "models/common/time_effects.hpp"

namespace rankfold {

TimeEffects::TimeEffects(const RatingSummary& data, PartLayout& layout)
    : earliest_(data.times.start), latest_(data.times.present) {
  for (const Side side : both_sides) {
    first_[side] = layout.add_column(side, {"latest_effect"});
    for (std::size_t s = 1; s <= slots; ++s)
      layout.add_column(side, {"effect" + std::to_string(s)});
  }
  for (std::size_t s = 1; s <= slots; ++s)
    layout.add_column(Side::users, {"day" + std::to_string(s)});
  // Times that span only a few days, or are no dates at all, are cut more finely. A float has to
  // tell all days apart.
  constexpr double day = 86400;
  const double span = latest_ > earliest_ ? latest_ - earliest_ : 1;
  day_ = span < 4 * day ? span / 256 : std::max(day, span / 1e6);
  origin_ = std::floor(earliest_ / day_) * day_;
  per_period_ = slots / span;
}

void TimeEffects::choose_days(const Engine& engine, Factors& users) const {
  if (!*this) return;
  engine.for_each_row(Side::users, [&](const Engine::OwnRow& row) {
    if (row.ratings == 0) return;
    std::vector<float> all;
    for (const double time : engine.times_of_user(row.local))
      all.push_back(day_of(std::isnan(time) ? latest_ : time));
    all.resize(row.ratings, day_of(latest_));
    std::ranges::sort(all);
    std::vector<std::pair<Count, float>> days;  // With their ratings.
    for (const float day : all) {
      if (days.empty() || days.back().second != day) days.emplace_back(0, day);
      ++days.back().first;
    }
    std::ranges::sort(days, std::greater());
    days.resize(slots);

    float* extras = users.extras(row.local);
    std::fill_n(extras + first_.users, 1 + slots, 0);
    std::ranges::transform(days, extras + first_effect(Side::users) + slots,
                           &std::pair<Count, float>::second);
  });
}

void TimeEffects::open(const Engine& engine, Side side, Factors& rows) const {
  if (!*this) return;
  engine.for_each_row(side, [&](const Engine::OwnRow& row) {
    float* extras = rows.extras(row.local);
    if (row.ratings > 0) extras[bias_column] -= std::exchange(extras[first_[side]], 0);
  });
}

void TimeEffects::close(const Engine& engine, Side side, Factors& rows) const {
  if (!*this) return;
  engine.for_each_row(side, [&](const Engine::OwnRow& row) {
    float* extras = rows.extras(row.local);
    if (row.ratings > 0)
      extras[bias_column] += extras[first_[side]] = change(side, extras, latest_);
  });
}

}  // namespace rankfold
