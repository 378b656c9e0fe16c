#include "training/check/periods.hpp"

#include "core/exact_sum.hpp"
#include "core/hash.hpp"
#include "data/dates/times.hpp"
#include "data/rating_view.hpp"

namespace rankfold {
namespace {

/// `some` ratings of `all`. is_new(side, i, count) says whether own row i, which has so many of
/// them, is new.
template <class IsNew>
PeriodFigures figures_in(const Communicator& comm, const Ratings& all, const RatingMatrix& some,
                         IsNew is_new, bool are_counts) {
  const auto total = [&](Count own) { return static_cast<double>(comm.sum(own)); };
  PeriodFigures figures{.ratings = total(some.size())};
  if (figures.ratings == 0) return figures;
  for (const Side side : both_sides) {
    const auto counts =
        RatingView{&some, side == Side::items}.own_counts(comm, all.ids[side].rows());
    Count new_rows = 0;
    Count their_ratings = 0;
    for (std::size_t i = 0; i < counts.size(); ++i) {
      if (counts[i] == 0 || !is_new(side, i, counts[i])) continue;
      ++new_rows;
      their_ratings += counts[i];
    }
    figures.unknown[side] = total(their_ratings) / figures.ratings;
    if (side == Side::items) continue;
    figures.users = total(counts.size() - std::ranges::count(counts, 0));
    figures.new_users = total(new_rows);
  }
  const ExactSum sum = parallel_sum(some.size(), task_length, [&](Range chunk) {
    ExactSum part;
    for (Count at = chunk.begin; at < chunk.end; ++at) {
      const double value = some.values[at];
      part += !are_counts ? value : value != 0 ? std::log(std::abs(value)) : 0;
    }
    return part;
  });
  const double mean = comm.sum(sum) / figures.ratings;
  figures.value = are_counts ? std::exp(mean) : mean;
  return figures;
}

}  // namespace

bool are_dated(const RatingSummary& ratings) {
  return ratings.has_times() && !is_bare_number(ratings.times.present);
}

PeriodFigures figures_of(const Communicator& comm, const Ratings& fresh,
                         const PerSide<std::vector<bool>>& is_new, bool are_counts) {
  const auto is_unknown = [&](Side side, std::size_t i, Count) -> bool { return is_new[side][i]; };
  return figures_in(comm, fresh, fresh.by_user, is_unknown, are_counts);
}

std::vector<PeriodFigures> recent_figures(const Communicator& comm, const Ratings& known,
                                          double length, Count size, bool are_counts) {
  constexpr Count most_periods = 14;
  const RatingMatrix& all = known.by_user;
  const RatingSummary& summary = known.summary;
  const bool by_time = are_dated(summary) && !std::isnan(length);
  const double share =
      std::min(static_cast<double>(size) / static_cast<double>(summary.ratings), 0.1);
  // The period of a rating, counted back from the present. One without a time is older than all.
  const auto period_of = [&](const Entry& entry, Count at) {
    if (!by_time) return std::floor(hash_fraction(0, entry.row, entry.column) / share);
    const double time = all.times[at];
    return std::isnan(time) ? HUGE_VAL : std::floor((summary.times.present - time) / length);
  };
  const RatingMatrix recent = all.filtered(
      [&](const Entry& entry, Count at) { return period_of(entry, at) < most_periods; });
  const auto recent_period = [&](const Entry& entry, Count at) {
    return by_time ? std::floor((summary.times.present - recent.times[at]) / length)
                   : period_of(entry, at);
  };

  // A row is new in a period if it has no ratings but those of that period and of later ones.
  std::vector<PeriodFigures> periods;
  PerSide<std::vector<Count>> later;
  for (Count period = 0; period < (by_time ? most_periods : 3); ++period) {
    const auto number = static_cast<double>(period);
    const RatingMask others = recent.where([&](const Entry& entry, Count at) {
      return !by_time || recent_period(entry, at) >= number;
    });
    for (const Side side : both_sides) {
      later[side] = RatingView{&recent, side == Side::items, &others}.own_counts(
          comm, known.ids[side].rows());
    }
    const auto is_new = [&](Side side, std::size_t i, Count count) {
      return count + later[side][i] >= known.ids[side].own_counts()[i];
    };
    const RatingMatrix some = recent.filtered(
        [&](const Entry& entry, Count at) { return recent_period(entry, at) == number; });
    const PeriodFigures figures = figures_in(comm, known, some, is_new, are_counts);
    if (figures.ratings > 0) periods.push_back(figures);
  }
  return periods;
}

std::pair<double, double> span_and_middle(const Communicator& comm, const Ratings& ratings) {
  if (!ratings.summary.has_times()) return {NAN, NAN};
  constexpr double sampled = 4096;
  const double share = sampled / static_cast<double>(ratings.summary.times.known);
  const RatingMatrix& all = ratings.by_user;
  const RatingMatrix sample = all.filtered([&](const Entry& entry, Count at) {
    return !std::isnan(all.times[at]) && hash_fraction(0, entry.row, entry.column) < share;
  });
  std::vector<double> times = comm.all_gather<double>(sample.times.read({0, sample.size()}));
  std::ranges::sort(times);
  // A few late lines do not make a day a month.
  const double span = 1.25 * (times[times.size() * 9 / 10] - times[times.size() / 10]);
  return {std::max(1.0, std::round(span / seconds_per_day)) * seconds_per_day,
          times[times.size() / 2]};
}

}  // namespace rankfold
