#include "inference/lists.hpp"

#include <cmath>

#include "comm/router.hpp"
#include "core/error.hpp"
#include "core/units.hpp"
#include "rankfold/options/questions.hpp"
#include "rankfold/options/training.hpp"

namespace rankfold {
namespace {

/// An item with one or two glowing ratings can get a higher prediction than any other, so it needs
/// five ratings. Sparse data gets the highest minimum that keeps three quarters of its ratings.
Count default_min_ratings(const Communicator& comm, const TrainedModel& model) {
  constexpr Count wanted = 5;
  std::array<Count, wanted + 1> ratings_by_count{};
  for (const Count count : model.ratings->ids.items.own_counts())
    ratings_by_count[std::min(count, wanted)] += count;
  comm.sum_in_place(ratings_by_count);
  Count minimum = 1;
  for (Count lost = ratings_by_count[1];
       minimum < wanted && 4 * lost <= model.ratings->summary.ratings;) {
    lost += ratings_by_count[++minimum];
  }
  return minimum;
}

/// Whether each of this rank's items is in a list of ids.
std::vector<bool> listed_items(const Runtime& runtime, const Dictionary& items,
                               const IdInput& listed) {
  const Communicator& comm = runtime.comm;
  std::vector<bool> is_listed(items.own().size());
  Count unknown = 0;
  open_ids(comm, listed, Side::items)->for_each_batch([&](const RatingBatch& batch) {
    const Buffer<RowNumber> found = items.find(comm, batch.ids.items);
    std::vector<RowNumber> rows(found.begin(), found.end());
    unknown += std::erase(rows, no_row);
    const Router router(comm, rows.size(),
                        [&](std::size_t i) { return items.rows().owner(rows[i]); });
    for (const RowNumber row : router.send([&](std::size_t i) { return rows[i]; }))
      is_listed[row - items.own().begin] = true;
  });
  if (!comm.any(std::ranges::count(is_listed, true) > 0)) {
    refuse("none of the items in {} are known to the model; check how the ids are written",
           name_of(listed));
  }
  if (unknown = comm.sum(unknown); unknown > 0) {
    runtime.notify.warn("left out {} of {} that the model does not know", plural(unknown, "item"),
                        name_of(listed));
  }
  return is_listed;
}

}  // namespace

RankBy choose_order(const Runtime& runtime, const TrainedModel& model, const ListOptions& options) {
  if (model.takes_counts()) {
    if (options.rank_by == RankBy::rating)
      refuse("{} predicts no ratings; leave out {}", model.name, option::rank_by);
    return RankBy::interest;
  }
  if (model.traits().interest) return options.rank_by.value_or(RankBy::blend);
  if (!options.rank_by) {
    runtime.notify.warn(
        "{} has no interest part, so these lists go by the predicted rating alone; a model trained "
        "afresh without {} gives better ones",
        model.name, option::no_interest);
  } else if (options.rank_by != RankBy::rating) {
    refuse("{} has no interest part; give {}, or train a model afresh without {}", model.name,
           option::rank_by("rating"), option::no_interest);
  }
  return RankBy::rating;
}

std::vector<RowNumber> choose_candidates(const Runtime& runtime, const TrainedModel& model,
                                         const ListOptions& options, bool guarded) {
  const Dictionary& items = model.ratings->ids.items;
  const Count minimum =
      options.min_ratings.value_or(guarded ? default_min_ratings(runtime.comm, model) : 1);
  const std::vector<bool> is_listed = options.items ? listed_items(runtime, items, *options.items)
                                                    : std::vector<bool>(items.own().size(), true);
  std::vector<RowNumber> candidates;
  for (std::size_t i = 0; i < is_listed.size(); ++i) {
    if (is_listed[i] && items.own_counts()[i] >= minimum)
      candidates.push_back(items.own().begin + i);
  }
  const Count count = runtime.comm.sum(Count{candidates.size()});
  if (count == 0)
    refuse("no item has {}; lower {}", plural(minimum, "rating"), option::min_ratings);
  runtime.notify.field("Candidates", fmt::format("{} of {}, each with at least {} ({})",
                                                 format_count(count), plural(items.size(), "item"),
                                                 plural(minimum, "rating"), option::min_ratings));
  return candidates;
}

std::shared_ptr<const RatingMatrix> seen_items(const Communicator& comm, TrainedModel& model,
                                               const ListOptions& options) {
  if (options.include_seen)
    return std::make_shared<RatingMatrix>(empty_rows(model.ratings->ids.users.own()));
  if (!model.has_history()) {
    refuse("{} was trained with {}, so what users have rated cannot be left out; add {}",
           model.name, option::no_history, option::include_seen);
  }
  model.load_history(comm);
  return {model.ratings, &model.ratings->by_user};
}

}  // namespace rankfold
