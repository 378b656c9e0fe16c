#pragma once

// The score that orders a user's list, as docs/methods.md has it:
//
//     trend(item) · (u · v + links(user, item) + repeats(user, item)) + recent(item)
//
// The trend and recent popularity fold into the item's vector. Links and repeats are boosts.

#include "inference/lists/lists.hpp"
#include "models/links/links.hpp"
#include "models/trend/trend.hpp"

namespace rankfold {

/// A further component of a model, with its part.
template <class Kind>
struct Counted {
  const Kind* method = nullptr;
  std::size_t part = 0;

  Counted() = default;
  Counted(const TrainedModel& model, std::string_view name) {
    if (const auto index = model.part_of(name))
      method = &dynamic_cast<const Kind&>(model.specs[part = *index].method);
  }

  explicit operator bool() const { return method != nullptr; }
  const Kind* operator->() const { return method; }
};

/// Whether the model's lists are for the time after training, unless they are to be timeless.
bool has_trend(const TrainedModel& model);

class HistoryTerms;

/// One kind of list of one model. It serves one call.
class ListScore {
 public:
  ListScore(const Runtime& runtime, const TrainedModel& model, const ListOptions& options,
            RankBy order);

  /// Its queries are the users' stored rows, of which in_batches() makes what a search takes.
  [[nodiscard]] Scoring scoring() const;

  /// Tells its items' rows from those of other kinds.
  [[nodiscard]] std::string name() const;

  /// For the summary.
  [[nodiscard]] std::string describe() const;

  /// Whether the users' ratings count, and not only their rows; and whether their order does.
  [[nodiscard]] bool reads_ratings() const { return links_ || is_next() || has_repeats_; }
  [[nodiscard]] bool reads_order() const {
    return is_next() || has_repeats_ || (links_ && has_trend_);
  }

  /// Some users, ready for a search.
  struct Batch {
    Range users;
    const PartRows& queries;
    const HistoryTerms* terms;  ///< Null if ratings do not count.

    [[nodiscard]] Boosts boosts() const;
  };

  /// Calls `visit` for batches of the `users`, whose ratings name few enough items to hold their
  /// links, and with empty ones so that it may be collective. Collective.
  void in_batches(const PartRows& users, const RatingMatrix& ratings,
                  const std::function<void(const Batch&)>& visit) const;

  /// Those of users without any ratings.
  [[nodiscard]] PartRows queries_of(const PartRows& users) const {
    Buffer<float> sizes(users.back().size());
    return queries_of(users, {0, sizes.size()}, nullptr, sizes);
  }

  [[nodiscard]] bool is_next() const { return order_ == RankBy::next; }
  [[nodiscard]] bool is_for_tomorrow() const { return has_trend_; }

 private:
  friend class HistoryTerms;

  /// The length of the vector of all items' products with this one.
  [[nodiscard]] float size_of(const float* vector) const;

  /// The queries for some of the users, and the size of each.
  PartRows queries_of(const PartRows& users, Range some, const HistoryTerms* terms,
                      std::span<float> sizes) const;

  const Runtime& runtime_;
  const TrainedModel& model_;
  RankBy order_;
  std::size_t picks_part_;  ///< The one that says what a user would pick.
  Counted<Links> links_;
  Counted<Trend> trend_;
  bool has_trend_;
  bool has_repeats_;
  Buffer<float> item_squares_;  ///< Of each factor of that part, padded.
};

}  // namespace rankfold
