#include "models/trend/trend.hpp"

#include <numeric>
#include "core/spelling.hpp"
#include "models/common/rows.hpp"
#include "models/registry.hpp"

namespace rankfold {
namespace {

/// A pick counts half as much once this share of all picks has come after it.
constexpr double half_life = 0.03;

/// An item's own shares are drawn towards those of all items, as by so many more picks.
constexpr double prior_picks = 5;

/// Newcomers pick as light users do. For their list, no history weighs more than so many picks.
constexpr double light_length = 16;

/// The steps of time that ages tell apart.
constexpr std::size_t bins = 16384;

/// Sums are whole numbers in units of 2^−24, so that their order does not matter.
constexpr int unit_bits = 24;

/// An item's extras. A pair recurs if its value is above the item's least.
enum Column : std::uint8_t { dated = 1, recent_picks, pairs, least, at_least, light_picks };
static_assert(light_picks + 1 == Trend::columns);

// A part's numbers.
constexpr std::string_view counted_until = "present";
constexpr std::string_view half_life_in_time = "half_life";  ///< Of late, in seconds.
constexpr std::string_view all_dated = "dated";
constexpr std::string_view all_recent = "recent";
constexpr std::string_view recent_squares = "recent_squares";
constexpr std::string_view all_pairs = "pairs";
constexpr std::string_view all_recurring = "recurring";

/// The least of some values above zero, and how many have it.
struct Least {
  float value = 0;
  double count = 0;

  void add(Least that) {
    if (that.count == 0 || (count > 0 && that.value > value)) return;
    *this = {that.value, that.count + (that.value == value ? count : 0)};
  }
};

struct Tally {
  Count dated;
  Count recent;
  Count light;
  Count pairs;
  Least least;
};

double in_picks(Count sum) { return std::ldexp(static_cast<double>(sum), -unit_bits); }

/// How much the picks of each time count, as of the latest.
class Ages {
 public:
  /// It goes on from what these `numbers` have counted, and brings their times up to date.
  Ages(const Histories& histories, const TimeSummary& span, const TimeSummary& trained_on,
       Numbers& numbers)
      : span_(span),
        most_say_(std::clamp((numbers.at(all_dated) + static_cast<double>(span.known)) / 500, 64.0,
                             2048.0)) {
    const std::vector<Count> sums = histories.histogram(
        bins, [&](const Pick& pick) { return std::pair(bin_of(pick.time), weight_of(pick)); });
    const double earlier = numbers.at(all_dated);
    const double fresh = in_picks(std::reduce(sums.begin(), sums.end()));
    const double half = half_life * (earlier + fresh);
    double& until = numbers.at(counted_until);
    double& half_time = numbers.at(half_life_in_time);
    double later = 0;
    for (std::size_t bin = bins; bin-- > 0;) {
      const double time = span.start + static_cast<double>(bin) / scale_;
      // The latest count fully, however many they are.
      shares_[bin] = later > 0 ? std::exp2(-later / half) : 1;
      if (earlier > 0 && (bin < bin_of(until) || span.present < until)) {
        // A pick that comes late is as old as those of its time.
        shares_[bin] *= std::exp2((time - until) / half_time);
        continue;
      }
      if (earlier == 0 && later <= half) half_time = span.present - time + 1 / scale_;
      later += in_picks(sums[bin]);
    }
    earlier_share = later > 0 ? std::exp2(-later / half) : 1;
    // A few picks far beyond all others have a mistyped year.
    const bool is_astray =
        fresh < earlier / 100 && span.present - until > trained_on.present - trained_on.start;
    if (earlier == 0 || (span.present > until && !is_astray)) until = span.present;
  }

  /// In units. However long a history is, it has the say of a small share of all picks.
  [[nodiscard]] std::uint32_t weight_of(const Pick& pick) const {
    if (std::isnan(pick.time)) return 0;
    return static_cast<std::uint32_t>((1U << unit_bits) *
                                      std::min(1.0, most_say_ / static_cast<double>(pick.length)));
  }

  [[nodiscard]] double share_of(double time) const { return shares_[bin_of(time)]; }

  double earlier_share;  ///< What is left of the earlier picks' shares.

 private:
  [[nodiscard]] std::size_t bin_of(double time) const {
    return time > span_.start
               ? static_cast<std::size_t>((std::min(time, span_.present) - span_.start) * scale_)
               : 0;
  }

