#pragma once

#include <set>

#include "core/id_list.hpp"
#include "platform/notifier.hpp"
#include "rankfold/input.hpp"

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
  void note(const Notifier& notify, bool takes_counts) const;

  [[nodiscard]] Count pairs() const { return pairs_; }
  [[nodiscard]] Count unknown(Side side) const { return unknown_[side]; }

 private:
  Count pairs_ = 0;
  PerSide<Count> unknown_;
};

inline constexpr Count most_newcomers = 10;

/// The ids of one side of an input, as long as a model knows none of them. A few may be new users
/// or items, which deserve an answer. More are ids that were written or chosen wrongly.
class Newcomers {
 public:
  /// `rows` are those of `ids` in the model.
  void add(const IdList& ids, std::span<const RowNumber> rows);

  /// For an input of so many pairs in all. Collective.
  [[nodiscard]] bool are_a_mismatch(const Communicator& comm, const Input& input,
                                    Count pairs) const;

 private:
  bool has_known_ = false;
  bool has_fraction_ = false;  ///< Such as "7.0", which a data frame makes of 7.
  std::set<Count> hashes_;     ///< Of the first few.
};

}  // namespace rankfold
