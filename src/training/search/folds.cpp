#include "training/search/folds.hpp"

#include "core/units.hpp"
#include "data/dates/times.hpp"
#include "data/merge.hpp"
#include "data/rating_view.hpp"
#include "data/splits/split.hpp"
#include "inference/measures/test_pairs.hpp"
#include "ingest/input_files.hpp"
#include "training/positions.hpp"

namespace rankfold {
namespace {

/// Those who have ratings both in a slice and before it.
Count returning_users(const Communicator& comm, const RatingMatrix& matrix, Period slice) {
  return comm.sum(parallel_sum(matrix.rows.size(), 256, [&](Range users) {
    Count count = 0;
    for (Count user = users.begin; user < users.end; ++user) {
      bool is_known = false;
      bool returns = false;
      for (Count at = matrix.offsets[user]; at < matrix.offsets[user + 1]; ++at) {
        const double time = matrix.times[at];
        is_known = is_known || !(time >= slice.from);
        returns = returns || (time >= slice.from && time < slice.until);
      }
      count += is_known && returns ? 1 : 0;
    }
    return count;
  }));
}

/// Whether there are repeats, and each can be read again with its time.
bool can_read_repeats(const Communicator& comm, const RatingsSource& source, const Ratings& all) {
  const std::optional<Input>& input = source.input();
  if (all.provenance.repeats == 0 || all.summary.times.known < all.summary.ratings || !input ||
      !source.needs_sorting(comm))
    return false;
  const std::vector<Path> paths = paths_of(*input);
  return paths.empty() || std::ranges::count(list_input_files(comm, paths),
                                             DataFile::Kind::prepared, &DataFile::kind) == 0;
}

/// Whether many pairs are sums of several picks, here or before they were written.
bool are_sums(const Ratings& all) {
  const RatingSummary& data = all.summary;
  if (all.provenance.repeats > 0)
    return all.provenance.repeats_added && 20 * all.provenance.repeats > data.ratings;
  const Count usual = data.level_counts.empty() ? 0 : std::ranges::max(data.level_counts);
  return !all.provenance.count_name.empty() && 20 * (data.ratings - usual) > data.ratings;
}

/// Some ratings of the `whole`, with all its ids and features.
std::shared_ptr<const Ratings> with_ids_of(const Communicator& comm, const Ratings& whole,
                                           RatingMatrix matrix) {
  const auto part = std::make_shared<Ratings>(
      Ratings{whole.ids, std::move(matrix), whole.summary, whole.provenance, whole.features});
  for (const Side side : both_sides) {
    part->ids[side].set_counts(
        RatingView{&part->by_user, side == Side::items}.own_counts(comm, whole.ids[side].rows()));
  }
  part->summarise(comm);
  part->count_likes(comm);
  return part;
}

}  // namespace

std::vector<FoldRule> FoldRule::at_random(std::uint64_t seed, Count folds) {
  std::vector<FoldRule> rules(folds);
  for (Count i = 0; i < folds; ++i) rules[i].drawn = HoldoutRule::fold(seed, i, folds);
  return rules;
}

std::vector<FoldRule> FoldRule::forward(const Runtime& runtime, const RatingsSource& source,
                                        const Ratings& ratings, Count enough_users) {
  constexpr Count fewest_users = 100;
  if (!ratings.summary.times.are_ordered() || times_are_positions(runtime.comm, ratings)) return {};
  // A pair that goes on would take its whole past into the slice. What is left would seem to be
  // recent only where it has stopped, and so teach the opposite of a trend.
  if (are_sums(ratings) && !can_read_repeats(runtime.comm, source, ratings)) {
    runtime.notify.warn(
        "{} has only the last time of each pair's counts, so ratings are held out at random; give "
        "a line for each event to validate on the last period",
        source.name());
    return {};
  }
  for (const double share : {0.05, 0.1}) {
    std::vector<FoldRule> rules;
    Count users = 0;
    double until = HUGE_VAL;
    for (int i = 1; i <= 3 && users < enough_users; ++i) {
      const Period slice{time_at_share(runtime.comm, ratings, 1 - i * share), until};
      const Count found = returning_users(runtime.comm, ratings.by_user, slice);
      // So few would only add noise, and are left to the next slice.
      if (3 * found < fewest_users) continue;
      rules.push_back({.slice = slice});
      users += found;
      until = slice.from;
    }
    if (users >= fewest_users) return rules;
  }
  runtime.notify.warn(
      "too few users have ratings both late and earlier to validate on the last period, so ratings "
      "are held out at random");
  return {};
}

std::shared_ptr<const LoadedRatings> FoldRule::part(const Communicator& comm,
                                                    const RatingsSource& source, const Ratings& all,
                                                    bool is_test) const {
  // A pair may recur in a slice, and its past must not depend on that.
  if (slice && can_read_repeats(comm, source, all)) {
    if (auto lines = source.between(comm, is_test ? *slice : Period{.until = slice->from}))
      return lines;
  }
  const RatingMask chosen = all.by_user.where([&](const Entry& entry, Count at) {
    if (!slice) return drawn && drawn->draws(entry.row, entry.column) == is_test;
    const double time = all.by_user.times[at];
    return time >= slice->from ? is_test && time < slice->until : !is_test;
  });
  return std::make_shared<LoadedRatings>(LoadedRatings{sample_of(comm, all, chosen)});
}

std::string describe_folds(std::span<const FoldRule> rules) {
  const std::optional<Period>& earliest = rules.back().slice;
  if (!earliest) return plural(rules.size(), "fold");
  return fmt::format("the time from {} on, in {}", format_time(earliest->from),
                     plural(rules.size(), "slice"));
}

Fold::Fold(const Communicator& comm, const TrainingRun& run, const FoldRule& rule,
           Feedback feedback)
    : training(run.whole()) {
  const Ratings& all = *run.whole().ratings;
  const Partition& users = all.ids.users.rows();
  if (rule.drawn) {
    Holdout holdout = hold_out(comm, all, *rule.drawn);
    holdout.is_held.flip();
    training = {comm, with_ids_of(comm, all, all.by_user.selected(holdout.is_held)), feedback};
    held_out = std::move(holdout.held_out);
  } else if (rule.slice) {
    RatingMatrix before =
        match(comm, *rule.part(comm, run.source(), all, false), all.ids).to_matrix(comm, users);
    training = {comm, with_ids_of(comm, all, std::move(before)), feedback};
    const auto later = rule.part(comm, run.source(), all, true);
    held_out = TestPairs(comm, *later, "a slice of time", KnownRatings(training.ratings),
                         run.options().includes_seen)
                   .matched()
                   .to_matrix(comm, users);
  } else {
    held_out = run.validation().value_or(empty_rows(all.by_user.rows));
  }
  const std::span<const Count> trained = training.bulk.counts_in(*training.ratings).users;
  held_out = held_out.filtered(
      [&](const Entry& entry, Count) { return trained[entry.row - all.by_user.rows.begin] > 0; });
  if (!comm.any(held_out.size() > 0))
    refuse("there are too few ratings to hold any out; raise {}", option::holdout);
}

RatingsSource Fold::sample_for_lists(const Communicator& comm) const {
  const Ratings& all = *training.ratings;
  Ratings held{
      .ids = all.ids, .by_user = sample_of_users(comm, held_out), .provenance = all.provenance};
  held.summarise(comm);
  const auto sample = std::make_shared<LoadedRatings>(
      LoadedRatings{sample_of(comm, held, RatingMask(held.by_user.size(), true))});
  return {"the validation ratings", [sample](const Communicator&) { return *sample; }};
}

}  // namespace rankfold
