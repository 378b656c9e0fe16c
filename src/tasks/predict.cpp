#include "core/error.hpp"
#include "tasks/messages.hpp"
#include "tasks/predictor.hpp"
#include "tasks/use_model.hpp"

namespace rankfold {
namespace {

/// So many pairs may all be of a new user and a new item. More are a mismatch of ids.
constexpr Count most_newcomers = 10;

std::vector<std::string> columns_for(const Traits& traits, PredictOptions options) {
  std::vector<std::string> columns{"user", "item", "prediction"};
  if (traits.samples > 0) columns.insert(columns.end(), {"median", "sd"});
  if (options.probabilities) {
    if (traits.samples == 0 || traits.levels.empty()) {
      refuse("--probabilities needs a bayes model of ratings with at most {} distinct values",
             max_levels);
    }
    for (const float level : traits.levels) columns.push_back(fmt::format("p{}", level));
  }
  return columns;
}

}  // namespace

void predict(const Job& job, const Path& model, const RatingsInput& pairs,
             const Destination& output, PredictOptions options) {
  const Communicator& comm = job.comm;
  const StoredModel stored(comm, model);
  const PerSide<Dictionary>& ids = stored.ratings.ids;
  TableWriter table(comm, output, columns_for(stored.traits(), options));
  Predictor predictor(job, stored, options.round);
  TextReader reader(comm, list_input_files(comm, pairs.paths), pairs.options(Fields::pairs));
  job.console.field("Input", reader.description());

  UnknownTally tally;
  reader.for_each_batch(comm, [&](const RatingBatch& batch) {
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
      if (stored.traits().samples > 0) table.number(prediction.median).number(prediction.deviation);
      if (!options.probabilities) continue;
      for (const double probability : prediction.probabilities)
        table.number(static_cast<float>(probability));
    }
  });
  tally.finish(comm);
  if (tally.pairs() == 0) refuse("{} holds no pairs", pairs.name());
  const Count fewest_unknown = std::min(tally.unknown(Side::users), tally.unknown(Side::items));
  if (fewest_unknown == tally.pairs() && fewest_unknown > most_newcomers)
    tally.refuse_mismatch(pairs.name());
  finish_table(job, table);
  tally.note(job.console);
}

}  // namespace rankfold
