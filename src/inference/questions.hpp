#pragma once

// What can be asked of a trained model. All is collective, and Model documents it.

#include <optional>

#include "inference/lists/lists.hpp"
#include "ingest/ratings_source.hpp"
#include "rankfold/options/questions.hpp"
#include "rankfold/table.hpp"

namespace rankfold {

struct PredictOptions {
  bool round;          ///< To the nearest level of the training ratings.
  bool probabilities;  ///< Add a column for each level.

  explicit PredictOptions(OptionReader& reader)
      : round(reader.get(option::round)), probabilities(reader.get(option::probabilities)) {}
};

void predict(const Runtime& runtime, const TrainedModel& model, const Input& pairs,
             PredictOptions options, Sink& sink);

struct EvaluateRequest {
  std::vector<Count> cutoffs;  ///< Ascending.
  ListOptions lists;
  std::optional<double> relevant_from;  ///< The least rating that counts as a hit.
  bool round;
  bool asks_for_lists;
  std::optional<Input> history;
  std::optional<Input> by;  ///< A user and a segment; none for segments by activity.
  Sink* per_user = nullptr;
  bool is_trial = false;  ///< Only the measures of the model's own lists are wanted.

  explicit EvaluateRequest(OptionReader& reader);
};

Report evaluate(const Runtime& runtime, const TrainedModel& model, RatingsSource& ratings,
                EvaluateRequest request);

struct ListRequest {
  ListOptions lists;
  Count explain;  ///< The reasons for each place.
  std::optional<Input> history;
  std::optional<Input> features;  ///< Of users.
  std::optional<Input> exclude;

  explicit ListRequest(OptionReader& reader)
      : lists(reader, reader.get(option::top)), explain(reader.get(option::explain)) {}

  explicit ListRequest(const EvaluateRequest& measured)
      : lists(measured.lists), explain(0), history(measured.history) {}
};

/// For `users`, or else those of the candidates or the history, or else all.
void recommend(const Runtime& runtime, const TrainedModel& model, const std::optional<Input>& users,
               const ListRequest& request, Sink& sink);

struct NeighbourRequest {
  ListOptions lists;
  std::optional<Input> exclude{};  ///< Ids of what is listed.
};

/// For the `ids`, or else all, which are of the side that is listed.
void similar(const Runtime& runtime, const TrainedModel& model, const std::optional<Input>& ids,
             const NeighbourRequest& request, Sink& sink);

/// The best users for `items`, or else for all.
void audience(const Runtime& runtime, const TrainedModel& model, const std::optional<Input>& items,
              const NeighbourRequest& request, Sink& sink);

struct FoldInRequest {
  std::optional<Path> output;  ///< None for a model in memory.
  bool overwrite;
  bool history;
  PerSide<std::optional<Input>> features;
  bool refit;  ///< Without history, fit known users to the new ratings alone.
  Selection selection;

  explicit FoldInRequest(OptionReader& reader)
      : output(reader.find(option::output)),
        overwrite(reader.get(option::overwrite)),
        history(!reader.get(option::no_history)),
        refit(reader.get(option::refit)),
        selection(reader) {}
};

/// It locks its output before it opens the model, which may be the same file. With features, it
/// needs no `ratings`.
ModelSource fold_in(const Runtime& runtime, ModelSource& source, RatingsSource* ratings,
                    const FoldInRequest& options);

Report export_factors(const Runtime& runtime, const TrainedModel& model, bool each_sample,
                      Sink& sink);

}  // namespace rankfold
