#include "inference/measures/list_quality.hpp"

#include <fmt/format.h>

#include <atomic>
#include <cmath>

#include "comm/router.hpp"

namespace rankfold {
namespace {

double discount(Count place) { return 1 / std::log2(static_cast<double>(place) + 2); }

/// Zero for none.
double mean_at(const Buffer<Count>& counts, Range positions) {
  const Count sum = std::reduce(counts.data() + positions.begin, counts.data() + positions.end);
  return static_cast<double>(sum) / static_cast<double>(std::max(positions.size(), Count{1}));
}

}  // namespace

ListMeasures measure_list(std::span<const Scored> list, std::span<const RowNumber> relevant,
                          Count cutoff) {
  ListMeasures measures;
  double hits = 0;
  for (Count place = 0; place < std::min<Count>(cutoff, list.size()); ++place) {
    if (list[place].item == no_row) break;
    if (!std::ranges::binary_search(relevant, list[place].item)) continue;
    const double precision = ++hits / static_cast<double>(place + 1);
    measures.ndcg += discount(place);
    measures.map += precision;
    if (hits == 1) measures.mrr = precision;
  }
  if (hits == 0) return measures;
  const Count reachable = std::min<Count>(cutoff, relevant.size());
  double ideal_gain = 0;
  for (Count place = 0; place < reachable; ++place) ideal_gain += discount(place);
  measures.recall = hits / static_cast<double>(relevant.size());
  measures.precision = hits / static_cast<double>(cutoff);
  measures.ndcg /= ideal_gain;
  measures.map /= static_cast<double>(reachable);
  measures.hit_rate = 1;
  return measures;
}

std::string measure_key(std::string_view measure, std::span<const Count> cutoffs,
                        std::size_t index) {
  return cutoffs.size() == 1 ? std::string(measure) : fmt::format("{}@{}", measure, cutoffs[index]);
}

ListTally::ListTally(const Communicator& comm, const KnownRatings& known,
                     std::span<const Count> cutoffs, std::span<const std::string_view> baselines,
                     std::size_t segments)
    : comm_(comm),
      known_(known),
      items_(known.ids(comm, Side::items)),
      cutoffs_(cutoffs),
      baselines_(baselines),
      sums_(segments, block_at(cutoffs.size(), 0)),
      best_places_(listers(), listed(items_.own().size(), [](Count) { return no_row; })) {}

std::vector<ListMeasures> ListTally::add(std::span<const std::vector<Scored>> lists,
                                         const RatingMatrix& relevant,
                                         std::span<const RowNumber> segments) {
  const std::size_t top = lists[0].size() / std::max<std::size_t>(segments.size(), 1);
  const Buffer<Count> wanted_counts = known_.counts_of(comm_, Side::items, relevant.columns);
  std::vector<Buffer<Count>> counts(listers());
  for (std::size_t lister = 0; lister < listers(); ++lister)
    counts[lister] = note_places(lister, lists[lister], top);

  std::vector<ListMeasures> all(segments.size() * cutoffs_.size());
  sums_.add(segments, [&](Count user, ExactSum* sums) {
    const auto wanted = relevant.columns_at(relevant.positions(user));
    sums[users] += 1;
    sums[wanted_popularity] += mean_at(wanted_counts, relevant.positions(user));
    for (std::size_t cutoff = 0; cutoff < cutoffs_.size(); ++cutoff) {
      ListMeasures& own = all[user * cutoffs_.size() + cutoff];
      for (std::size_t lister = 0; lister < listers(); ++lister) {
        const auto list =
            std::span(lists[lister]).subspan(user * top, std::min(top, cutoffs_[cutoff]));
        const Count length = std::ranges::find(list, no_row, &Scored::item) - list.begin();
        const ListMeasures found = measure_list(list, wanted, cutoffs_[cutoff]);
        if (lister == 0) own = found;
        sums[block_at(cutoff, lister)] +=
            mean_at(counts[lister], {user * top, user * top + length});
        if (own.hit_rate + found.hit_rate == 0) continue;
        for (std::size_t measure = 0; measure < list_measures.size(); ++measure) {
          const auto field = list_measures[measure].second;
          ExactSum* sum = &sums[measure_at(cutoff, lister, measure)];
          *sum += found.*field;
          PowerSums::add(own.*field - (lister == 0 ? 0 : found.*field), sum + 1);
        }
      }
    }
  });
  return all;
}

Buffer<Count> ListTally::note_places(std::size_t lister, std::span<const Scored> lists,
                                     std::size_t top) {
  using Place = std::array<RowNumber, 2>;
  return ask_owners(
      comm_,
      listed(lists.size(), [&](Count at) { return Place{lists[at].item, RowNumber(at % top)}; }),
      [&](Place place) {
        return place[0] == no_row ? comm_.rank() : items_.rows().owner(place[0]);
      },
      [&](Place place) -> Count {
        if (place[0] == no_row) return 0;
        const Count own = place[0] - items_.own().begin;
        const std::atomic_ref best(best_places_[lister][own]);
        for (RowNumber known = best; place[1] < known;) best.compare_exchange_weak(known, place[1]);
        return items_.own_counts()[own];
      });
}

Report::Fields ListTally::means(std::span<const double> sums, std::size_t lister,
                                bool is_of_all) const {
  Report::Fields fields;
  for (std::size_t cutoff = 0; cutoff < cutoffs_.size(); ++cutoff) {
    const auto set = [&](std::string_view name, Report value) {
      fields.emplace_back(measure_key(name, cutoffs_, cutoff), std::move(value));
    };
    for (std::size_t measure = 0; measure < list_measures.size(); ++measure)
      set(list_measures[measure].first, sums[measure_at(cutoff, lister, measure)] / sums[users]);
    if (is_of_all) {
      const Count items =
          comm_.sum(Count(std::ranges::count_if(best_places_[lister], [&](RowNumber place) {
            return place < cutoffs_[cutoff] && place != no_row;
          })));
      set("coverage", static_cast<double>(items) / static_cast<double>(items_.size()));
    }
    const double wanted = sums[wanted_popularity];
    set("popularity_bias", wanted > 0 ? sums[block_at(cutoff, lister)] / wanted : Report());
  }
  return fields;
}

Report ListTally::lead(std::span<const double> sums, std::size_t cutoff,
                       std::size_t measure) const {
  const auto sum_of = [&](std::size_t lister) { return sums[measure_at(cutoff, lister, measure)]; };
  const auto leads_over = [&](std::size_t lister) {
    return PowerSums{sums[users], sums.subspan(measure_at(cutoff, lister, measure) + 1)};
  };
  std::size_t best = 1;
  // Which baseline is the best is in doubt too, so the lower end has to hold for each.
  double low = 1;
  for (std::size_t lister = 1; lister < listers(); ++lister) {
    if (sum_of(lister) > sum_of(best)) best = lister;
    low = std::min(low, interval_of_lead(leads_over(lister)).low);
  }
  return report_lead(baselines_[best - 1], (sum_of(0) - sum_of(best)) / sums[users],
                     {low, interval_of_lead(leads_over(best)).high},
                     leads_over(best).sums[1] == 0 && sum_of(0) > 0);
}

std::vector<Report::Fields> ListTally::finish() const {
  const std::vector<std::vector<double>> totals = sums_.totals(comm_);
  std::vector<Report::Fields> groups;
  for (const std::span<const double> sums : totals) {
    Report::Fields& fields = groups.emplace_back();
    if (sums[users] == 0) continue;
    const bool is_of_all = groups.size() == totals.size();
    fields = means(sums, 0, is_of_all);
    fields.emplace(fields.begin(), "ranked_users", static_cast<Count>(sums[users]));
    for (std::size_t lister = 1; lister < listers(); ++lister)
      fields.emplace_back(baselines_[lister - 1], means(sums, lister, is_of_all));
    if (baselines_.empty()) continue;
    Report intervals;
    Report leads;
    for (std::size_t cutoff = 0; cutoff < cutoffs_.size(); ++cutoff) {
      for (std::size_t measure = 0; measure < list_measures.size(); ++measure) {
        const std::string key = measure_key(list_measures[measure].first, cutoffs_, cutoff);
        const PowerSums values{sums[users], sums.subspan(measure_at(cutoff, 0, measure) + 1)};
        intervals.set(key, interval_of_measure(values).report());
        leads.set(key, lead(sums, cutoff, measure));
      }
    }
    fields.emplace_back("intervals", intervals);
    fields.emplace_back("leads", leads);
  }
  return groups;
}

}  // namespace rankfold
