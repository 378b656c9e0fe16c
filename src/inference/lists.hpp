#pragma once

// What recommend, similar and evaluate share: which items may be listed, and how they are scored.

#include "formats/batch_source.hpp"
#include "inference/top_items.hpp"
#include "inference/trained_model.hpp"
#include "platform/runtime.hpp"
#include "rankfold/options/questions.hpp"

namespace rankfold {

enum class RankBy { blend, rating, interest };

/// Which items go into lists, and how many.
struct ListOptions {
  Count top;
  std::optional<Count> min_ratings;
  bool include_seen;
  std::optional<RankBy> rank_by;
  std::optional<IdInput> items;  ///< None for all.

  explicit ListOptions(OptionReader& reader)
      : top(reader.get(option::top)),
        min_ratings(reader.find(option::min_ratings)),
        include_seen(reader.get(option::include_seen)) {
    if (reader.is_given(option::rank_by))
      rank_by = static_cast<RankBy>(reader.choice(option::rank_by));
  }
};

/// What `options` ask for, as far as the model has it. A model of counts ranks by its one score.
RankBy choose_order(const Runtime& runtime, const TrainedModel& model, const ListOptions& options);

/// The items among this rank's own that may be listed. Unless the options say otherwise, lists that
/// are `guarded` leave out items with very few ratings. Collective.
std::vector<RowNumber> choose_candidates(const Runtime& runtime, const TrainedModel& model,
                                         const ListOptions& options, bool guarded);

/// What must stay out of each own user's list. Collective.
std::shared_ptr<const RatingMatrix> seen_items(const Communicator& comm, TrainedModel& model,
                                               const ListOptions& options);

}  // namespace rankfold
