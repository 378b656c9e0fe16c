#pragma once

#include <functional>

#include "training/loop/stopping_rule.hpp"
#include "training/loop/timekeeper.hpp"
#include "training/restart/checkpoints.hpp"

namespace rankfold {

/// Runs the stages of a method, from wherever its checkpoints left off.
struct Trainer {
  const Communicator& comm;
  Engine& engine;
  const Method& method;
  StoppingRule rule;
  Checkpoints& checkpoints;
  Timekeeper& timekeeper;

  /// Optional. Its users are fitted to each finished part.
  Engine* bots = nullptr;
  /// Optional. Changes the starting point of a stage.
  std::function<void(Part&, std::size_t stage)> warm_start{};
  /// Optional. The validation error of a stage's part.
  std::function<double(Part&, std::uint32_t stage)> validate{};
  /// Optional. Called after each sweep.
  std::function<void(const Progress&)> report{};

  /// Trains to the end, and leaves the model's last part in state.current; the others are in the
  /// checkpoints. If it has to stop early, it saves a checkpoint where it can and throws an Error
  /// with ExitCode::stopped. Collective.
  void run(TrainingState& state) const;

  /// After run(), trains the interest part into state.interest, and stops early in the same way.
  void run_interest(TrainingState& state) const;
};

}  // namespace rankfold
