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

RowNumber Entry::* field_of(Side side) {
  return side == Side::users ? &Entry::row : &Entry::column;
}

/// Some pairs, and the distinct rows that they need, which are found only if someone asks.
struct Chunk {
  Range places;
  std::span<const Entry> pairs;
  const KnownRatings& known;
  PerSide<std::optional<Renumbering>> found{};

  const Renumbering& needs(Side side) {
    std::optional<Renumbering>& rows = found[side];
    const auto row_of = [this, field = field_of(side)](Count i) { return pairs[i].*field; };
    if (!rows) rows = renumbered(listed(pairs.size(), row_of), known.size(side));
    return *rows;
  }
};

Count demand_of(std::span<Chunk> chunks, Side side) {
  Count rows = 0;
  for (Chunk& chunk : chunks) rows += chunk.needs(side).distinct.size();
  return rows;
}

/// The rows of one side of one part, with the fallback for no_row.
class RowSource {
 public:
  RowSource(const Runtime& runtime, const PartStore& parts, std::size_t part, Side side,
            std::span<Chunk> chunks, bool is_needed_again)
      : runtime_(runtime),
        parts_(parts),
        index_(part, side),
        fallback_(parts.fallbacks(part)[side].row(0)),
        table_(parts.table_for(
            runtime, index_, [&] { return demand_of(chunks, side); }, is_needed_again)),
        side_(side),
        field_(field_of(side)) {}

  /// Makes the rows of a chunk ready. Collective.
  void fetch(Chunk& chunk) {
    pairs_ = chunk.pairs;
    if (table_ && runtime_.comm.size() == 1) return;
    const Renumbering& needs = chunk.needs(side_);
    places_ = needs.index;
    const std::span<const RowNumber> rows(needs.distinct.begin(),
                                          std::ranges::lower_bound(needs.distinct, no_row));
    fetched_ =
        table_ ? fetch_rows(runtime_.comm, *table_, rows) : parts_.rows(runtime_, index_, rows);
    at_hand_ = &fetched_;
  }

  /// That of pair i.
  [[nodiscard]] RowView row(std::size_t i) const {
    const RowNumber place = at_hand_ == &fetched_ ? places_[i] : pairs_[i].*field_;
    return place < at_hand_->size() ? at_hand_->row(place) : fallback_;
  }

  [[gnu::always_inline]] void prefetch(std::size_t i) const {
    if (i >= pairs_.size()) return;
    const RowView later = row(i);
    __builtin_prefetch(later.extras);
    for (std::size_t at = 0; at < std::min<std::size_t>(at_hand_->stride(), 64); at += 16)
      __builtin_prefetch(later.vector + at);
  }

 private:
  const Runtime& runtime_;
  const PartStore& parts_;
  TableIndex index_;
  RowView fallback_;
  std::shared_ptr<const Factors> table_;
  Side side_;
  RowNumber Entry::* field_;
  FactorTable fetched_;
  const FactorTable* at_hand_ = table_.get();  ///< A rank that is alone reads the table itself.
  std::span<const Entry> pairs_;
  std::span<const RowNumber> places_;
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
  in_rounds(comm, pairs.size(), length, [&](Range range) {
    chunks.push_back({range, pairs.subspan(range.begin, range.size()), model_.known});
  });

  for (std::size_t index = 0; index < model_.record.parts; ++index) {
    const PartStore& parts = *model_.parts;
    const Numbers& numbers = parts.numbers(index);
    RowSource users(runtime_, parts, index, Side::users, chunks, more_will_follow);
    RowSource items(runtime_, parts, index, Side::items, chunks, more_will_follow);
    PerThread<ExactSum> losses;
    for (Chunk& chunk : chunks) {
      users.fetch(chunk);
      items.fetch(chunk);
      parallel_chunks(chunk.places.size(), block_length, [&](Range range, int thread) {
        for (Count i = range.begin; i < range.end; ++i) {
          const Count place = chunk.places.begin + i;
          constexpr Count ahead = 12;
          users.prefetch(i + ahead);
          items.prefetch(i + ahead);
          const Pair pair{index, numbers, users.row(i), items.row(i),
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
