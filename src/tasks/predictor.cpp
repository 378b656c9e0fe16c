#include "tasks/predictor.hpp"

#include <numeric>

#include "comm/router.hpp"
#include "core/error.hpp"
#include "core/parallel.hpp"
#include "exchange/row_fetch.hpp"

namespace rankfold {
namespace {

constexpr Count largest_fetch_bytes = Count{32} << 20U;

/// Some pairs, and the distinct rows that they need.
struct Chunk {
  Range places;
  PerSide<Renumbering> needs;

  Chunk(std::span<const Entry> pairs, Range range) : places(range) {
    std::vector<RowNumber> rows(range.size());
    for (const Side side : both_sides) {
      std::ranges::transform(pairs.subspan(range.begin, range.size()), rows.begin(),
                             side == Side::users ? &Entry::row : &Entry::column);
      needs[side] = Renumbering(rows);
    }
  }

  [[nodiscard]] FactorTable fetch(const Communicator& comm, const Part& part,
                                  const Fallbacks& fallbacks, Side side) const {
    const std::vector<RowNumber>& rows = needs[side].distinct;
    FactorTable table = fetch_rows(comm, part[side], rows);
    if (!rows.empty() && rows.back() == no_row)
      table.set_row(rows.size() - 1, fallbacks[side].row(0));
    return table;
  }
};

}  // namespace

Predictor::Predictor(const Job& job, const StoredModel& stored, bool round)
    : job_(job), stored_(stored) {
  if (stored.traits().predicts_levels) {
    levels_ = stored.traits().levels;
  } else if (round) {
    if (!stored.record.trained_on.is_ordinal() || stored.plan.recipe.takes_counts) {
      refuse("--round needs a model of ratings with 2 to {} distinct values", max_levels);
    }
    levels_ = stored.record.trained_on.levels;
  }
  if (stored.record.parts == 1) only_part_ = stored.part(job.comm, 0);
}

Count Predictor::batch_length() const {
  const Count pair_bytes =
      sizeof(double) * stored_.model->evidence_size() + sizeof(Prediction) + 32;
  return (Count{only_part_ ? 16U : 128U} << 20U) / pair_bytes;
}

std::vector<Prediction> Predictor::predict(std::span<const Entry> pairs,
                                           std::span<ExactSum> part_losses) {
  const Communicator& comm = job_.comm;
  const Model& model = *stored_.model;
  const std::size_t width = model.evidence_size();
  evidence_.assign(pairs.size() * width, 0);
  const auto evidence_of = [&](Count i) { return std::span(evidence_).subspan(i * width, width); };

  std::vector<Chunk> chunks;
  const Count row_bytes = model.tables(0)[0].shape.bytes();
  const Count length =
      std::max(Count{block_length}, std::min(job_.budget(), largest_fetch_bytes) / (3 * row_bytes));
  in_rounds(comm, pairs.size(), length, [&](Range range) { chunks.emplace_back(pairs, range); });

  for (std::size_t index = 0; index < stored_.record.parts; ++index) {
    const Part loaded = only_part_ ? Part() : stored_.part(comm, index);
    const Part& part = only_part_ ? *only_part_ : loaded;
    const Fallbacks fallbacks = stored_.fallbacks(index);
    PerThread<ExactSum> losses;
    for (const Chunk& chunk : chunks) {
      const FactorTable users = chunk.fetch(comm, part, fallbacks, Side::users);
      const FactorTable items = chunk.fetch(comm, part, fallbacks, Side::items);
      parallel_chunks(chunk.places.size(), block_length, [&](Range range, int thread) {
        for (Count i = range.begin; i < range.end; ++i) {
          const Pair pair{index, part.shared, users.row(chunk.needs.users.index[i]),
                          items.row(chunk.needs.items.index[i])};
          const Count place = chunk.places.begin + i;
          model.add_evidence(pair, evidence_of(place));
          if (!part_losses.empty()) losses[thread] += model.loss(pair, pairs[place].value);
        }
      });
    }
    for (int thread = 0; thread < thread_count() && !part_losses.empty(); ++thread)
      part_losses[index] += losses[thread];
  }

  std::vector<Prediction> predictions;
  predictions.reserve(pairs.size());
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    Prediction& prediction = predictions.emplace_back(model.predict(evidence_of(i)));
    if (levels_.empty()) continue;
    prediction.value = levels_[nearest_level(levels_, prediction.value)];
    prediction.median = levels_[nearest_level(levels_, prediction.median)];
  }
  return predictions;
}

std::size_t nearest_level(std::span<const float> levels, float value) {
  std::size_t level = 0;
  while (level + 1 < levels.size() && value > std::midpoint(levels[level], levels[level + 1]))
    ++level;
  return level;
}

}  // namespace rankfold
