#include "tasks/lists.hpp"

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
Count default_min_ratings(const Communicator& comm, const StoredModel& stored) {
  constexpr Count wanted = 5;
  std::array<Count, wanted + 1> ratings_by_count{};
  for (const Count count : stored.ratings.ids.items.own_counts())
    ratings_by_count[std::min(count, wanted)] += count;
  comm.sum_in_place(ratings_by_count);
  Count minimum = 1;
  for (Count lost = ratings_by_count[1];
       minimum < wanted && 4 * lost <= stored.ratings.summary.ratings;) {
    lost += ratings_by_count[++minimum];
  }
  return minimum;
}

/// Whether each of this rank's items is in a file of ids.
std::vector<bool> listed_items(const Job& job, const Dictionary& items, const RatingsInput& file) {
  const Communicator& comm = job.comm;
  std::vector<bool> is_listed(items.own().size());
  Count unknown = 0;
  TextReader reader(comm, list_input_files(comm, file.paths), file.options(Fields::items));
  reader.for_each_batch(comm, [&](const RatingBatch& batch) {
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
           file.name());
  }
  if (unknown = comm.sum(unknown); unknown > 0) {
    job.console.warn("left out {} of {} that the model does not know", plural(unknown, "item"),
                     file.name());
  }
  return is_listed;
}

Scoring::Rows rows_from(const StoredModel& stored, Side side) {
  return [&stored, side](std::size_t part, std::span<const RowNumber> rows) {
    return read_rows(stored.file, part_group(part),
                     stored.model->tables(part)[static_cast<std::size_t>(side)], rows);
  };
}

void copy_products(const ScoreRun& run) {
  std::copy_n(run.products, kernels::right_tile, run.scores);
}

}  // namespace

std::vector<RowNumber> choose_candidates(const Job& job, const StoredModel& stored,
                                         const ListOptions& options, const RatingsInput& format) {
  const Dictionary& items = stored.ratings.ids.items;
  const bool is_unguarded = !options.items.empty() || stored.plan.recipe.takes_counts;
  const Count minimum =
      options.min_ratings.value_or(is_unguarded ? 1 : default_min_ratings(job.comm, stored));
  const std::vector<bool> is_listed =
      options.items.empty() ? std::vector<bool>(items.own().size(), true)
                            : listed_items(job, items, {{options.items}, "", format.separator});
  std::vector<RowNumber> candidates;
  for (std::size_t i = 0; i < is_listed.size(); ++i) {
    if (is_listed[i] && items.own_counts()[i] >= minimum)
      candidates.push_back(items.own().begin + i);
  }
  const Count count = job.comm.sum(Count{candidates.size()});
  if (count == 0) refuse("no item has {}; lower --min-ratings", plural(minimum, "rating"));
  job.console.field("Candidates", fmt::format("{} of {}, each with at least {} (--min-ratings)",
                                              format_count(count), plural(items.size(), "item"),
                                              plural(minimum, "rating")));
  return candidates;
}

void load_seen(const Communicator& comm, StoredModel& stored, const ListOptions& options) {
  if (options.include_seen) return;
  if (!has_matrix(stored.file)) {
    refuse(
        "{} was trained with --no-history, so what users have rated cannot be left out; add "
        "--include-seen",
        stored.file.name().string());
  }
  read_matrix(stored.file, comm, stored.ratings);
}

Scoring model_scoring(const StoredModel& stored) {
  Scoring scoring{{},
                  0,
                  rows_from(stored, Side::users),
                  rows_from(stored, Side::items),
                  [&model = *stored.model](const ScoreRun& run) { model.add_scores(run); }};
  for (std::size_t part = 0; part < stored.record.parts; ++part) {
    scoring.shared.push_back(stored.file.values<double>(part_group(part) + "/shared"));
    scoring.row_bytes += stored.model->tables(part)[0].shape.bytes();
  }
  return scoring;
}

Scoring popularity_scoring(const Communicator& comm, const StoredModel& stored) {
  const Dictionary& items = stored.ratings.ids.items;
  const RowShape shape{1, 0};
  const auto counts = std::make_shared<Factors>(shape, items.rows(), comm.rank());
  for (std::size_t i = 0; i < counts->size(); ++i)
    counts->vector(i)[0] = static_cast<float>(items.own_counts()[i]);
  const auto ones = [shape](std::size_t, std::span<const RowNumber> rows) {
    FactorTable table(shape, rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i) table.vector(i)[0] = 1;
    return table;
  };
  return {{{}},
          shape.bytes(),
          ones,
          [comm, counts](std::size_t, std::span<const RowNumber> rows) {
            return fetch_rows(comm, *counts, rows);
          },
          copy_products};
}

Scoring cosine_scoring(const StoredModel& stored) {
  RowShape joined;
  for (std::size_t part = 0; part < stored.record.parts; ++part)
    joined.k += stored.model->tables(part)[1].shape.k;
  const auto unit_vectors = [&stored, joined](std::size_t, std::span<const RowNumber> rows) {
    FactorTable table(joined, rows.size());
    for (std::size_t part = 0, at = 0; part < stored.record.parts; ++part) {
      const FactorTable piece = rows_from(stored, Side::items)(part, rows);
      for (std::size_t i = 0; i < rows.size(); ++i)
        std::copy_n(piece.vector(i), piece.shape().k, table.vector(i) + at);
      at += piece.shape().k;
    }
    for (std::size_t i = 0; i < rows.size(); ++i) {
      float* vector = table.vector(i);
      const float length = std::sqrt(kernels::dot(vector, vector, table.stride()));
      kernels::mix(0, vector, length > 0 ? 1 / length : 0, vector, table.stride());
    }
    return table;
  };
  return {{{}}, joined.bytes(), unit_vectors, unit_vectors, copy_products};
}

}  // namespace rankfold
