#include "inference/predictor.hpp"

#include "comm/router.hpp"
#include "core/error.hpp"
#include "core/parallel.hpp"
#include "exchange/row_fetch.hpp"
#include "inference/renumbered.hpp"
#include "rankfold/options/questions.hpp"

namespace rankfold {
namespace {

/// So many bytes for each thread, and for at least two.
Count megabytes_per_thread(Count count) { return (count << 20U) * std::max(2, thread_count()); }

/// Scores of counts aim at 0 and 1. The average item is a popular one, and would beat most others.
constexpr float unknown_item_score = -1;

/// Some pairs, and the distinct rows that they need.
struct Chunk {
  Range places;
  PerSide<Renumbering> needs;

  Chunk(std::span<const Entry> pairs, Range range, const KnownRatings& known) : places(range) {
    for (const Side side : both_sides) {
      const auto field = side == Side::users ? &Entry::row : &Entry::column;
      needs[side] =
          renumbered(listed(range.size(), [&](Count i) { return pairs[range.begin + i].*field; }),
                     known.size(side));
    }
  }
};

/// The rows of one side of one part, with the fallback for no_row.
class RowSource {
 public:
  RowSource(const Runtime& runtime, const PartStore& parts, std::size_t part, Side side,
            Count demand, bool is_needed_again)
      : runtime_(runtime),
        parts_(parts),
        index_(part, side),
        fallback_(parts.fallbacks(part)[side].row(0)),
        table_(parts.table_for(runtime, index_, demand, is_needed_again)) {}

  /// Gets distinct ascending rows. Collective.
  void fetch(std::span<const RowNumber> rows) {
    rows = rows.first(std::ranges::lower_bound(rows, no_row) - rows.begin());
    fetched_ =
        table_ ? fetch_rows(runtime_.comm, *table_, rows) : parts_.rows(runtime_, index_, rows);
  }

  [[nodiscard]] RowView row(std::size_t i) const {
    return i < fetched_.size() ? fetched_.row(i) : fallback_;
  }

 private:
  const Runtime& runtime_;
  const PartStore& parts_;
  TableIndex index_;
  RowView fallback_;
  std::shared_ptr<const Factors> table_;
  FactorTable fetched_;
};

}  // namespace

Predictor::Predictor(const Runtime& runtime, const TrainedModel& model, bool round)
    : runtime_(runtime), model_(model) {
  if (model.method.outcomes.are_levels) {
    levels_ = model.method.outcomes.levels;
  } else if (round) {
    if (!model.record.trained_on.is_ordinal() || model.takes_counts()) {
      refuse("{} needs a model of ratings with 2 to {} distinct values", option::round, max_levels);
    }
    levels_ = model.record.trained_on.levels;
  }
}

Count Predictor::batch_length() const {
  const Count pair_bytes = sizeof(double) * model_.method.evidence_size() + sizeof(Prediction) + 64;
  Count model_bytes = 0;
  for (std::size_t part = 0; part < model_.record.parts; ++part) {
    for (const Side side : both_sides)
      model_bytes +=
          model_.known.size(side) * table_of(model_.specs[part].tables, side).shape.bytes();
  }
  const bool stays_in_memory = model_bytes / runtime_.comm.size() < runtime_.budget() / 2;
  return std::max(megabytes_per_thread(8), stays_in_memory ? 0 : runtime_.budget()) / pair_bytes;
}

std::span<const Prediction> Predictor::predict(std::span<const Entry> pairs,
                                               std::span<const double> times, bool more_will_follow,
                                               std::span<ExactSum> part_losses) {
  const Communicator& comm = runtime_.comm;
  const Method& method = model_.method;
  const std::size_t width = method.evidence_size();
  evidence_.resize_for_overwrite(pairs.size() * width);
  const auto evidence_of = [&](Count i) { return std::span(&evidence_[i * width], width); };

  std::vector<Chunk> chunks;
  const Count row_bytes = table_of(method.tables(0), Side::users).shape.bytes();
  const Count length = std::max(
      Count{block_length}, std::min(runtime_.budget(), megabytes_per_thread(16)) / (3 * row_bytes));
  in_rounds(comm, pairs.size(), length,
            [&](Range range) { chunks.emplace_back(pairs, range, model_.known); });
  PerSide<Count> demand;
  for (const Chunk& chunk : chunks) {
    for (const Side side : both_sides) demand[side] += chunk.needs[side].distinct.size();
  }

  for (std::size_t index = 0; index < model_.record.parts; ++index) {
    const PartStore& parts = *model_.parts;
    const Numbers& numbers = parts.numbers(index);
    RowSource users(runtime_, parts, index, Side::users, demand.users, more_will_follow);
    RowSource items(runtime_, parts, index, Side::items, demand.items, more_will_follow);
    PerThread<ExactSum> losses;
    for (const Chunk& chunk : chunks) {
      users.fetch(chunk.needs.users.distinct);
      items.fetch(chunk.needs.items.distinct);
      parallel_chunks(chunk.places.size(), block_length, [&](Range range, int thread) {
        for (Count i = range.begin; i < range.end; ++i) {
          const Count place = chunk.places.begin + i;
          const Pair pair{index, numbers, users.row(chunk.needs.users.index[i]),
                          items.row(chunk.needs.items.index[i]),
                          times.empty() ? NAN : times[place]};
          if (index == 0) std::ranges::fill(evidence_of(place), 0);
          method.add_evidence(pair, evidence_of(place));
          if (!part_losses.empty()) losses[thread] += method.loss(pair, pairs[place].value);
        }
      });
    }
    for (int thread = 0; thread < thread_count() && !part_losses.empty(); ++thread)
      part_losses[index] += losses[thread];
  }

  const bool takes_counts = model_.takes_counts();
  predictions_.resize_for_overwrite(pairs.size());
  parallel_chunks(pairs.size(), block_length, [&](Range range, int) {
    for (Count i = range.begin; i < range.end; ++i) {
      Prediction& prediction = predictions_[i] = method.predict(evidence_of(i));
      if (takes_counts && pairs[i].column == no_row) prediction = {.value = unknown_item_score};
      if (levels_.empty()) continue;
      prediction.value = levels_[nearest_level(levels_, prediction.value)];
      prediction.median = levels_[nearest_level(levels_, prediction.median)];
    }
  });
  return predictions_;
}

}  // namespace rankfold
