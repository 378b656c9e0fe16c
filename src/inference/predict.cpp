#include "core/error.hpp"
#include "inference/predictor.hpp"
#include "inference/questions.hpp"
#include "inference/unknown_tally.hpp"
#include "output/table_builder.hpp"
#include "rankfold/options/questions.hpp"

namespace rankfold {
namespace {

std::vector<TableBatch::Column> prediction_columns(const Method& method, PredictOptions options) {
  std::vector columns{text_column("user"), text_column("item"), number_column("prediction")};
  for (const Method::Column& own : method.own_columns()) columns.push_back(number_column(own.name));
  if (options.probabilities) {
    const std::vector<std::string> names = method.probability_columns();
    if (names.empty()) {
      refuse("{} needs a bayes model of ratings with at most {} distinct values",
             option::probabilities, max_levels);
    }
    std::ranges::transform(names, std::back_inserter(columns), number_column);
  }
  columns.push_back(text_column("unknown"));
  return columns;
}

std::string_view unknown_of(const Entry& pair) {
  if (pair.row == no_row) return pair.column == no_row ? "both" : "user";
  return pair.column == no_row ? "item" : "none";
}

/// Pairs that wait to be predicted together, so that each part of the model is read once for all.
struct WaitingPairs {
  std::vector<RatingBatch> batches;
  std::vector<Entry> numbered;  ///< As the model numbers them.
  std::vector<double> times;
};

void write_predictions(const WaitingPairs& pairs, std::span<const Prediction> predictions,
                       const Method& method, PredictOptions options, TableBuilder& table) {
  const std::vector<Method::Column> own_columns = method.own_columns();
  std::size_t at = 0;
  for (const RatingBatch& batch : pairs.batches) {
    for (const Entry& entry : batch.entries) {
      const Prediction& prediction = predictions[at];
      table.text(batch.ids.users[entry.row])
          .text(batch.ids.items[entry.column])
          .number(prediction.value);
      for (const Method::Column& own : own_columns) table.number(prediction.*own.field);
      for (std::size_t q = 0; options.probabilities && q < prediction.probabilities.size(); ++q)
        table.number(static_cast<float>(prediction.probabilities[q]));
      table.text(unknown_of(pairs.numbered[at++]));
    }
  }
  table.flush();
}

}  // namespace

void predict(const Runtime& runtime, const TrainedModel& model, const Input& pairs,
             PredictOptions options, Sink& sink) {
  const Communicator& comm = runtime.comm;
  std::vector<Path> sources = paths_of(pairs);
  sources.push_back(model.path);
  sink.announce({.call = "predict", .names = {"predictions"}, .sources = sources});
  TableBuilder table(runtime.notify, sink, "predictions",
                     prediction_columns(*model.method, options));
  Predictor predictor(runtime, model, options.round);
  const auto reader =
      open_batches(comm, pairs, {.fields = Fields::pairs, .times = Predictor::times_for(model)});
  runtime.notify.field("Input", reader->description());

  UnknownTally tally;
  PerSide<Newcomers> newcomers;
  WaitingPairs waiting;
  const auto write = [&](bool more_will_follow) {
    write_predictions(waiting, predictor.predict(waiting.numbered, waiting.times, more_will_follow),
                      *model.method, options, table);
    waiting = {};
  };
  const Count batch_length = predictor.batch_length();
  reader->for_each_batch([&](const RatingBatch& batch) {
    if (comm.any(waiting.numbered.size() >= batch_length)) write(true);
    PerSide<Buffer<RowNumber>> rows;
    for (const Side side : both_sides) {
      rows[side] = model.known.find(comm, side, batch.ids[side]);
      newcomers[side].add(batch.ids[side], rows[side]);
    }
    for (const Entry& entry : batch.entries)
      waiting.numbered.push_back({rows.users[entry.row], rows.items[entry.column], 0});
    tally.add(std::span(waiting.numbered).last(batch.entries.size()));
    if (model.traits().predicts_by_time) {
      waiting.times.insert(waiting.times.end(), batch.times.begin(), batch.times.end());
      waiting.times.resize(waiting.numbered.size(), NAN);
    }
    waiting.batches.push_back(batch);
  });
  tally.finish(comm);
  note_skipped(runtime.notify, reader->total());
  if (tally.pairs() == 0 && !paths_of(pairs).empty()) refuse("{} holds no pairs", name_of(pairs));
  for (const Side side : both_sides) {
    if (newcomers[side].are_a_mismatch(comm, pairs, tally.pairs()))
      tally.refuse_mismatch(name_of(pairs));
  }
  write(false);
  table.end();
  sink.finish();
  tally.note(runtime.notify, model.takes_counts());
}

}  // namespace rankfold
