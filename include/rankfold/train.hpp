#pragma once

// Every call here is collective. A Dataset or Model that it takes must come from a context with the
// same ranks.

#include <functional>
#include <optional>

#include "rankfold/model.hpp"

namespace rankfold {

/// The options of `rankfold train` or `rankfold tune`, and what follows.
struct TrainOptions : Options {
  using Options::Options;

  std::optional<Dataset> validation;   ///< In place of option::validation.
  std::optional<Input> user_features;  ///< In place of the options of these names.
  std::optional<Input> item_features;
  std::optional<Model> init;  ///< In place of option::init.
};

/// Trains a model, with the same bits on any number of ranks and threads.
///
/// Without option::output the model is in memory, and nothing is written. With it, the call checks
/// and locks that file, resumes from its checkpoints, and does nothing if the file is already the
/// model of this run. option::time_limit counts from the call. A run that stops early throws an
/// Error with ExitCode::stopped: make the same call again.
RANKFOLD_API Model train(const Context& context, const Dataset& ratings,
                         const TrainOptions& options = {});

/// Searches the model's hyperparameters on validation data, and trains the best on all ratings as
/// train() does. In between, `on_trials` gets a list with the fields of each trial, on every rank.
RANKFOLD_API Model tune(const Context& context, const Dataset& ratings,
                        const TrainOptions& options = {},
                        const std::function<void(const Report&)>& on_trials = {});

/// Tests option::models `forward` on the last slices of time, or else on the folds that
/// Dataset::split() would give. The list `models` has, for each, the `mean`, the `sd` and the
/// `folds` of each measure and of the training's `seconds`. It takes option::folds, top and
/// relevant_from, and the models' own options.
RANKFOLD_API Report compare(const Context& context, const Dataset& ratings,
                            const TrainOptions& options = {});

/// The memory, disk, traffic and nodes that training into a file would need. Without `ratings`, it
/// plans for the counts in option::users, items and ratings.
RANKFOLD_API Report dry_run(const Context& context, const std::optional<Dataset>& ratings,
                            const TrainOptions& options);

}  // namespace rankfold
