#pragma once

#include "platform/notifier.hpp"

namespace rankfold {

/// How many of some pairs have a user or an item that a model lacks.
class UnknownTally {
 public:
  void add(std::span<const Entry> pairs);

  /// Adds up the ranks' tallies. Collective.
  void finish(const Communicator& comm);

  /// Refuses pairs none of whose users, or items, are known: predictions would look plausible and
  /// mean nothing.
  void refuse_mismatch(const std::string& input) const;

  /// Tells the user of any pairs that got a fallback.
  void note(const Notifier& notify) const;

  [[nodiscard]] Count pairs() const { return pairs_; }
  [[nodiscard]] Count unknown(Side side) const { return unknown_[side]; }

 private:
  Count pairs_ = 0;
  PerSide<Count> unknown_;
};

}  // namespace rankfold
