#include "training/loop/bulk.hpp"

#include <cmath>
#include <numeric>

#include "core/parallel.hpp"
#include "data/rating_view.hpp"
#include "data/row_lengths.hpp"
#include "models/common/rows.hpp"

namespace rankfold {
namespace {

/// In a shorter row, equal ratings may well be chance.
constexpr Count telling_length = 10;

/// A row that is longer than this dwarfs all but a few others, and is not just the head of a long
/// tail: a gap parts it from them. Collective.
Count giant_length(const Communicator& comm, const Dictionary& ids) {
  constexpr double few = 32;
  const RowLengths lengths = lengths_of(comm, ids.own_counts());
  std::size_t ordinary = lengths.size();
  double longer = 0;
  while (ordinary > 0 && longer < few) longer += lengths[--ordinary].rows;
  for (std::size_t at = ordinary + 1; longer >= few && at < lengths.size(); ++at) {
    const Count below = lengths[at - 1].longest;
    if (lengths[at].longest > std::max({4 * below, 8 * lengths[ordinary].longest, Count{1000}}))
      return below;
  }
  return ~Count{0};
}

/// Ascending. Collective.
std::vector<RowNumber> giant_items(const Communicator& comm, const Dictionary& items) {
  const Count length = giant_length(comm, items);
  std::vector<RowNumber> own;
  for (std::size_t i = 0; i < items.own().size(); ++i) {
    if (items.own_counts()[i] > length) own.push_back(items.own().begin + i);
  }
  return comm.all_gather<RowNumber>(own);
}

enum class Habit : std::uint8_t {
  ordinary,
  monotone,  ///< Nearly all ratings are the same.
  gigantic,  ///< A giant row, or mostly giant items.
};

/// What all users' habits say about the monotone ones.
struct Census {
  /// By length, with all from telling_length on in the last.
  std::array<Count, telling_length + 1> users{};
  std::array<Count, telling_length + 1> monotone{};
  std::array<Count, max_levels> singles{};  ///< The users with one rating, by its level.
  /// Neighbouring ratings in the long rows of ordinary users, and those of them that are equal.
  std::array<Count, 2> pairs{};

