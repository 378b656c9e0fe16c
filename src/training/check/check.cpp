// Do new ratings look like those that a model knows? Only a gross departure is to raise an alarm,
// since a job that cries wolf gets its check removed.

#include "data/dates/times.hpp"
#include "data/merge.hpp"
#include "training/check/foresight.hpp"
#include "training/check/periods.hpp"
#include "training/train.hpp"

namespace rankfold {
namespace {

/// Of fewer ratings or users than this, no figure means much.
constexpr double fewest_cases = 30;

/// A figure's median and its highest value in earlier periods; NaN if there are none.
struct Usual {
  double median = NAN;
  double most = NAN;

  explicit Usual(std::vector<double> values) {
    if (values.empty()) return;
    std::ranges::sort(values);
    median = values[values.size() / 2];
    most = values.back();
  }

  [[nodiscard]] bool is_known() const { return !std::isnan(median); }

  [[nodiscard]] bool is_far_from(double count) const {
    return (median >= fewest_cases && count < median / 5) ||
           count > std::max({10 * median, 2 * most, fewest_cases});
  }
};

/// The sizes of the latest inputs that were no longer than the new one, a partition counting as
/// one.
std::vector<double> sizes_in(const Ledger& ledger, double length) {
  constexpr std::size_t latest = 14;
  std::vector<double> sizes;
  std::string partition;
  for (const LedgerEntry& entry : ledger.entries) {
    if (entry.is_dated() && entry.latest - entry.earliest > 2 * length) continue;
    const bool goes_on =
        std::exchange(partition, entry.partition()) == partition && !partition.empty();
    (goes_on ? sizes.back() : sizes.emplace_back()) += static_cast<double>(entry.lines);
  }
  if (sizes.size() < 3) return {};
  return {sizes.end() - static_cast<std::ptrdiff_t>(std::min(sizes.size(), latest)), sizes.end()};
}

class Comparison {
 public:
  Comparison(const Runtime& runtime, const TrainedModel& model, const Ratings& fresh)
      : runtime_(runtime), model_(model), fresh_(fresh), known_(model.known.summary()) {
    const Communicator& comm = runtime.comm;
    std::tie(length_, middle_) = span_and_middle(comm, fresh);
    PerSide<std::vector<bool>> is_new;
    for (const Side side : both_sides)
      is_new[side] =
          model.known.are_new(comm, side, model.known.find(comm, side, fresh.ids[side].own_ids()));
    now_ = figures_of(comm, fresh, is_new, model.takes_counts());
    if (!model.has_history()) return;
    before_ = recent_figures(comm, model.known.whole(comm), length_, fresh.summary.ratings,
                             model.takes_counts());
    has_periods_ = are_dated(known_) && !std::isnan(length_);
  }

  void compare_number(Count lines) {
    // It has to depart from the periods and from the earlier inputs, which may be hours or shards.
    const Usual by_period = has_periods_ ? usual(&PeriodFigures::ratings) : Usual({});
    const Usual by_input(sizes_in(model_.known.provenance().ledger, length_));
    const bool suits_period = by_period.is_known() && !by_period.is_far_from(now_.ratings);
    const bool suits_input =
        by_input.is_known() && !by_input.is_far_from(static_cast<double>(lines));
    const bool departs =
        (by_period.is_known() || by_input.is_known()) && !suits_period && !suits_input;
    if (by_period.is_known() && (suits_period || !suits_input))
      return add("ratings", now_.ratings, by_period.median, departs);
    add("ratings", by_input.is_known() ? static_cast<double>(lines) : now_.ratings, by_input.median,
        departs);
  }

  void compare_values() {
    const RatingSummary& fresh = fresh_.summary;
    const double typical = usual(&PeriodFigures::value).median;
    if (model_.takes_counts()) {
      const double ratio = now_.value / (std::isnan(typical) ? known_.mean_size() : typical);
      return add("typical_count", now_.value, now_.value / ratio,
                 now_.ratings >= fewest_cases && std::max(ratio, 1 / ratio) > 10);
    }
    const double mean = std::isnan(typical) ? known_.mean : typical;
    add("mean", fresh.mean, mean,
        std::abs(fresh.mean - mean) > known_.deviation * (0.6 + 2 / std::sqrt(now_.users)));
    add("deviation", fresh.deviation, known_.deviation,
        now_.users >= fewest_cases && fresh.deviation < known_.deviation / 4);
    const double slack = (known_.highest - known_.lowest) / 2;
    add("lowest", fresh.lowest, known_.lowest, fresh.lowest < known_.lowest - slack);
    add("highest", fresh.highest, known_.highest, fresh.highest > known_.highest + slack);
  }

