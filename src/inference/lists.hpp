#pragma once

// What recommend, similar and evaluate share: which items may be listed, and how they are scored.

#include "formats/batch_source.hpp"
#include "inference/top_items.hpp"
#include "inference/trained_model.hpp"
#include "platform/runtime.hpp"

namespace rankfold {

/// Which items go into lists, and how many.
struct ListOptions {
  Count top;
  std::optional<Count> min_ratings;
  bool include_seen;
  std::optional<IdInput> items;  ///< None for all.

  explicit ListOptions(OptionReader& reader)
      : top(reader.get(option::top)),
        min_ratings(reader.find(option::min_ratings)),
        include_seen(reader.get(option::include_seen)) {}
};

/// The items among this rank's own that may be listed. Collective.
std::vector<RowNumber> choose_candidates(const Runtime& runtime, const TrainedModel& model,
                                         const ListOptions& options);

/// What must stay out of each own user's list. Collective.
std::shared_ptr<const RatingMatrix> seen_items(const Communicator& comm, TrainedModel& model,
                                               const ListOptions& options);

/// Users score items as the model says.
Scoring model_scoring(const Communicator& comm, const TrainedModel& model);

/// Users score an item by its number of ratings.
Scoring popularity_scoring(const Communicator& comm, const TrainedModel& model);

/// Items score each other by the cosine of their vectors, with all parts joined.
Scoring cosine_scoring(const Communicator& comm, const TrainedModel& model);

}  // namespace rankfold
