#pragma once

// What recommend, similar and evaluate share: which items may be listed, and in what order.
// Whatever takes a runtime is collective.

#include "inference/audience.hpp"
#include "inference/lists/scorings.hpp"
#include "inference/lists/search/top_items.hpp"
#include "rankfold/options/questions.hpp"

namespace rankfold {

/// Which items go into lists, and how many.
struct ListOptions {
  Count top;
  std::optional<Count> min_ratings;
  bool include_seen;
  bool timeless;
  bool only_unrated = false;
  Side side = Side::items;  ///< What is listed. To the searches, users are items too.
  std::optional<RankBy> rank_by;
  std::optional<Input> items;       ///< None for all.
  std::optional<Input> candidates;  ///< Each user's own items.
  std::optional<Input> groups;      ///< An item and its group.
  std::optional<Count> max_per_group;

  ListOptions(OptionReader& reader, Count length)
      : top(length),
        min_ratings(reader.find(option::min_ratings)),
        include_seen(reader.get(option::include_seen)),
        timeless(reader.get(option::timeless)),
        max_per_group(reader.find(option::max_per_group)) {
    if (reader.is_given(option::rank_by))
      rank_by = static_cast<RankBy>(reader.choice(option::rank_by));
  }
};

/// What `options` ask for, as far as the model has it. A model of counts ranks by its one score.
RankBy choose_order(const Runtime& runtime, const TrainedModel& model, const ListOptions& options);

/// Refuses to leave out rated items, or to follow them, if the model has not kept them.
void check_seen_are_known(const TrainedModel& model, const ListOptions& options);

constexpr const char* one_of(Side side) { return side == Side::users ? "user" : "item"; }

/// For an input none of whose ids the model knows.
[[noreturn]] void refuse_unknown(Side side, const Input& input);

/// Whether each own row of `ids` is in a list of ids. Without a list, all are.
std::vector<bool> listed_rows(const Runtime& runtime, const Dictionary& ids, Side side,
                              const std::optional<Input>& list);

/// The items that a call's lists are drawn from: a pool for all, or each user's own.
class Shelf {
 public:
  /// Unless the options say otherwise, a pool that is `guarded` leaves out items with very few
  /// ratings.
  Shelf(const Runtime& runtime, const TrainedModel& model, const ListOptions& options,
        bool guarded);

  /// Gives each user of `audience` the items that `pairs` has for it, in place of the pool.
  void deal(Audience& audience, const UserPairs& pairs);

  /// Those of the user at an own position, if they were dealt.
  [[nodiscard]] std::span<const RowNumber> own_items(std::size_t user) const;
  [[nodiscard]] const std::optional<RatingMatrix>& dealt() const { return dealt_; }

  /// A search by `scoring`. The model keeps its items under the `name` of the scoring.
  TopItems search(std::string_view name, Scoring scoring);

 private:
  [[nodiscard]] std::shared_ptr<const ItemPool> choose() const;
  TopItems uncapped(std::string_view name, Scoring scoring);

  const Runtime& runtime_;
  const TrainedModel& model_;
  const ListOptions& options_;
  bool guarded_;
  std::shared_ptr<const ItemPool> pool_;
  std::optional<RatingMatrix> dealt_;
  std::optional<GroupCaps> caps_;
};

/// The items of a row.
inline std::span<const RowNumber> items_in(const RatingMatrix& matrix, std::size_t i) {
  return matrix.columns_at(matrix.positions(i));
}

/// The ids of the items, or users, in some lists.
class RowNames {
 public:
  /// Collective.
  RowNames(const Communicator& comm, const TrainedModel& model, Side side,
           std::span<const RowNumber> rows);

  /// That of rows[at], which is empty for no_row.
  std::string_view operator[](std::size_t at) const {
    return rows_.index[at] < ids_.size() ? ids_[rows_.index[at]] : std::string_view();
  }

 private:
  Renumbering rows_;
  IdList ids_;
};

}  // namespace rankfold
