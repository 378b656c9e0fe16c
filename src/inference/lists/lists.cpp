#include "inference/lists/lists.hpp"

#include "comm/router.hpp"
#include "core/error.hpp"
#include "core/units.hpp"
#include "inference/lists/group_caps.hpp"
#include "inference/renumbered.hpp"
#include "rankfold/options/questions.hpp"
#include "rankfold/options/training.hpp"

namespace rankfold {
namespace {

/// An item with one or two glowing ratings can get a higher prediction than any other, so it needs
/// five ratings. Sparse data gets the highest minimum that keeps three quarters of its ratings.
Count default_min_ratings(const Communicator& comm, const TrainedModel& model, Side side) {
  constexpr Count wanted = 5;
  std::array<Count, wanted + 1> ratings_by_count{};
  for (const Count count : model.known.ids(comm, side).own_counts())
    ratings_by_count[std::min(count, wanted)] += count;
  comm.sum_in_place(ratings_by_count);
  Count minimum = 1;
  for (Count lost = ratings_by_count[1];
       minimum < wanted && 4 * lost <= model.known.summary().ratings;) {
    lost += ratings_by_count[++minimum];
  }
  return minimum;
}

}  // namespace

void refuse_unknown(Side side, const Input& input) {
  refuse("none of the {} in {} are known to the model; check how the ids are written",
         name_of(side), name_of(input));
}

std::vector<bool> listed_rows(const Runtime& runtime, const Dictionary& ids, Side side,
                              const std::optional<Input>& list) {
  const Communicator& comm = runtime.comm;
  std::vector<bool> is_listed(ids.own().size(), !list);
  if (!list) return is_listed;
  const Buffer<RowNumber> found = ids.find(comm, read_id_list(comm, *list, side));
  std::vector<RowNumber> rows(found.begin(), found.end());
  const Count unknown = comm.sum(std::erase(rows, no_row));
  for (const RowNumber row :
       tell_owners(comm, rows, [&](RowNumber one) { return ids.rows().owner(one); }))
    is_listed[row - ids.own().begin] = true;
  if (!paths_of(*list).empty() && !comm.any(!rows.empty())) refuse_unknown(side, *list);
  if (unknown > 0) {
    runtime.notify.warn("left out {} of {} that the model does not know",
                        plural(unknown, one_of(side)), name_of(*list));
  }
  return is_listed;
}

RankBy choose_order(const Runtime& runtime, const TrainedModel& model, const ListOptions& options) {
  if (model.takes_counts()) {
    if (options.rank_by == RankBy::rating)
      refuse("{} predicts no ratings; leave out {}", model.name, option::rank_by);
    return options.rank_by == RankBy::next ? RankBy::next : RankBy::interest;
  }
  if (model.part_of(interest_component)) return options.rank_by.value_or(RankBy::blend);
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

void check_seen_are_known(const TrainedModel& model, const ListOptions& options) {
  if (model.has_history()) return;
  if (options.rank_by == RankBy::next) {
    refuse("{} was trained with {}, so {} needs the users' items from {}", model.name,
           option::no_history, option::rank_by("next"), spell_option("history"));
  }
  if (options.include_seen) return;
  refuse("{} was trained with {}, so what users have rated cannot be left out; add {}", model.name,
         option::no_history, option::include_seen);
}

Shelf::Shelf(const Runtime& runtime, const TrainedModel& model, const ListOptions& options,
             bool guarded)
    : runtime_(runtime),
      model_(model),
      options_(options),
      guarded_(guarded && !options.candidates) {
  if (options.groups.has_value() != options.max_per_group.has_value())
    refuse("{} and {} go together", spell_option("groups"), option::max_per_group);
  if (options.groups && options.max_per_group)
    caps_ = read_group_caps(runtime, model, *options.groups, *options.max_per_group);
}

std::shared_ptr<const ItemPool> Shelf::choose() const {
  const Communicator& comm = runtime_.comm;
  const Side side = options_.side;
  const Dictionary& items = model_.known.ids(comm, side);
  // Features stand in for the ratings that an item lacks.
  const bool has_features = model_.record.trained_on.features[side].count > 0;
  const Count minimum =
      options_.min_ratings.value_or(has_features ? 0
                                    : guarded_   ? default_min_ratings(comm, model_, side)
                                                 : 1);
  const std::vector<bool> is_listed = listed_rows(runtime_, items, side, options_.items);
  std::vector<RowNumber> own;
  for (std::size_t i = 0; i < is_listed.size(); ++i) {
    const Count ratings = items.own_counts()[i];
    if (is_listed[i] && ratings >= minimum && (ratings == 0 || !options_.only_unrated))
      own.push_back(items.own().begin + i);
  }
  const auto pool = std::make_shared<ItemPool>(comm, std::move(own));
  const Count count = pool->places.total();
  // A program's own choice of items may well leave none.
  if (count == 0 && (!options_.items || !paths_of(*options_.items).empty()))
    refuse("no {} has {}; lower {}", one_of(side), plural(minimum, "rating"), option::min_ratings);
  pool->description = fmt::format("{} of {}, each with at least {} ({})", format_count(count),
                                  plural(items.size(), one_of(side)), plural(minimum, "rating"),
                                  option::min_ratings);
  return pool;
}

void Shelf::deal(Audience& audience, const UserPairs& pairs) {
  RatingMatrix& dealt = dealt_.emplace(audience.gather(runtime_.comm, pairs, Repeats::last_stands));
  runtime_.notify.field("Candidates", pairs.description);
  if (!options_.items && !options_.min_ratings) return;
  const std::vector<RowNumber> allowed = runtime_.comm.all_gather<RowNumber>(choose()->own);
  dealt = dealt.filtered(
      [&](const Entry& entry, Count) { return std::ranges::binary_search(allowed, entry.column); });
}

std::span<const RowNumber> Shelf::own_items(std::size_t user) const {
  return dealt_ ? items_in(*dealt_, user) : std::span<const RowNumber>();
}

TopItems Shelf::search(std::string_view name, Scoring scoring) {
  TopItems best = uncapped(name, std::move(scoring));
  if (caps_) best.keep_to(*caps_);
  return best;
}

TopItems Shelf::uncapped(std::string_view name, Scoring scoring) {
  const Communicator& comm = runtime_.comm;
  const Count budget = runtime_.budget();
  if (dealt_) {
    Count longest = 0;
    for (std::size_t i = 0; i < dealt_->rows.size(); ++i)
      longest = std::max(longest, dealt_->positions(i).size());
    return {comm, std::move(scoring), nullptr, std::min(options_.top, comm.max(longest)), budget};
  }
  std::string key = options_.min_ratings ? std::to_string(*options_.min_ratings)
                    : guarded_           ? "guarded"
                                         : "usual";
  if (options_.only_unrated) key = "unrated";
  key += name_of(options_.side);
  if (!pool_) {
    const Count bytes = model_.known.size(options_.side) * sizeof(RowNumber) / comm.size();
    if (!options_.items)
      pool_ = model_.cache.get<ItemPool>(comm, key, {budget, bytes}, [&] { return choose(); });
    if (!pool_) pool_ = choose();
    runtime_.notify.field("Candidates", pool_->description);
  }
  TopItems best(comm, std::move(scoring), pool_, options_.top, budget);
  if (!options_.items) best.share_in(model_.cache, std::move(key.append(" ").append(name)));
  return best;
}

RowNames::RowNames(const Communicator& comm, const TrainedModel& model, Side side,
                   std::span<const RowNumber> rows)
    : rows_(renumbered(rows, model.known.size(side))) {
  if (!rows_.distinct.empty() && rows_.distinct.back() == no_row) rows_.distinct.pop_back();
  ids_ = model.known.ids_of(comm, side, rows_.distinct);
}

}  // namespace rankfold