  TimeSummary span_;
  double most_say_;
  double scale_ = (bins - 1) / (span_.present - span_.start + 1e-9);
  std::vector<double> shares_ = std::vector<double>(bins);
};

}  // namespace

Trend::Trend(Weights given, Feedback feedback, const TimeSummary& times)
    : Counting(feedback, times), weights(given) {
  for (const char* name : {"dated", "recent", "pairs", "least", "at_least", "recent_light"})
    layout.add_column(Side::items, {name});
  for (const auto name : {counted_until, half_life_in_time, all_dated, all_recent, recent_squares,
                          all_pairs, all_recurring})
    layout.numbers.declare(name, {0});
  if (has_clock()) {
    regimen.hyperparameters = {Hyperparameter::of_lists(option::trend_weight, weights.trend),
                               Hyperparameter::of_lists(option::recent_weight, weights.recent)};
  }
  if (only_likes) {
    regimen.hyperparameters.push_back(
        Hyperparameter::of_lists(option::repeat_weight, weights.repeats));
  }
}

void Trend::count(const Histories& histories, const TimeSummary& times, Part& part) const {
  Numbers& numbers = part.numbers;
  const Ages ages(histories, times, trained_on, numbers);

  struct Note {
    std::uint32_t dated;
    std::uint32_t recent;
    std::uint32_t light;
    float value;
  };
  Factors& items = part[Side::items];
  Buffer<Tally> tallies(items.size());
  histories.tell_items(
      [&](const Pick& pick) {
        const std::uint32_t weight = ages.weight_of(pick);
        const double share = ages.share_of(pick.time);
        const double light = std::min(1.0, light_length / static_cast<double>(pick.length));
        // A rating is the same however often it is given.
        return Note{
            weight, static_cast<std::uint32_t>(weight * share),
            static_cast<std::uint32_t>(std::min<double>(weight, light * (1U << unit_bits)) * share),
            only_likes ? pick.value : 1};
      },
      [&](Count item, const Note& note) {
        Tally& tally = tallies[item];
        tally.dated += note.dated;
        tally.recent += note.recent;
        tally.light += note.light;
        ++tally.pairs;
        tally.least.add({note.value, 1});
      });

  const std::vector<double> totals =
      histories.sum(sums_over(items.size(), 5, [&](Count i, std::span<ExactSum> sums) {
        float* item = items.extras(i);
        Tally& tally = tallies[i];
        tally.least.add({item[least], item[at_least]});
        item[dated] += static_cast<float>(in_picks(tally.dated));
        for (const auto& [column, sum] :
             {std::pair(recent_picks, tally.recent), {light_picks, tally.light}})
          item[column] = static_cast<float>(item[column] * ages.earlier_share + in_picks(sum));
        item[pairs] += static_cast<float>(tally.pairs);
        item[least] = tally.least.value;
        item[at_least] = static_cast<float>(tally.least.count);
        sums[0] += item[dated];
        sums[1] += item[recent_picks];
        sums[2] += double{item[recent_picks]} * item[recent_picks];
        sums[3] += item[pairs];
        sums[4] += item[pairs] - item[at_least];
      }));
  std::size_t next = 0;
  for (const auto name : {all_dated, all_recent, recent_squares, all_pairs, all_recurring})
    numbers.at(name) = totals[next++];
}

double Trend::present(const Numbers& numbers) const { return numbers.at(counted_until); }

Trend::Totals::Totals(const Numbers& numbers)
    : recent_share(numbers.at(all_dated) > 0 ? numbers.at(all_recent) / numbers.at(all_dated) : 0),
      recent_length(std::sqrt(numbers.at(recent_squares))),
      recurring_share(numbers.at(all_recurring) / std::max(numbers.at(all_pairs), 1.0)) {}

float Trend::recent(const float* item) { return item[recent_picks]; }

float Trend::recent_of_light_users(const float* item) { return item[light_picks]; }

float Trend::factor(const float* item, const Totals& totals) const {
  if (totals.recent_share == 0) return 1;
  const double rise =
      (item[recent_picks] / totals.recent_share + prior_picks) / (item[dated] + prior_picks);
  return static_cast<float>(std::pow(rise, weights.trend));
}

float Trend::recurrence(const float* item, const Totals& totals, float value) {
  const double share = (item[pairs] - item[at_least] + prior_picks * totals.recurring_share) /
                       (item[pairs] + prior_picks);
  const float times = std::clamp(item[least] > 0 ? value / item[least] : value, 1.0F, 1e12F);
  return std::pow(times, 0.8F) - 1 + static_cast<float>(2 * share);
}

ComponentFactory read_trend(OptionReader& reader, const ModelKind& main, std::uint64_t /*seed*/) {
  if (reader.get(option::timeless) || !lists_go_by_interest(reader, main)) return {};
  Trend::Weights weights;
  weights.trend = reader.find(option::trend_weight).value_or(weights.trend);
  weights.recent = reader.find(option::recent_weight).value_or(weights.recent);
  if (main.feedback == Feedback::counts)
    weights.repeats = reader.find(option::repeat_weight).value_or(weights.repeats);
  return [weights, feedback = main.feedback](const RatingSummary& data) -> Component {
    if (!data.times.are_ordered() || (!data.times.is_clock() && feedback != Feedback::counts))
      return {};
    return {
        .method = std::make_unique<Trend>(weights, feedback, data.times),
        .name = std::string(trend_component),
        .sweeps = 1,
        .heading = "Trend",
        .note = data.times.is_clock()
                    ? fmt::format("lists will be for the time after training ({} leaves it out)",
                                  option::timeless)
                    : "none, since the times are only positions in each user's history"};
  };
}

}  // namespace rankfold
