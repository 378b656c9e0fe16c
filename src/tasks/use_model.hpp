#pragma once

// The commands that use a trained model. All are collective. A Destination without a path is
// standard output.

#include <optional>

#include "formats/ratings_input.hpp"
#include "tasks/job.hpp"

namespace rankfold {

struct PredictOptions {
  bool round = false;          ///< To the nearest level of the training ratings.
  bool probabilities = false;  ///< Add a column for each level.
};

void predict(const Job& job, const Path& model, const RatingsInput& pairs,
             const Destination& output, PredictOptions options);

/// Which items go into lists, and how many.
struct ListOptions {
  Count top = 10;
  std::optional<Count> min_ratings;
  Path items;  ///< A file of ids; empty for all.
  bool include_seen = false;
};

struct EvaluateOptions {
  std::optional<ListOptions> lists;     ///< Measure top-N lists too.
  std::optional<double> relevant_from;  ///< The least rating that counts as a hit.
  bool round = false;
  bool json = false;
};

void evaluate(const Job& job, const Path& model, const RatingsInput& ratings,
              EvaluateOptions options);

/// For the users in the file `users`, or else all.
void recommend(const Job& job, const Path& model, const RatingsInput& users,
               const ListOptions& lists, const Destination& output);

/// For the items in the file `items`, or else all.
void similar(const Job& job, const Path& model, const RatingsInput& items, const ListOptions& lists,
             const Destination& output);

struct FoldInOptions {
  bool history = true;
  bool refit = false;  ///< Without history, fit known users to the new ratings alone.
};

void fold_in(const Job& job, const Path& model, const RatingsInput& ratings,
             const Destination& output, FoldInOptions options);

void export_factors(const Job& job, const Path& model, const Destination& folder, bool each_sample);

}  // namespace rankfold
