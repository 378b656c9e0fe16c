#pragma once

#include <list>
#include <string>

#include "inference/keeping.hpp"
#include "inference/lists/item_block.hpp"

namespace rankfold {

/// The items that may be listed, for one scoring. They pass by in blocks, or stay in memory as one
/// where that pays and fits. Whatever takes a communicator is collective.
class ItemPool {
 public:
  /// `own` are ascending items among this rank's own.
  ItemPool(const Communicator& comm, std::vector<RowNumber> own);

  [[nodiscard]] Count size() const { return places_.total(); }

  /// Offers every item to the lists of `search`.
  void offer(const Communicator& comm, const Search& search, Count budget);

  std::string description;  ///< How the items were chosen, for the summary.

 private:
  [[nodiscard]] std::unique_ptr<ItemBlock> load(const Communicator& comm, const Search& search,
                                                Range places) const;

  std::vector<RowNumber> own_;
  Partition places_;
  Rent passes_;
  Once keeping_;
  std::unique_ptr<ItemBlock> kept_;
};

/// The last few pools of a model. On one rank, threads may share it.
class RecentPools {
 public:
  using Maker = std::function<std::shared_ptr<ItemPool>()>;

  /// The pool that has this name, or else a new one. Collective.
  std::shared_ptr<ItemPool> get(const Communicator& comm, const std::string& name,
                                const Maker& make);

 private:
  WorkMutex mutex_;
  std::list<std::pair<std::string, std::shared_ptr<ItemPool>>> pools_;  ///< The latest first.
};

}  // namespace rankfold
