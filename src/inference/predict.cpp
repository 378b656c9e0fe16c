#include <absl/strings/str_replace.h>
#include "core/bins.hpp"

#include "core/error.hpp"
#include "inference/predictor.hpp"
#include "inference/questions.hpp"
#include "inference/unknown_tally.hpp"
#include "output/table_builder.hpp"
#include "rankfold/options/questions.hpp"

namespace rankfold {
namespace {

std::vector<TableBatch::Column> prediction_columns(const Reporting& method,
                                                   PredictOptions options) {
  std::vector columns{text_column("user"), text_column("item"), number_column("prediction")};
  for (const Reporting::Column& own : method.own_columns())
    columns.push_back(number_column(own.name));
  if (options.probabilities) {
    const std::vector<std::string> names = method.probability_columns();
    if (names.empty()) {
      refuse("{} needs a bayes model of ratings with at most {} distinct values",
             option::probabilities, max_levels);
    }
    // Warehouses take only letters, digits and underscores for a name.
    for (const std::string& name : names)
      columns.push_back(
          number_column(absl::StrReplaceAll(name, {{".", "_"}, {"-", "_minus_"}, {"+", ""}})));
  }
  columns.push_back(text_column("unknown"));
  return columns;
}

std::string_view unknown_of(const Entry& pair) {
  if (pair.row == no_row) return pair.column == no_row ? "both" : "user";
  return pair.column == no_row ? "item" : "none";
}

/// The ids of one side of all batches, back to back. Returns where each batch's begin.
std::vector<Count> join_ids(std::span<const RatingBatch> batches, Side side, IdList& all) {
  std::vector<Count> firsts{0};
  std::vector<Count> bytes{0};
  for (const RatingBatch& batch : batches) {
    firsts.push_back(firsts.back() + batch.ids[side].size());
    bytes.push_back(bytes.back() + batch.ids[side].bytes.size());
  }
  all.offsets.resize(firsts.back() + 1);
  all.bytes.resize(bytes.back());
  parallel_for(batches.size(), [&](std::size_t b, int) {
    const IdList& ids = batches[b].ids[side];
    std::ranges::copy(ids.bytes, all.bytes.data() + bytes[b]);
    for (Count i = 1; i <= ids.size(); ++i) all.offsets[firsts[b] + i] = bytes[b] + ids.offsets[i];
  });
  return firsts;
}

/// Pairs that wait to be predicted together, so that each part of the model is read once for all.
/// It keeps its memory from one lot to the next.
class WaitingPairs {
 public:
  std::vector<Entry> numbered;  ///< As the model numbers them.
  std::vector<double> times;    ///< If the model has a use for them.
  PerSide<Newcomers> newcomers;

  /// Collective.
  void add(const Communicator& comm, const TrainedModel& model,
           std::span<const RatingBatch> round) {
    PerSide<std::vector<Count>> firsts;
    PerSide<Buffer<RowNumber>> rows;
    for (const Side side : both_sides) {
      firsts[side] = join_ids(round, side, ids_[side]);
      rows[side] = model.known.find(comm, side, ids_[side]);
      newcomers[side].add(ids_[side], rows[side]);
    }
    const std::size_t earlier = starts_.size() - 1;
    for (const RatingBatch& batch : round) starts_.push_back(starts_.back() + batch.entries.size());
    batches_.resize(std::max(batches_.size(), earlier + round.size()));
    numbered.resize(starts_.back());
    if (model.method.outcomes.depend_on_time) times.resize(numbered.size(), NAN);
    parallel_for(round.size(), [&](std::size_t b, int) {
      const RatingBatch& batch = batches_[earlier + b] = round[b];
      Count at = starts_[earlier + b];
      if (!times.empty()) std::ranges::copy(batch.times, times.data() + at);
      for (const Entry& entry : batch.entries) {
        numbered[at++] = {rows.users[firsts.users[b] + entry.row],
                          rows.items[firsts.items[b] + entry.column], 0};
      }
    });
  }

  /// Calls visit(place, user, item) for some of the pairs.
  template <class Visit>
  void for_each(Range places, Visit visit) const {
    std::size_t b = std::ranges::upper_bound(starts_, places.begin) - starts_.begin() - 1;
    for (Count at = places.begin; at < places.end; ++at) {
      while (at >= starts_[b + 1]) ++b;
      const Entry& entry = batches_[b].entries[at - starts_[b]];
      visit(at, batches_[b].ids.users[entry.row], batches_[b].ids.items[entry.column]);
    }
  }

  void clear() {
    numbered.clear();
    times.clear();
    starts_.resize(1);
  }

 private:
  std::vector<RatingBatch> batches_;
  std::vector<Count> starts_{0};  ///< Of each batch that is in use.
  PerSide<IdList> ids_;
};

void write_predictions(const WaitingPairs& pairs, std::span<const Prediction> predictions,
                       const Reporting& method, PredictOptions options, TableBuilder& table) {
  const std::vector<Reporting::Column> own_columns = method.own_columns();
  table.add(predictions.size(), 1, [&](Range places, Cells& cells) {
    pairs.for_each(places, [&](Count at, std::string_view user, std::string_view item) {
      const Prediction& prediction = predictions[at];
      cells.text(user).text(item).number(prediction.value);
      for (const Reporting::Column& own : own_columns) cells.number(prediction.*own.field);
      for (std::size_t q = 0; options.probabilities && q < prediction.probabilities.size(); ++q)
        cells.number(static_cast<float>(prediction.probabilities[q]));
      cells.text(unknown_of(pairs.numbered[at]));
    });
  });
}

}  // namespace

void predict(const Runtime& runtime, const TrainedModel& model, const Input& pairs,
             PredictOptions options, Sink& sink) {
  const Communicator& comm = runtime.comm;
  std::vector<Path> sources = paths_of(pairs);
  sources.push_back(model.path);
  sink.announce({.call = "predict", .names = {"predictions"}, .sources = sources});
  TableBuilder table(runtime.notify, sink, "predictions",
                     prediction_columns(model.method, options));
  Predictor predictor(runtime, model, options.round);
  const auto reader =
      open_batches(comm, pairs, {.fields = Fields::pairs, .times = Predictor::times_for(model)});
  runtime.notify.field("Input", reader->description());

  UnknownTally tally;
  WaitingPairs waiting;
  const auto write = [&](bool more_will_follow) {
    write_predictions(waiting, predictor.predict(waiting.numbered, waiting.times, more_will_follow),
                      model.method, options, table);
    waiting.clear();
  };
  const Count batch_length = predictor.batch_length();
  reader->for_each_round([&](std::span<const RatingBatch> round) {
    if (comm.any(waiting.numbered.size() >= batch_length)) write(true);
    const std::size_t earlier = waiting.numbered.size();
    waiting.add(comm, model, round);
    tally.add(std::span(waiting.numbered).subspan(earlier));
  });
  tally.finish(comm);
  note_skipped(runtime.notify, reader->total());
  if (tally.pairs() == 0 && !paths_of(pairs).empty()) refuse("{} holds no pairs", name_of(pairs));
  for (const Side side : both_sides) {
    if (waiting.newcomers[side].are_a_mismatch(comm, pairs, tally.pairs()))
      tally.refuse_mismatch(name_of(pairs));
  }
  write(false);
  table.end();
  sink.finish();
  tally.note(runtime.notify, model.takes_counts());
}

}  // namespace rankfold
