#include <numeric>

#include "comm/router.hpp"
#include "core/error.hpp"
#include "inference/lists/exclusions.hpp"
#include "inference/lists/lister.hpp"
#include "inference/lists/row_lists.hpp"

namespace rankfold {
namespace {

/// Nobody is their own neighbour.
std::vector<Barred> barred_for(std::span<const RowNumber> rows,
                               std::span<const RowNumber> excluded) {
  std::vector<Barred> barred(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) barred[i].lists = {rows.subspan(i, 1), excluded};
  return barred;
}

/// The lists of users who have only one item each.
std::vector<Scored> what_follows(const TrainedModel& model, Lister& lister,
                                 std::span<const RowNumber> items, std::span<const Barred> barred) {
  RatingMatrix picks = empty_rows({0, items.size()});
  std::iota(picks.offsets.begin(), picks.offsets.end(), 0);
  picks.columns = Buffer<RowNumber>(items);
  picks.values.floats = listed(items.size(), [](Count) { return 1.0F; });
  PartRows nobody;
  for (const std::size_t part : scored_parts(model, RankBy::next))
    nobody.emplace_back(table_of(model.specs[part].tables, Side::users).shape, items.size());
  return lister.find({nobody, picks, barred});
}

}  // namespace

void similar(const Runtime& runtime, const TrainedModel& model, const std::optional<Input>& ids,
             const NeighbourRequest& request, Sink& sink) {
  ListOptions options = request.lists;
  options.timeless = true;
  const Side side = options.side;
  RowLists table(runtime, model, {"similar", "neighbours", side, side}, ids, request, sink);
  const RankBy order = choose_order(runtime, model, options);
  if (order == RankBy::next && side == Side::users)
    refuse("{} is for items, and not for users", option::rank_by("next"));
  Shelf shelf(runtime, model, options, !model.takes_counts() && order != RankBy::next);
  const std::vector<RowNumber> excluded = excluded_rows(runtime, model, side, request.exclude);
  if (order == RankBy::next) {
    Lister lister(runtime, model, options, order, shelf);
    return table.write(lister.top(), lister.batch_length(), [&](std::span<const RowNumber> items) {
      return what_follows(model, lister, items, barred_for(items, excluded));
    });
  }
  TopItems best = shelf.search(fmt::format("cosine {}", name_of(order)),
                               cosine_scoring(runtime, model, order, side));
  table.write(best.top(), best.batch_length(), [&](std::span<const RowNumber> rows) {
    std::vector<Scored> places =
        best.find(rows_of_queries(best.scoring(), rows), barred_for(rows, excluded));
    parallel_steps(places.size(),
                   [&](Count at) { places[at].score = std::clamp(places[at].score, -1.0F, 1.0F); });
    return places;
  });
}

}  // namespace rankfold