  /// Where most ratings are alike anyway, monotony is no sign of anything. Nor is it in short rows,
  /// unless nearly all of them have it.
  [[nodiscard]] bool is_telling(Count length, std::size_t level) const {
    if (5 * pairs[1] >= 3 * pairs[0]) return false;
    return length >= telling_length ||
           8 * (length == 1 ? singles[level] : monotone[length]) > 7 * users[length];
  }
};

/// Zero for continuous ratings.
std::size_t level_of(const RatingSummary& data, float value) {
  return data.is_ordinal() ? std::ranges::lower_bound(data.levels, value) - data.levels.begin() : 0;
}

/// For a row of ratings, which it adds to the census.
Habit habit_of(const Ratings& ratings, Range row, Census& census) {
  const RatingValues& values = ratings.by_user.values;
  const Count length = std::min(row.size(), telling_length);
  ++census.users[length];
  if (length == 1 && ratings.summary.is_ordinal())
    ++census.singles[level_of(ratings.summary, values[row.begin])];
  Count equal = 0;
  for (Count at = row.begin + 1; at < row.end; ++at) equal += values[at] == values[at - 1] ? 1 : 0;
  if (5 * equal >= 4 * (row.size() - 1)) {
    ++census.monotone[length];
    return Habit::monotone;
  }
  if (length == telling_length) {
    census.pairs[0] += row.size() - 1;
    census.pairs[1] += equal;
  }
  return Habit::ordinary;
}

/// The number of ratings of each of this rank's users, but zero for a bot. Collective.
std::vector<Count> counts_without_bots(const Communicator& comm, const Ratings& ratings,
                                       Feedback feedback) {
  const RatingMatrix& matrix = ratings.by_user;
  const Count giant = giant_length(comm, ratings.ids.users);
  const std::vector<RowNumber> giants = giant_items(comm, ratings.ids.items);
  std::vector<Habit> habits(matrix.rows.size());
  PerThread<Census> tallies;
  parallel_chunks(habits.size(), 256, [&](Range rows, int thread) {
    RatingColumns::Reader columns(matrix.columns);
    for (Count i = rows.begin; i < rows.end; ++i) {
      const Range row = matrix.positions(i);
      const Count of_giants = std::ranges::count_if(
          giants, [&](RowNumber item) { return std::ranges::binary_search(columns(row), item); });
      if (row.size() > giant || 2 * of_giants > row.size()) {
        habits[i] = Habit::gigantic;
      } else if (feedback == Feedback::ratings && !row.empty()) {
        habits[i] = habit_of(ratings, row, tallies[thread]);
      }
    }
  });
  Census census;
  const auto add_up = [&](auto member) {
    auto& sums = census.*member;
    for (int thread = 0; thread < thread_count(); ++thread)
      std::ranges::transform(sums, tallies[thread].*member, sums.begin(), std::plus());
    comm.sum_in_place(sums);
  };
  add_up(&Census::users);
  add_up(&Census::monotone);
  add_up(&Census::singles);
  add_up(&Census::pairs);

  std::vector<Count> counts(habits.size());
  parallel_chunks(habits.size(), 4096, [&](Range rows, int) {
    for (Count i = rows.begin; i < rows.end; ++i) {
      const Range row = matrix.positions(i);
      const bool is_bot =
          habits[i] == Habit::gigantic ||
          (habits[i] == Habit::monotone &&
           census.is_telling(row.size(), level_of(ratings.summary, matrix.values[row.begin])));
      counts[i] = is_bot ? 0 : row.size();
    }
  });
  return counts;
}

/// Adds the statistics of the values of the users who have `counts`. Collective.
void summarise(const Communicator& comm, const Ratings& ratings, std::span<const Count> counts,
               BulkSummary& summary) {
  const RatingSummary& all = ratings.summary;
  enum Sum : std::size_t { excesses, squares, first_level };
  const std::size_t levels = all.is_ordinal() ? all.levels.size() : 0;
  const std::vector<double> totals = comm.sum(
      sums_over(counts.size(), first_level + levels, [&](Count i, std::span<ExactSum> terms) {
        std::array<double, first_level + max_levels> sums{};
        for (Count j = 0; j < counts[i]; ++j) {
          const float value = ratings.by_user.values[ratings.by_user.offsets[i] + j];
          sums[excesses] += value - all.mean;
          sums[squares] += (value - all.mean) * (value - all.mean);
          sums[first_level + level_of(all, value)] += 1;
        }
        for (std::size_t s = 0; s < terms.size(); ++s) terms[s] += sums[s];
      }));
  const auto count = static_cast<double>(summary.ratings);
  const double excess = totals[excesses] / count;
  summary.mean = all.mean + excess;
  summary.deviation = std::sqrt(std::max(totals[squares] / count - excess * excess, 0.0));
  summary.level_counts.assign(totals.begin() + first_level, totals.end());
}

Count rated_rows(const Communicator& comm, std::span<const Count> counts) {
  return comm.sum(Count(counts.size() - std::ranges::count(counts, 0)));
}

}  // namespace

Bulk Bulk::of(const Communicator& comm, const Ratings& ratings, Feedback feedback) {
  Bulk bulk{.counts = {.users = counts_without_bots(comm, ratings, feedback)}};
  const Count users = rated_rows(comm, bulk.counts.users);
  const Count kept = comm.sum(std::reduce(bulk.counts.users.begin(), bulk.counts.users.end()));

  // A few bots do no harm, and too small a bulk has nothing to teach.
  constexpr Count least_bulk = 1000;
  const RatingSummary& all = ratings.summary;
  const bool are_many =
      4 * static_cast<double>(users) < 3 * all.rated(Side::users) || 8 * kept < 7 * all.ratings;
  if (!are_many || kept < least_bulk) return {};
  const std::vector<bool> left_out = bulk.outside(ratings.by_user);
  bulk.counts.items =
      RatingView{&ratings.by_user, true, &left_out}.own_counts(comm, ratings.ids.items.rows());
  bulk.summary = {.rows = {users, rated_rows(comm, bulk.counts.items)}, .ratings = kept};
  summarise(comm, ratings, bulk.counts.users, bulk.summary);
  return bulk;
}

std::vector<bool> Bulk::outside(const RatingMatrix& by_user) const {
  return by_user.where(
      [&](const Entry& entry, Count) { return counts.users[entry.row - by_user.rows.begin] == 0; });
}

}  // namespace rankfold
