#pragma once

#include "inference/known_ratings.hpp"
#include "platform/notifier.hpp"

namespace rankfold {

/// Test ratings under a model's numbers, without the pairs that the model was trained on. Those
/// would flatter its predictions, and no list can hold them.
class TestPairs {
 public:
  /// Refuses `test`, which messages call `name`, if most of it was trained on. With `include_seen`,
  /// it only counts such pairs. `test` has to outlive this. Collective.
  TestPairs(const Communicator& comm, const Ratings& test, const std::string& name,
            const KnownRatings& trained, bool include_seen);

  /// The pairs that remain. The users and items are those of `test`.
  [[nodiscard]] const RenumberedRatings& matched() const { return *matched_; }
  [[nodiscard]] Count size() const { return size_; }

  /// The pairs that were trained on; none if the model has not kept its ratings.
  [[nodiscard]] std::optional<Count> seen() const { return seen_; }

  /// Those that remain, and are not earlier than `time`. Collective.
  [[nodiscard]] Count since(const Communicator& comm, double time) const;

  /// The number of ratings that the model has of each own test user. Collective.
  [[nodiscard]] Buffer<Count> activity(const Communicator& comm, const KnownRatings& trained) const;

  /// Warns of any that were left out.
  void note(const Notifier& notify) const;

 private:
  std::unique_ptr<Ratings> unseen_;  ///< Only if any are left out.
  std::unique_ptr<RenumberedRatings> matched_;
  Buffer<Count> activity_;  ///< Only if the model has kept its ratings.
  std::string name_;
  Count size_;
  std::optional<Count> seen_;
};

}  // namespace rankfold
