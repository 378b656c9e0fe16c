#include "data/rating_batch.hpp"

namespace rankfold {

RatingBatch RatingBatch::filtered(const std::function<bool(std::size_t)>& keep) const {
  RatingBatch kept{.file = file};
  PerSide<std::vector<RowNumber>> numbers{std::vector(ids.users.size(), no_row),
                                          std::vector(ids.items.size(), no_row)};
  const auto renumbered = [&](Side side, RowNumber old) -> RowNumber {
    if (numbers[side].empty()) return 0;
    if (numbers[side][old] == no_row) {
      numbers[side][old] = kept.ids[side].size();
      kept.ids[side].push_back(ids[side][old]);
    }
    return numbers[side][old];
  };
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (!keep(i)) continue;
    kept.entries.push_back({renumbered(Side::users, entries[i].row),
                            renumbered(Side::items, entries[i].column), entries[i].value});
    if (!times.empty()) kept.times.push_back(times[i]);
  }
  return kept;
}

}  // namespace rankfold
