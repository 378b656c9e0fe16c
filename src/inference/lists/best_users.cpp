// The best users for some items. Every rank scores its own users as their lists would, so links and
// repeats count, and sends the best for each item to the rank that asked.

#include <numeric>

#include "comm/router.hpp"
#include "inference/lists/exclusions.hpp"
#include "inference/lists/history_terms.hpp"
#include "inference/lists/row_lists.hpp"
#include "inference/lists/search/item_scorer.hpp"

namespace rankfold {
namespace {

/// Finds lists whose places are users.
class BestUsers {
 public:
  BestUsers(const Runtime& runtime, const TrainedModel& model, const NeighbourRequest& request)
      : runtime_(runtime),
        model_(model),
        options_(request.lists),
        score_(runtime, model, options_, choose_order(runtime, model, options_)),
        scoring_(score_.scoring()) {
    check_seen_are_known(model, options_);
    runtime.notify.field("Lists", score_.describe());
    const Dictionary& all = model.known.ids(runtime.comm, Side::users);
    const std::vector<bool> is_listed = listed_rows(runtime, all, Side::users, options_.items);
    const std::vector<RowNumber> excluded =
        excluded_rows(runtime, model, Side::users, request.exclude);
    for (RowNumber user = all.own().begin; user < all.own().end; ++user) {
      if (is_listed[user - all.own().begin] && !std::ranges::binary_search(excluded, user))
        users_.push_back(user);
    }
    top_ = std::clamp<Count>(runtime.comm.sum(Count{users_.size()}), 1, options_.top);
  }

  [[nodiscard]] std::size_t top() const { return top_; }

  /// The most items that a rank may ask about at a time.
  [[nodiscard]] Count batch_length() const {
    const Communicator& comm = runtime_.comm;
    const Count copies = comm.max(Count(thread_count())) + 2;
    const Count bytes = comm.size() * (scoring_.row_bytes + copies * top_ * sizeof(Scored));
    return std::min(runtime_.budget() / 2, copies << 24U) / bytes + 1;
  }

  /// top() places for each of this rank's `asked` items, which no other rank has. Collective.
  std::vector<Scored> find(std::span<const RowNumber> asked) {
    const Communicator& comm = runtime_.comm;
    const Partition askers = comm.partition_of(asked.size());
    Renumbering all(comm.all_gather<RowNumber>(asked));
    const ItemRows items(scoring_, std::move(all.distinct));
    PerThread<std::vector<Scored>> each(items.items.size() * top_);
    in_rounds(comm, users_.size(), Count{4096} * thread_count(), [&](Range batch) {
      offer(std::span(users_).subspan(batch.begin, batch.size()), items, each);
    });

    parallel_for(items.items.size(), [&](std::size_t place, int) {
      for (int thread = 1; thread < thread_count(); ++thread)
        join(list_in(each[0], place), list_in(each[thread], place));
    });
    const Router router(comm, all.index.size() * top_,
                        [&](std::size_t at) { return askers.owner(at / top_); });
    Buffer<Scored> arrived = router.send(
        [&](std::size_t at) { return list_in(each[0], all.index[at / top_])[at % top_]; });
    std::vector<Scored> lists(asked.size() * top_);
    parallel_for(asked.size(), [&](std::size_t i, int) {
      for (int rank = 0; rank < comm.size(); ++rank)
        join(list_in(lists, i), list_in(arrived, rank * asked.size() + i));
      std::ranges::sort(list_in(lists, i), is_better);
    });
    return lists;
  }

 private:
  [[nodiscard]] std::span<Scored> list_in(std::span<Scored> lists, std::size_t index) const {
    return lists.subspan(index * top_, top_);
  }

  static void join(std::span<Scored> list, std::span<const Scored> more) {
    for (const Scored& one : more) {
      if (is_better(one, list.front())) replace(list, 0, one);
    }
  }

  void offer(std::span<const RowNumber> users, const ItemRows& items,
             PerThread<std::vector<Scored>>& each) const {
    const RatingMatrix seen = model_.known.ratings_of(runtime_.comm, users);
    std::vector<RowNumber> places(items.items.size());
    std::iota(places.begin(), places.end(), 0);
    score_.in_batches(rows_of_queries(scoring_, users), seen, [&](const ListScore::Batch& batch) {
      const Boosts boosts = batch.boosts();
      const Search search{.scoring = scoring_, .queries = batch.queries, .boosts = boosts};
      PerThread<std::optional<ItemScorer>> scorers;
      parallel_chunks(batch.users.size(), 64, [&](Range some, int thread) {
        std::optional<ItemScorer>& scorer = scorers[thread];
        if (!scorer) scorer.emplace(search, items);
        for (Count query = some.begin; query < some.end; ++query) {
          const Count user = batch.users.begin + query;
          Barred barred;
          if (!options_.include_seen) barred.lists[0] = items_in(seen, user);
          const std::span<const Scored> scores = scorer->scores_of(query, places);
          for (std::size_t place = 0; place < places.size(); ++place) {
            const Scored offered{users[user], scores[place].score, 0, scores[place].score};
            const std::span<Scored> list = list_in(each[thread], place);
            if (is_better(offered, list.front()) && !barred.contains(items.items[place]))
              replace(list, 0, offered);
          }
        }
      });
    });
  }

  const Runtime& runtime_;
  const TrainedModel& model_;
  const ListOptions& options_;
  ListScore score_;
  Scoring scoring_;
  std::vector<RowNumber> users_;  ///< Those of this rank that may be listed.
  std::size_t top_;
};

}  // namespace

void audience(const Runtime& runtime, const TrainedModel& model, const std::optional<Input>& items,
              const NeighbourRequest& request, Sink& sink) {
  RowLists table(runtime, model, {"audience", "audience", Side::items, Side::users}, items, request,
                 sink);
  BestUsers best(runtime, model, request);
  table.write(best.top(), best.batch_length(), std::bind_front(&BestUsers::find, &best));
}

}  // namespace rankfold
