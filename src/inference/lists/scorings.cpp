#include "inference/lists/scorings.hpp"

#include <cmath>
#include <numeric>

#include "comm/router.hpp"
#include "exchange/row_fetch.hpp"
#include "inference/lists/list_score.hpp"
#include "kernels/matrix.hpp"

namespace rankfold {
namespace {

using kernels::right_tile;

/// A predicted rating one standard deviation above the mean raises the interest by this share.
constexpr float rating_weight = 0.3F;

void copy_products(const ScoreRun& run) { std::copy_n(run.products, run.count, run.scores); }

/// The scoring of the parts from `first` on, by their own method.
Scoring parts_scoring(const Runtime& runtime, const TrainedModel& model, std::size_t first,
                      Count count) {
  const auto rows_of = [&](Side side) {
    return [&runtime, &model, side, first](std::size_t part, std::span<const RowNumber> rows) {
      return model.parts->rows(runtime, {first + part, side}, rows);
    };
  };
  Scoring scoring{.queries = rows_of(Side::users),
                  .items = rows_of(Side::items),
                  .add_scores = [&method = model.specs[first].method](
                                    const ScoreRun& run) { method.add_scores(run); },
                  .shape = model.specs[first].method.score_shape()};
  if (scoring.shape.has_ceilings) {
    scoring.ceilings = [&method = model.specs[first].method](std::span<const PartLimits> parts) {
      return method.ceilings(parts);
    };
  }
  for (std::size_t part = 0; part < count; ++part) {
    scoring.numbers.push_back(&model.parts->numbers(first + part));
    scoring.row_bytes += table_of(model.specs[first + part].tables, Side::users).shape.bytes();
  }
  return scoring;
}

/// Scores by the product in the one part of `last`, and keeps the score of `ratings` as the remark.
/// A rating of `centre` leaves that product as it is, and each unit above adds `gain` times its
/// size.
Scoring followed_by(const Scoring& ratings, const Scoring& last, float centre, float gain) {
  const std::size_t parts = ratings.parts();
  const auto rows_of = [parts](const Scoring::Rows& earlier, const Scoring::Rows& later) {
    return [=](std::size_t part, std::span<const RowNumber> rows) {
      return part < parts ? earlier(part, rows) : later(0, rows);
    };
  };
  Scoring scoring{.numbers = ratings.numbers,
                  .row_bytes = ratings.row_bytes + last.row_bytes,
                  .queries = rows_of(ratings.queries, last.queries),
                  .items = rows_of(ratings.items, last.items),
                  .shape = ratings.shape,
                  .blend = Scoring::Blend{centre, gain},
                  .weighs_boosts = last.weighs_boosts};
  scoring.numbers.emplace_back();
  scoring.add_scores = [=, add_ratings = ratings.add_scores](ScoreRun run) {
    run.parts = parts;
    if (run.part < parts) return add_ratings(run);
    float* remarks = run.scores + right_tile;
    std::copy_n(run.scores, run.count, remarks);
    for (std::size_t j = 0; j < run.count; ++j) {
      run.scores[j] = run.products[j] + gain * (remarks[j] - centre) * std::abs(run.products[j]);
    }
  };
  return scoring;
}

/// Of the part that says what a user would pick.
Scoring picks_scoring(const Runtime& runtime, const TrainedModel& model, std::size_t part,
                      bool with_trend) {
  Scoring scoring = parts_scoring(runtime, model, part, 1);
  if (!with_trend) return scoring;
  const RowShape shape{table_of(model.specs[part].tables, Side::items).shape.k + 1, 1};
  scoring.row_bytes = shape.bytes();
  scoring.weighs_boosts = true;
  scoring.items = [&runtime, &model, shape, plain = scoring.items](
                      std::size_t, std::span<const RowNumber> rows) {
    const Counted<Trend> trend(model, trend_component);
    const Trend::Totals totals(model.parts->numbers(trend.part));
    const FactorTable counted = model.parts->rows(runtime, {trend.part, Side::items}, rows);
    const FactorTable vectors = plain(0, rows);
    FactorTable table(shape, rows.size());
    parallel_chunks(rows.size(), 128, [&](Range some, int) {
      for (Count i = some.begin; i < some.end; ++i) {
        *table.extras(i) = trend->factor(counted.extras(i), totals);
        kernels::scale(*table.extras(i), vectors.vector(i), table.vector(i), vectors.stride());
        table.vector(i)[shape.k - 1] =
            static_cast<float>(Trend::recent(counted.extras(i)) / (totals.recent_length + 1e-30));
      }
    });
    return table;
  };
  return scoring;
}

}  // namespace

Scoring model_scoring(const Runtime& runtime, const TrainedModel& model, RankBy order,
                      bool with_trend) {
  if (model.takes_counts()) return picks_scoring(runtime, model, 0, with_trend);
  Scoring scoring = parts_scoring(runtime, model, 0, model.record.parts);
  if (order == RankBy::rating) {
    scoring.add_scores = [add = scoring.add_scores](const ScoreRun& run) {
      add(run);
      if (run.part + 1 == run.parts) std::copy_n(run.scores, run.count, run.scores + right_tile);
    };
    return scoring;
  }
  const RatingSummary data = model.record.trained_on.of_bulk();
  const bool blends = order == RankBy::blend && data.deviation >= std::numeric_limits<float>::min();
  return followed_by(scoring,
                     picks_scoring(runtime, model, scored_parts(model, order).back(), with_trend),
                     static_cast<float>(data.mean),
                     blends ? rating_weight / static_cast<float>(data.deviation) : 0);
}

std::vector<std::size_t> scored_parts(const TrainedModel& model, RankBy order) {
  std::vector<std::size_t> parts(model.record.parts);
  std::iota(parts.begin(), parts.end(), 0);
  if (const auto interest = model.part_of(interest_component); interest && order != RankBy::rating)
    parts.push_back(*interest);
  return parts;
}

Scoring part_scoring(const Communicator& comm, const Method& method, const Part& part) {
  const auto rows_of = [&](Side side) {
    return [comm, &table = part[side]](std::size_t, std::span<const RowNumber> rows) {
      return fetch_rows(comm, table, rows);
    };
  };
  return {.numbers = {&part.numbers},
          .row_bytes = part[Side::users].shape().bytes(),
          .queries = rows_of(Side::users),
          .items = rows_of(Side::items),
          .add_scores = [&method](const ScoreRun& run) { method.add_scores(run); },
          .shape = method.score_shape()};
}

namespace {

/// By what `recent` says of an item's trend, or else by its number of ratings.
Scoring counts_scoring(const Runtime& runtime, const TrainedModel& model,
                       float (*recent)(const float*)) {
  const RowShape shape{1, 0};
  const auto counts = [&comm = runtime.comm, &model, shape](std::size_t,
                                                            std::span<const RowNumber> rows) {
    const Dictionary& items = model.known.ids(comm, Side::items);
    const Router router(comm, rows.size(),
                        [&](std::size_t i) { return items.rows().owner(rows[i]); });
    const auto asked = router.send([&](std::size_t i) { return rows[i]; });
    const Buffer<Count> found = router.reply(
        [&](std::size_t j) { return items.own_counts()[asked[j] - items.own().begin]; });
    FactorTable table(shape, rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i) table.vector(i)[0] = static_cast<float>(found[i]);
    return table;
  };
  const auto lately = [&runtime, &model, shape, recent](std::size_t,
                                                        std::span<const RowNumber> rows) {
    const std::size_t part = Counted<Trend>(model, trend_component).part;
    const FactorTable counted = model.parts->rows(runtime, {part, Side::items}, rows);
    FactorTable table(shape, rows.size());
    parallel_steps(rows.size(), [&](Count i) { *table.vector(i) = recent(counted.extras(i)); });
    return table;
  };
  const auto ones = [shape](std::size_t, std::span<const RowNumber> rows) {
    FactorTable table(shape, rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i) table.vector(i)[0] = 1;
    return table;
  };
  return {.numbers = {nullptr},
          .row_bytes = shape.bytes(),
          .queries = ones,
          .items = recent != nullptr ? Scoring::Rows(lately) : counts,
          .add_scores = copy_products,
          .shape = {ScoreShape::Rises::with_product}};
}

}  // namespace

Scoring popularity_scoring(const Runtime& runtime, const TrainedModel& model, bool with_trend) {
  return counts_scoring(runtime, model, with_trend ? Trend::recent : nullptr);
}

Scoring stranger_scoring(const Runtime& runtime, const TrainedModel& model, bool with_trend) {
  Scoring popular =
      counts_scoring(runtime, model, with_trend ? Trend::recent_of_light_users : nullptr);
  if (model.takes_counts()) return popular;
  Scoring ratings = parts_scoring(runtime, model, 0, model.record.parts);
  ratings.queries = [&model](std::size_t part, std::span<const RowNumber> rows) {
    const FactorTable& average = model.parts->fallbacks(part).users;
    FactorTable table(average.shape(), rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i) table.set_row(i, average.row(0));
    return table;
  };
  return followed_by(ratings, popular, 0, 0);
}

float prediction_of(const TrainedModel& model, float remark) {
  const Outcomes& outcomes = model.method.outcomes;
  if (outcomes.are_levels) return outcomes.levels[nearest_level(outcomes.levels, remark)];
  const RatingSummary& data = model.record.trained_on;
  return static_cast<float>(std::clamp(double{remark}, data.lowest, data.highest));
}

Scoring cosine_scoring(const Runtime& runtime, const TrainedModel& model, RankBy order, Side side) {
  // The numbered parts together weigh as much as one.
  std::vector<std::pair<std::size_t, float>> weights;
  const float share =
      order == RankBy::blend ? 1 / std::sqrt(static_cast<float>(model.record.parts)) : 1;
  for (const std::size_t part : scored_parts(model, order)) {
    const bool is_main = part < model.record.parts;
    if (!is_main || order != RankBy::interest || model.takes_counts())
      weights.emplace_back(part, is_main ? share : 1);
  }
  RowShape joined;
  for (const auto& weighted : weights)
    joined.k += table_of(model.specs[weighted.first].tables, side).shape.k;

  const auto unit_vectors = [&runtime, &model, weights, joined, side](
                                std::size_t, std::span<const RowNumber> rows) {
    FactorTable table(joined, rows.size());
    std::size_t at = 0;
    for (const auto& [part, weight] : weights) {
      const FactorTable piece = model.parts->rows(runtime, {part, side}, rows);
      parallel_chunks(rows.size(), block_length, [&, factor = weight](Range some, int) {
        for (Count i = some.begin; i < some.end; ++i) {
          for (std::size_t f = 0; f < piece.shape().k; ++f)
            table.vector(i)[at + f] = factor * piece.vector(i)[f];
        }
      });
      at += piece.shape().k;
    }
    parallel_chunks(rows.size(), block_length, [&](Range some, int) {
      for (Count i = some.begin; i < some.end; ++i) {
        float* vector = table.vector(i);
        const float length = std::sqrt(kernels::dot(vector, vector, table.stride()));
        kernels::scale(length > 0 ? 1 / length : 0, vector, vector, table.stride());
      }
    });
    return table;
  };
  return {.numbers = {nullptr},
          .row_bytes = joined.bytes(),
          .queries = unit_vectors,
          .items = unit_vectors,
          .add_scores = copy_products,
          .shape = {ScoreShape::Rises::with_product}};
}

}  // namespace rankfold
