#include "inference/measures/buy_again.hpp"
#include "ingest/plan/column_names.hpp"

namespace rankfold {

std::vector<Scored> buy_again(const Communicator& comm, const TrainedModel& model,
                              const RatingMatrix& earlier, std::span<const Scored> filler,
                              const std::function<bool(Count, RowNumber, Count)>& may_list) {
  const Buffer<Count> counts = model.known.counts_of(comm, Side::items, earlier.columns);
  const bool has_counts = model.takes_counts();
  // A sum of quantities tells less about the next purchase than the time of the last one does.
  const bool says_how_often =
      has_counts && !(model.known.summary().has_times() &&
                      ingest::is_quantity_name(model.known.provenance().count_name));
  const auto claim_of = [&](Count at) {
    const double time = earlier.times.or_none(at);
    return std::tuple(says_how_often ? earlier.values[at] : 1, std::isnan(time) ? -HUGE_VAL : time,
                      counts[at], ~at);
  };
  std::vector<Scored> lists(filler.size());
  parallel_rows(earlier, [&](Range users, int) {
    std::vector<Count> own;
    for (Count user = users.begin; user < users.end; ++user) {
      const std::size_t top = filler.size() / earlier.rows.size();
      own.clear();
      for (Count at = earlier.offsets[user]; at < earlier.offsets[user + 1]; ++at) {
        if ((earlier.values[at] > 0 || !has_counts) &&
            may_list(user, earlier.columns[at], counts[at]))
          own.push_back(at);
      }
      const auto listed = std::span(own).first(std::min(top, own.size()));
      std::ranges::partial_sort(own, own.begin() + std::ssize(listed), std::greater(), claim_of);
      Count place = user * top;
      for (const Count at : listed) lists[place++].item = earlier.columns[at];
      std::ranges::sort(listed);
      for (const Scored& other : filler.subspan(user * top, top)) {
        const auto item_at = [&](Count at) { return earlier.columns[at]; };
        if (place < (user + 1) * top &&
            !std::ranges::binary_search(listed, other.item, {}, item_at))
          lists[place++] = other;
      }
    }
  });
  return lists;
}

}  // namespace rankfold
