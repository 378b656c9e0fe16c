#include "inference/lists.hpp"

#include <cmath>

#include "comm/router.hpp"
#include "core/error.hpp"
#include "core/units.hpp"
#include "exchange/row_fetch.hpp"
#include "kernels/matrix.hpp"

namespace rankfold {
namespace {

/// An item with one or two glowing ratings can score higher than any other, so by default an item
/// needs five ratings. Sparse data gets the highest minimum that keeps three quarters of its
/// ratings.
Count default_min_ratings(const Communicator& comm, const TrainedModel& model) {
  constexpr Count wanted = 5;
  std::array<Count, wanted + 1> ratings_by_count{};
  for (const Count count : model.ratings->ids.items.own_counts())
    ratings_by_count[std::min(count, wanted)] += count;
  comm.sum_in_place(ratings_by_count);
  Count minimum = 1;
  for (Count lost = ratings_by_count[1];
       minimum < wanted && 4 * lost <= model.ratings->summary.ratings;) {
    lost += ratings_by_count[++minimum];
  }
  return minimum;
}

/// Whether each of this rank's items is in a list of ids.
std::vector<bool> listed_items(const Runtime& runtime, const Dictionary& items,
                               const IdInput& listed) {
  const Communicator& comm = runtime.comm;
  std::vector<bool> is_listed(items.own().size());
  Count unknown = 0;
  open_ids(comm, listed, Side::items)->for_each_batch([&](const RatingBatch& batch) {
    const Buffer<RowNumber> found = items.find(comm, batch.ids.items);
    std::vector<RowNumber> rows(found.begin(), found.end());
    unknown += std::erase(rows, no_row);
    const Router router(comm, rows.size(),
                        [&](std::size_t i) { return items.rows().owner(rows[i]); });
    for (const RowNumber row : router.send([&](std::size_t i) { return rows[i]; }))
      is_listed[row - items.own().begin] = true;
  });
  if (!comm.any(std::ranges::count(is_listed, true) > 0)) {
    refuse("none of the items in {} are known to the model; check how the ids are written",
           name_of(listed));
  }
  if (unknown = comm.sum(unknown); unknown > 0) {
    runtime.notify.warn("left out {} of {} that the model does not know", plural(unknown, "item"),
                        name_of(listed));
  }
  return is_listed;
}

Scoring::Rows rows_from(const Communicator& comm, const TrainedModel& model, Side side) {
  return [comm, &model, side](std::size_t part, std::span<const RowNumber> rows) {
    return model.parts->rows(comm, part, side, rows);
  };
}

void copy_products(const ScoreRun& run) {
  std::copy_n(run.products, kernels::right_tile, run.scores);
}

}  // namespace

std::vector<RowNumber> choose_candidates(const Runtime& runtime, const TrainedModel& model,
                                         const ListOptions& options) {
  const Dictionary& items = model.ratings->ids.items;
  const bool is_unguarded = options.items || model.takes_counts();
  const Count minimum =
      options.min_ratings.value_or(is_unguarded ? 1 : default_min_ratings(runtime.comm, model));
  const std::vector<bool> is_listed = options.items ? listed_items(runtime, items, *options.items)
                                                    : std::vector<bool>(items.own().size(), true);
  std::vector<RowNumber> candidates;
  for (std::size_t i = 0; i < is_listed.size(); ++i) {
    if (is_listed[i] && items.own_counts()[i] >= minimum)
      candidates.push_back(items.own().begin + i);
  }
  const Count count = runtime.comm.sum(Count{candidates.size()});
  if (count == 0)
    refuse("no item has {}; lower {}", plural(minimum, "rating"), option::min_ratings);
  runtime.notify.field("Candidates", fmt::format("{} of {}, each with at least {} ({})",
                                                 format_count(count), plural(items.size(), "item"),
                                                 plural(minimum, "rating"), option::min_ratings));
  return candidates;
}

std::shared_ptr<const RatingMatrix> seen_items(const Communicator& comm, TrainedModel& model,
                                               const ListOptions& options) {
  if (options.include_seen)
    return std::make_shared<RatingMatrix>(empty_rows(model.ratings->ids.users.own()));
  if (!model.has_history()) {
    refuse("{} was trained with {}, so what users have rated cannot be left out; add {}",
           model.name, option::no_history, option::include_seen);
  }
  model.load_history(comm);
  return {model.ratings, &model.ratings->by_user};
}

Scoring model_scoring(const Communicator& comm, const TrainedModel& model) {
  Scoring scoring{
      .queries = rows_from(comm, model, Side::users),
      .items = rows_from(comm, model, Side::items),
      .add_scores = [&method = *model.method](const ScoreRun& run) { method.add_scores(run); }};
  for (std::size_t part = 0; part < model.record.parts; ++part) {
    scoring.shared.push_back(model.parts->shared(part));
    scoring.row_bytes += table_of(model.method->tables(part), Side::users).shape.bytes();
  }
  return scoring;
}

Scoring popularity_scoring(const Communicator& comm, const TrainedModel& model) {
  const Dictionary& items = model.ratings->ids.items;
  const RowShape shape{1, 0};
  const auto counts = std::make_shared<Factors>(shape, items.rows(), comm.rank());
  for (std::size_t i = 0; i < counts->size(); ++i)
    counts->vector(i)[0] = static_cast<float>(items.own_counts()[i]);
  const auto ones = [shape](std::size_t, std::span<const RowNumber> rows) {
    FactorTable table(shape, rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i) table.vector(i)[0] = 1;
    return table;
  };
  return {.shared = {{}},
          .row_bytes = shape.bytes(),
          .queries = ones,
          .items = [comm, counts](
                       std::size_t,
                       std::span<const RowNumber> rows) { return fetch_rows(comm, *counts, rows); },
          .add_scores = copy_products};
}

Scoring cosine_scoring(const Communicator& comm, const TrainedModel& model) {
  RowShape joined;
  for (std::size_t part = 0; part < model.record.parts; ++part)
    joined.k += table_of(model.method->tables(part), Side::items).shape.k;
  const auto unit_vectors = [comm, &model, joined](std::size_t, std::span<const RowNumber> rows) {
    FactorTable table(joined, rows.size());
    for (std::size_t part = 0, at = 0; part < model.record.parts; ++part) {
      const FactorTable piece = model.parts->rows(comm, part, Side::items, rows);
      for (std::size_t i = 0; i < rows.size(); ++i)
        std::copy_n(piece.vector(i), piece.shape().k, table.vector(i) + at);
      at += piece.shape().k;
    }
    for (std::size_t i = 0; i < rows.size(); ++i) {
      float* vector = table.vector(i);
      const float length = std::sqrt(kernels::dot(vector, vector, table.stride()));
      kernels::scale(length > 0 ? 1 / length : 0, vector, vector, table.stride());
    }
    return table;
  };
  return {.shared = {{}},
          .row_bytes = joined.bytes(),
          .queries = unit_vectors,
          .items = unit_vectors,
          .add_scores = copy_products};
}

}  // namespace rankfold
