#include "inference/predictor.hpp"

#include "comm/router.hpp"
#include "core/error.hpp"
#include "core/parallel.hpp"
#include "exchange/row_fetch.hpp"
#include "rankfold/options/questions.hpp"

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

Predictor::Predictor(const Runtime& runtime, const TrainedModel& model, bool round)
    : runtime_(runtime), model_(model) {
  if (model.traits().predicts_levels) {
    levels_ = model.traits().levels;
  } else if (round) {
    if (!model.record.trained_on.is_ordinal() || model.takes_counts()) {
      refuse("{} needs a model of ratings with 2 to {} distinct values", option::round, max_levels);
    }
    levels_ = model.record.trained_on.levels;
  }
}

Count Predictor::batch_length() const {
  const Count pair_bytes =
      sizeof(double) * model_.method->evidence_size() + sizeof(Prediction) + 32;
  return (Count{model_.record.parts == 1 ? 16U : 128U} << 20U) / pair_bytes;
}

std::vector<Prediction> Predictor::predict(std::span<const Entry> pairs,
                                           std::span<ExactSum> part_losses) {
  const Communicator& comm = runtime_.comm;
  const Method& method = *model_.method;
  const std::size_t width = method.evidence_size();
  evidence_.assign(pairs.size() * width, 0);
  const auto evidence_of = [&](Count i) { return std::span(evidence_).subspan(i * width, width); };

  std::vector<Chunk> chunks;
  const Count row_bytes = table_of(method.tables(0), Side::users).shape.bytes();
  const Count length = std::max(Count{block_length},
                                std::min(runtime_.budget(), largest_fetch_bytes) / (3 * row_bytes));
  in_rounds(comm, pairs.size(), length, [&](Range range) { chunks.emplace_back(pairs, range); });

  for (std::size_t index = 0; index < model_.record.parts; ++index) {
    const std::shared_ptr<const Part> held = model_.parts->main_tables(comm, index);
    const Part& part = *held;
    const Fallbacks fallbacks = model_.parts->fallbacks(index);
    PerThread<ExactSum> losses;
    for (const Chunk& chunk : chunks) {
      const FactorTable users = chunk.fetch(comm, part, fallbacks, Side::users);
      const FactorTable items = chunk.fetch(comm, part, fallbacks, Side::items);
      parallel_chunks(chunk.places.size(), block_length, [&](Range range, int thread) {
        for (Count i = range.begin; i < range.end; ++i) {
          const Pair pair{index, part.shared, users.row(chunk.needs.users.index[i]),
                          items.row(chunk.needs.items.index[i])};
          const Count place = chunk.places.begin + i;
          method.add_evidence(pair, evidence_of(place));
          if (!part_losses.empty()) losses[thread] += method.loss(pair, pairs[place].value);
        }
      });
    }
    for (int thread = 0; thread < thread_count() && !part_losses.empty(); ++thread)
      part_losses[index] += losses[thread];
  }

  std::vector<Prediction> predictions;
  predictions.reserve(pairs.size());
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    Prediction& prediction = predictions.emplace_back(method.predict(evidence_of(i)));
    if (levels_.empty()) continue;
    prediction.value = levels_[nearest_level(levels_, prediction.value)];
    prediction.median = levels_[nearest_level(levels_, prediction.median)];
  }
  return predictions;
}

}  // namespace rankfold
