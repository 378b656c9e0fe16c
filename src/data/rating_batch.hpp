#pragma once

#include <functional>
#include <span>
#include <vector>

#include "core/id_list.hpp"
#include "core/types.hpp"

namespace rankfold {

inline constexpr std::size_t max_id_bytes = 1024;
inline constexpr float max_rating = 1e30F;  ///< In magnitude.

/// A bounded run of ratings in input order. Each distinct id is stored once.
struct RatingBatch {
  PerSide<IdList> ids;
  std::vector<Entry> entries;  ///< The row is a position in ids.users, the column in ids.items.
  std::vector<double> times;   ///< One per entry, or none. NaN where an entry has no time.
  std::uint32_t file = 0;      ///< Which of the input's files all the entries came from.

  /// Only the entries i for which keep(i) holds, and only their ids. A side may have no ids.
  [[nodiscard]] RatingBatch filtered(const std::function<bool(std::size_t)>& keep) const;
};

/// Gets a rank's batches, and empty ones so that every rank calls it equally often. It may
/// therefore be collective.
using BatchVisitor = std::function<void(const RatingBatch&)>;

/// Gets up to a batch for each thread, in input order. Every rank calls it equally often and with
/// equally many, of which the last may be empty. It may therefore be collective.
using RoundVisitor = std::function<void(std::span<const RatingBatch>)>;

}  // namespace rankfold
