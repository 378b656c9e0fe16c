#pragma once

#include "inference/lists/exclusions.hpp"
#include "inference/lists/lister.hpp"
#include "inference/questions.hpp"

namespace rankfold {

/// What a user's list comes from.
enum class ListSource : std::uint8_t { model, history, features, popular };

/// The lists of some users.
struct UserLists {
  std::vector<ListSource> sources;
  std::vector<Scored> places;   ///< ListMaker::top() for each user.
  std::vector<Reason> reasons;  ///< For each place, as many as were asked for.
};

/// Makes the lists of `recommend`, a batch of users at a time. Every rank makes its own users'.
class ListMaker {
 public:
  /// Reads all inputs. Collective.
  ListMaker(const Runtime& runtime, const TrainedModel& model, const std::optional<Input>& users,
            const ListRequest& request);

  /// For each rank's own distinct `users`, in their order. Collective.
  ListMaker(const Runtime& runtime, const TrainedModel& model, const IdList& users,
            const ListRequest& request);

  [[nodiscard]] const Audience& audience() const { return audience_; }
  /// That of each own user, where the request has one.
  [[nodiscard]] const RatingMatrix& history() const {
    return history_.value();  // NOLINT(bugprone-unchecked-optional-access)
  }
  [[nodiscard]] std::size_t top() const { return best_.top(); }
  [[nodiscard]] Count batch_length() const;

  /// For these positions among the audience's own. Collective.
  UserLists make(Range users);

 private:
  struct Inputs;
  struct Group;

  ListMaker(const Runtime& runtime, const TrainedModel& model, const ListRequest& request,
            const Inputs& inputs);

  Lister prepare(const Inputs& inputs);
  [[nodiscard]] RatingMatrix to_fit(const Group& group, const RatingMatrix& ratings) const;
  TopItems& strangers();
  void make(ListSource source, const Group& group, UserLists& out);

  const Runtime& runtime_;
  const TrainedModel& model_;
  const ListRequest& request_;
  RankBy order_;
  bool is_for_all_;
  Audience audience_;
  Shelf shelf_;
  std::optional<RatingMatrix> history_;   ///< By the audience's own users.
  std::optional<RatingMatrix> in_order_;  ///< The same, with times that put it in order.
  std::optional<RatingMatrix> features_;
  Exclusions excluded_;
  Lister best_;
  std::optional<TopItems> popular_;  ///< Made for the first unknown user.
};

}  // namespace rankfold
