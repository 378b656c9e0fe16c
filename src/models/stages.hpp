#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/types.hpp"

namespace rankfold {

/// How the sweeps of training become parts. Stages are trained one after another, and each leaves
/// its last or best sweep as a part.
struct Stages {
  enum class Kind {
    single,
    layers,  ///< Each is a stage of its own.
    /// One chain, which discards the first fifth of its sweeps and spreads its samples over the
    /// rest: 4 samples from 20 sweeps are those after sweeps 8, 12, 16 and 20.
    samples,
    /// The same, where each part is the mean of the sweeps since the one before: 5 to 8, 9 to 12 …
    windows,
  };

  Kind kind = Kind::single;
  std::uint32_t size = 1;  ///< The layers, samples or windows.

  [[nodiscard]] std::uint32_t count() const { return kind == Kind::layers ? size : 1; }
  [[nodiscard]] bool has_means() const { return kind == Kind::windows; }

  /// If not, a stage may end with an earlier sweep that had less validation error.
  [[nodiscard]] bool is_chain() const { return kind == Kind::samples || has_means(); }

  /// What reports call a stage, if they tell stages apart.
  [[nodiscard]] std::optional<std::string> noun() const {
    return kind == Kind::layers ? std::optional("layer") : std::nullopt;
  }

  /// The sweeps up to `done`, of a stage of `sweeps`, that leave a part before the stage ends.
  [[nodiscard]] std::vector<Count> early_parts(Count sweeps, Count done) const;

  /// How many sweeps, up to sweep `done`, a part that is left then is the mean of. Zero if it is no
  /// mean, or none has begun.
  [[nodiscard]] Count averaged(Count sweeps, Count done) const;

  /// The parts of a finished method.
  [[nodiscard]] Count parts(Count sweeps) const {
    return count() + early_parts(sweeps, sweeps).size();
  }
};

}  // namespace rankfold
