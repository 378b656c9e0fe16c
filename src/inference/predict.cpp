#include "core/error.hpp"
#include "formats/table_builder.hpp"
#include "inference/predictor.hpp"
#include "inference/questions.hpp"
#include "inference/unknown_tally.hpp"
#include "rankfold/options/questions.hpp"

namespace rankfold {
namespace {

/// So many pairs may all be of a new user and a new item. More are a mismatch of ids.
constexpr Count most_newcomers = 10;

std::vector<TableBatch::Column> prediction_columns(const Method& method, PredictOptions options) {
  std::vector columns{text_column("user"), text_column("item"), number_column("prediction")};
  for (const Method::Column& own : method.own_columns()) columns.push_back(number_column(own.name));
  if (!options.probabilities) return columns;
  const std::vector<std::string> names = method.probability_columns();
  if (names.empty()) {
    refuse("{} needs a bayes model of ratings with at most {} distinct values",
           option::probabilities, max_levels);
  }
  std::ranges::transform(names, std::back_inserter(columns), number_column);
  return columns;
}

}  // namespace

void predict(const Runtime& runtime, const TrainedModel& model, const Input& pairs,
             PredictOptions options, Sink& sink) {
  const Communicator& comm = runtime.comm;

  const PerSide<Dictionary>& ids = model.ratings->ids;
  std::vector<Path> sources = paths_of(pairs);
  sources.push_back(model.path);
  sink.announce({.call = "predict", .names = {"predictions"}, .sources = sources});
  TableBuilder table(runtime.notify, sink, "predictions",
                     prediction_columns(*model.method, options));
  const std::vector<Method::Column> own_columns = model.method->own_columns();
  Predictor predictor(runtime, model, options.round);
  const auto reader = open_batches(comm, pairs, {.fields = Fields::pairs});
  runtime.notify.field("Input", reader->description());

  UnknownTally tally;
  reader->for_each_batch([&](const RatingBatch& batch) {
    const auto users = ids.users.find(comm, batch.ids.users);
    const auto items = ids.items.find(comm, batch.ids.items);
    std::vector<Entry> numbered = batch.entries;
    for (Entry& entry : numbered) entry = {users[entry.row], items[entry.column], 0};
    tally.add(numbered);

    const std::vector<Prediction> predictions = predictor.predict(numbered);
    for (std::size_t i = 0; i < predictions.size(); ++i) {
      const Prediction& prediction = predictions[i];
      const Entry& entry = batch.entries[i];
      table.text(batch.ids.users[entry.row])
          .text(batch.ids.items[entry.column])
          .number(prediction.value);
      for (const Method::Column& own : own_columns) table.number(prediction.*own.field);
      if (!options.probabilities) continue;
      for (const double probability : prediction.probabilities)
        table.number(static_cast<float>(probability));
    }
    table.flush();
  });
  tally.finish(comm);
  if (tally.pairs() == 0) refuse("{} holds no pairs", name_of(pairs));
  const Count fewest_unknown = std::min(tally.unknown(Side::users), tally.unknown(Side::items));
  if (fewest_unknown == tally.pairs() && fewest_unknown > most_newcomers)
    tally.refuse_mismatch(name_of(pairs));
  table.end();
  sink.finish();
  tally.note(runtime.notify);
}

}  // namespace rankfold
