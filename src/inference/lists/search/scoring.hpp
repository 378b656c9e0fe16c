#pragma once

// What a search for the best items is told, and what it finds.

#include <array>
#include <cmath>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "core/sparse_sums.hpp"
#include "models/listing.hpp"

namespace rankfold {

/// A place in a list.
struct Scored {
  RowNumber item = no_row;  ///< no_row marks an unused place at the end of a list.
  float score = 0;
  float remark = 0;       ///< What the scoring has left in its second tile.
  float key = -INFINITY;  ///< What orders the list: the score, or what that rises with.
};

/// How queries score items.
struct Scoring {
  /// The given distinct ascending rows of one part. It is called on every rank at once.
  using Rows = std::function<FactorTable(std::size_t part, std::span<const RowNumber>)>;

  /// The score is p + gain · (r − centre) · |p|, where p is the last part's product and r is what
  /// the parts before it have scored.
  struct Blend {
    float centre;
    float gain;
  };

  std::vector<const Numbers*> numbers;  ///< Of each part; null where nothing reads them.
  Count row_bytes;                      ///< Of a query or an item, over all parts.
  Rows queries;
  Rows items;
  std::function<void(const ScoreRun&)> add_scores;
  ScoreShape shape{};  ///< Of the score, or of r in a blend.
  std::optional<Blend> blend{};
  std::function<std::vector<Ceiling>(std::span<const PartLimits>)> ceilings{};  ///< Optional.

  /// An item's boosts are multiplied by its only extra in the last part.
  bool weighs_boosts = false;

  [[nodiscard]] std::size_t parts() const { return numbers.size(); }

  /// Whether items are in the order of one product, perhaps with the item's bias.
  [[nodiscard]] bool goes_by_product() const {
    return parts() == 1 && shape.rises != ScoreShape::Rises::unknown;
  }
  [[nodiscard]] bool goes_by_bias_too() const {
    return parts() == 1 && shape.rises == ScoreShape::Rises::with_biased_product;
  }
};

/// The rows of some queries, or some items, in each part of a scoring.
using PartRows = std::vector<FactorTable>;

/// The items that a query must not get: a few ascending lists.
struct Barred {
  std::array<std::span<const RowNumber>, 3> lists{};

  [[nodiscard]] bool contains(RowNumber item) const {
    // Without branches, which would be coin tosses.
    int found = 0;
    for (const std::span<const RowNumber> list : lists) {
      if (list.empty()) continue;
      const RowNumber* first = list.data();
      for (std::size_t length = list.size(); length > 1; length -= length / 2)
        first += first[length / 2] <= item ? length / 2 : 0;
      found += *first == item ? 1 : 0;
    }
    return found > 0;
  }
};

/// Equal keys go to the lower row number.
inline constexpr auto is_better = [](const Scored& a, const Scored& b) {
  return a.key == b.key ? a.item < b.item : a.key > b.key;  // Only the rare case is a branch.
};

/// A list in the making is a heap with its worst in front. This puts a better one in the place
/// `at`.
inline void replace(std::span<Scored> list, std::size_t at, const Scored& better) {
  for (std::size_t child = 2 * at + 1; child < list.size(); at = child, child = 2 * at + 1) {
    child += child + 1 < list.size() && is_better(list[child], list[child + 1]) ? 1 : 0;
    if (!is_better(better, list[child])) break;
    list[at] = list[child];
  }
  list[at] = better;
}

/// Sets `sums` to what some of a query's items get on top of their scores, which is never negative.
/// All threads call it.
using Boosts = std::function<void(std::size_t query, SparseSums<float>& sums)>;

/// How many items of one group a list may have.
struct GroupCaps {
  Count most = 0;
  std::vector<Count> groups;  ///< A hash of each item's, or zero if it has none.
};

/// Some queries, with their lists in the making.
struct Search {
  const Scoring& scoring;
  const PartRows& queries;
  std::span<const Barred> barred{};
  std::span<Scored> lists{};
  std::size_t top = 0;
  const Boosts& boosts;  ///< May be empty.
  const GroupCaps* caps = nullptr;

  [[nodiscard]] std::size_t size() const { return barred.size(); }
  [[nodiscard]] std::span<Scored> list(std::size_t query) const {
    return lists.subspan(query * top, top);
  }

  /// Takes an item that is better than the worst of a list. Where its group is full, it has to beat
  /// the worst of that group. In any order of items, that ends with the best list within the caps.
  void take(std::span<Scored> list, const Scored& better) const {
    const Count group = caps != nullptr ? caps->groups[better.item] : 0;
    if (group == 0) return replace(list, 0, better);
    Count members = 0;
    std::size_t worst = 0;
    for (std::size_t at = 0; at < list.size(); ++at) {
      if (list[at].item == no_row || caps->groups[list[at].item] != group) continue;
      if (members++ == 0 || is_better(list[worst], list[at])) worst = at;
    }
    if (members < caps->most) worst = 0;
    if (is_better(better, list[worst])) replace(list, worst, better);
  }
};

}  // namespace rankfold
