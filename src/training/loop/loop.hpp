#pragma once

#include "training/loop/placed_ratings.hpp"
#include "training/loop/stopping_rule.hpp"
#include "training/loop/sweep_reporter.hpp"
#include "training/loop/timekeeper.hpp"
#include "training/restart/checkpoints.hpp"
#include "training/restart/warm_start.hpp"

namespace rankfold {

/// What the training loop works with.
struct LoopSetup {
  const Communicator& comm;
  PlacedRatings& ratings;
  std::vector<PartSpec> stages;  ///< Those of the main method, and of any further components.
  StoppingRule rule;             ///< For the former.
  Checkpoints& checkpoints;
  Timekeeper& timekeeper;
  const WarmStart* warm_start = nullptr;
  const SweepReporter* reporter = nullptr;
};

/// Trains stage after stage from `state` on, and leaves the last part in state.current; the others
/// are in the checkpoints. If it has to stop early, it saves a checkpoint where it can and throws
/// an Error with ExitCode::stopped. Collective.
void run_loop(const LoopSetup& setup, Snapshot& state);

}  // namespace rankfold
