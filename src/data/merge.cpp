#include "data/merge.hpp"

#include "comm/router.hpp"
#include "data/building/waiting_ids.hpp"
#include "data/packing/packing_assembler.hpp"
#include "data/rating_view.hpp"
#include "data/statistics.hpp"

namespace rankfold {
namespace {

/// Fewer lines than this may look like earlier ones by chance.
constexpr Count no_accident = 100;

/// The ids of all parts, each with the number of its lines.
Dictionary joined_ids(const Communicator& comm, std::span<const Ratings* const> parts, Side side) {
  WaitingIds waiting(comm);
  for (const Ratings* part : parts) {
    const Dictionary& ids = part->ids[side];
    // A model without history has counts, but brings no ratings.
    const bool has_matrix = comm.any(part->by_user.size() > 0);
    in_rounds(comm, ids.own().size(), bulk_length(comm), [&](Range chunk) {
      const Buffer<Count> none(has_matrix ? 0 : chunk.size());
      waiting.check_in(slice(ids.own_ids(), chunk),
                       has_matrix ? ids.own_counts().subspan(chunk.begin, chunk.size()) : none);
    });
  }
  return waiting.finish(side);
}

/// The ids that have `counts` above zero or are spare, and each own id's row among them.
Dictionary remaining_ids(const Communicator& comm, const Dictionary& all,
                         std::span<const Count> counts, const std::vector<bool>& spare,
                         Buffer<RowNumber>& numbers) {
  const Bins stays(counts.size(), 2,
                   [&](std::size_t i) { return counts[i] == 0 && (spare.empty() || !spare[i]); });
  const auto kept = stays[0];
  const Count first = comm.partition_of(kept.size()).range(comm.rank()).begin;
  numbers = Buffer<RowNumber>(counts.size());
  Buffer<Count> kept_counts(kept.size());
  parallel_steps(counts.size(), [&](Count j) {
    numbers[stays.order[j]] = j < kept.size() ? first + j : no_row;
    if (j < kept.size()) kept_counts[j] = counts[kept[j]];
  });
  IdList ids;
  ids.assign(kept.size(), [&](Count j) { return all.own_ids()[kept[j]]; });
  return {comm, std::move(ids), kept_counts};
}

/// Counts the ratings of `given` whose pair is in `all`, which has the same rows, and for whose
/// positions in the two `holds` is true.
template <class Holds>
Count count_matches(const Communicator& comm, const RatingMatrix& given, const RatingMatrix& all,
                    Holds holds) {
  return comm.sum(parallel_sum(given.size(), task_length, [&](Range chunk) {
    Count count = 0;
    RatingColumns::Reader columns(all.columns);
    given.for_each(chunk, [&](const Entry& entry, Count at) {
      const Range row = all.positions(entry.row - all.rows.begin);
      const auto items = columns(row);
      const auto found = std::ranges::lower_bound(items, entry.column);
      if (found != items.end() && *found == entry.column)
        count += holds(at, row.begin + (found - items.begin())) ? 1 : 0;
    });
    return count;
  }));
}

}  // namespace

Ratings merge(const Communicator& comm, std::span<const Ratings* const> parts, MergeRule rule) {
  PerSide<Dictionary> ids;
  for (const Side side : both_sides) ids[side] = joined_ids(comm, parts, side);
  TimeGrid grid;
  grid.add(rule.present);
  LevelFinder finder;
  bool is_coded = rule.repeats != Repeats::add_up;
  Provenance provenance{.has_values = false};
  std::vector<const Ratings*> rated;
  for (const Ratings* part : parts) {
    provenance.add(part->provenance);
    if (!comm.any(part->by_user.size() > 0)) continue;
    rated.push_back(part);
    grid += grid_of(part->summary.times);
    is_coded = is_coded && !part->by_user.values.levels.empty();
    for (const float level : part->by_user.values.levels) finder.add(level);
  }
  PackingAssembler assembler(ids.users.own(), ids.users.own_counts(),
                             is_coded ? finder.levels(Communicator::alone()) : std::vector<float>(),
                             grid, rule);
  for (const Ratings* part : rated)
    match(comm, *part, ids).deliver(comm, ids.users.rows(), assembler);
  Ratings merged = assembled(comm, std::move(ids), std::move(assembler).finish(), rule.repeats);
  provenance.repeats += merged.provenance.repeats;
  if (rule.repeats != Repeats::keep) provenance.repeats_added = merged.provenance.repeats_added;
  merged.provenance = std::move(provenance);
  merged.count_likes(comm);
  return merged;
}

RatingMatrix merge(const RatingMatrix& kept, const RatingMatrix& fresh, MergeRule rule) {
  std::vector<Count> counts(kept.rows.size());
  for (std::size_t i = 0; i < counts.size(); ++i)
    counts[i] = kept.positions(i).size() + fresh.positions(i).size();
  TimeGrid grid = kept.times.grid();
  (grid += fresh.times.grid()).add(rule.present);
  MatrixAssembler assembler(kept.rows, counts, {}, grid);
  for (const RatingMatrix* part : {&kept, &fresh})
    assembler.place(part->entries({0, part->size()}), part->times.read({0, part->size()}));
  return std::move(assembler).finish(rule);
}

Ratings derive(const Communicator& comm, const Ratings& whole, const RatingMask& chosen,
               const SpareIds& spare) {
  Ratings cut{.ids = {.items = whole.ids.items},
              .by_user = whole.by_user.selected(chosen),
              .summary = whole.summary};
  RenumberedRatings renumbered{cut, {}};
  Ratings result{.provenance = whole.provenance};
  for (const Side side : both_sides) {
    const Dictionary& all = whole.ids[side];
    const auto counts = RatingView{&cut.by_user, side == Side::items}.own_counts(comm, all.rows());
    result.ids[side] = remaining_ids(comm, all, counts, spare[side], renumbered.numbers[side]);
  }
  result.by_user = renumbered.to_matrix(comm, result.ids.users.rows());
  result.summarise(comm);
  result.count_likes(comm);
  return result;
}

Ratings sample_of(const Communicator& comm, const Ratings& whole, const RatingMask& chosen) {
  Ratings sample = derive(comm, whole, chosen);
  sample.provenance = whole.provenance.of_sample();
  sample.provenance.ledger.entries = {entry_for(sample.summary)};
  return sample;
}

Ratings only_ids(const Dictionary& ids, Side side) {
  Ratings ratings{.provenance = {.has_values = false}};
  ratings.ids[side] = ids;
  return ratings;
}

Count common_pairs(const Communicator& comm, const Ratings& some, const Ratings& all) {
  return count_matches(comm, match(comm, some, all.ids).to_matrix(comm, all.ids.users.rows()),
                       all.by_user, [](Count, Count) { return true; });
}

bool may_repeat_events(const RatingSummary& old, const RatingSummary& lines) {
  return old.has_times() && lines.times.known >= no_accident &&
         lines.times.earliest <= old.times.latest;
}

Count repeated_events(const Communicator& comm, const Ratings& old, const Ratings& lines) {
  if (!may_repeat_events(old.summary, lines.summary)) return 0;
  const double latest = old.summary.times.latest;
  const RatingMatrix& all = old.by_user;
  const auto is_past = [&](const Entry&, Count at) { return lines.by_user.times[at] <= latest; };
  const Count past = comm.sum(lines.by_user.filtered(is_past).size());
  if (past < no_accident) return 0;

  const RatingMatrix given = match(comm, lines, old.ids).to_matrix(comm, old.ids.users.rows());
  const auto count_where = [&](auto holds) {
    return count_matches(comm, given, all, [&](Count at, Count stored) {
      return holds(given.times[at], all.times[stored]);
    });
  };
  const Count covered = count_where(std::less_equal());
  const Count same = count_where(std::equal_to());
  return covered >= past - past / 100 && same >= std::max(no_accident, past / 3) ? covered : 0;
}

}  // namespace rankfold