  void compare_times() {
    if (!known_.has_times()) return;
    const auto dated = [](const RatingSummary& ratings) {
      return static_cast<double>(ratings.times.known) / static_cast<double>(ratings.ratings);
    };
    add("dated_share", dated(fresh_.summary), dated(known_),
        dated(fresh_.summary) < dated(known_) / 2);
    if (std::isnan(middle_) || !are_dated(known_)) return;
    const double leeway = 100 * seconds_per_day + length_;
    add("days_after_latest", (middle_ - known_.times.present) / seconds_per_day,
        length_ / 2 / seconds_per_day,
        middle_ > known_.times.present + leeway || middle_ < known_.times.start - leeway);
  }

  void compare_ids() {
    // Without periods, nothing says how many users usually join.
    const Usual joining = has_periods_ ? usual(&PeriodFigures::new_users) : Usual({});
    add("new_users", now_.new_users, joining.median,
        now_.new_users > fewest_cases + std::max(5 * joining.median, 2 * joining.most));
    for (const Side side : both_sides) {
      const Usual share =
          side == Side::items || has_periods_
              ? usual([&](const PeriodFigures& period) { return period.unknown[side]; })
              : Usual({});
      const double most = side == Side::items && !share.is_known() ? 0.8 : share.median;
      const double cases = side == Side::users ? now_.users : now_.ratings;
      add(side == Side::users ? "unknown_user_share" : "unknown_item_share", now_.unknown[side],
          share.median,
          cases >= fewest_cases && now_.unknown[side] > std::max((1 + most) / 2, most + 0.25));
    }
  }

  void compare_foresight() {
    const Foresight now = foresight_of(runtime_, model_, fresh_);
    const Foresight usual = usual_foresight(runtime_, model_, known_.times.present - 7 * length_);
    const double noise = 1 / std::sqrt(now.cases) + 1 / std::sqrt(usual.cases);
    const bool departs =
        model_.takes_counts()
            ? now.value - 0.5 + noise / 2 < (usual.value - 0.5) / 2 && usual.value > 0.5 + 2 * noise
            : now.value > usual.value * (1.2 + 2 * noise);
    add(model_.takes_counts() ? "own_item_preferred" : "rmse", now.value, usual.value,
        now.cases >= fewest_cases && departs);
  }

  Report figures = Report::Fields();
  std::vector<std::string> departures;

 private:
  template <class Field>
  [[nodiscard]] Usual usual(Field field) const {
    std::vector<double> values(before_.size());
    std::ranges::transform(before_, values.begin(), field);
    return Usual(values);
  }

  void add(const std::string& name, double value, double usual, bool departs) {
    const auto known = [](double number) { return std::isnan(number) ? Report() : Report(number); };
    figures.set(
        name, Report::Fields{{"new", known(value)}, {"usual", known(usual)}, {"departs", departs}});
    if (departs) departures.push_back(name);
  }

  const Runtime& runtime_;
  const TrainedModel& model_;
  const Ratings& fresh_;
  const RatingSummary& known_;
  double length_ = NAN;  ///< Of the new ratings' period,
  double middle_ = NAN;  ///< and its middle.
  bool has_periods_ = false;
  PeriodFigures now_;
  std::vector<PeriodFigures> before_;
};

}  // namespace

Report check(const Runtime& runtime, const TrainedModel& model, RatingsSource& ratings) {
  const Communicator& comm = runtime.comm;
  const auto lines = ratings.lines(comm, model.options.feedback(), model.known.provenance().ledger,
                                   model.known.provenance().events);
  note_input(runtime.notify, *lines);
  note_unlisted(runtime.notify, model.known.provenance().ledger);
  const Cut cut = ratings.selection().cut(comm, lines->summary.times, lines->provenance.zone);
  const Ratings chosen = cut ? cut.apply(comm, *lines) : Ratings();
  const Ratings* given = cut ? &chosen : lines.get();
  Report report = Report::Fields{{"figures", Report::Fields()},
                                 {"departures", Report::List()},
                                 {"already_added", lines->replays.size()}};
  if (given->summary.ratings == 0) return report;

  const Ratings fresh =
      merge(comm, {&given, 1}, {model.takes_counts() ? Repeats::add_up : Repeats::last_stands});
  Comparison comparison(runtime, model, fresh);
  comparison.compare_number(given->summary.ratings);
  comparison.compare_values();
  comparison.compare_times();
  comparison.compare_ids();
  comparison.compare_foresight();
  report.set({{"figures", comparison.figures}, {"departures", comparison.departures}});
  return report;
}

}  // namespace rankfold
