#pragma once

// Stage policies: how the sweeps of training become the parts of a model. Nothing else knows
// whether parts are layers or samples.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/types.hpp"

namespace rankfold {

/// Stages are trained one after another, and each leaves its last or best sweep as a part. As it
/// stands, this is the policy of one stage.
class Stages {
 public:
  virtual ~Stages() = default;

  [[nodiscard]] virtual std::uint32_t count() const { return 1; }

  /// What reports call a stage, if they tell stages apart.
  [[nodiscard]] virtual std::optional<std::string> noun() const { return std::nullopt; }

  /// Whether a stage may end with an earlier sweep that had less validation error.
  [[nodiscard]] virtual bool may_keep_best() const { return true; }

  /// The sweeps up to `done`, of a stage of `sweeps`, that leave a part before the stage ends.
  [[nodiscard]] virtual std::vector<Count> early_parts(Count /*sweeps*/, Count /*done*/) const {
    return {};
  }

  /// How many sweeps, up to sweep `done`, a part that is left then is the mean of. Zero if it is no
  /// mean, or none has begun.
  [[nodiscard]] virtual Count averaged(Count /*sweeps*/, Count /*done*/) const { return 0; }
  [[nodiscard]] bool has_means() const { return averaged(1, 1) > 0; }

  /// The parts of a finished model.
  [[nodiscard]] Count parts(Count sweeps) const {
    return count() * (early_parts(sweeps, sweeps).size() + 1);
  }

  /// A table of users and one of items: the mean of some parts.
  struct Export {
    std::string suffix;  ///< Of the tables' names.
    Range parts;
  };

  /// What a model of `parts` exports. Refuses `each_sample` unless it has samples.
  [[nodiscard]] virtual std::vector<Export> exports(Count parts, bool each_sample) const;
};

std::shared_ptr<const Stages> one_stage();

/// Each layer is a stage of its own.
std::shared_ptr<const Stages> in_layers(std::size_t layers);

/// One chain, which discards the first fifth of its sweeps and spreads its samples over the rest:
/// 4 samples from 20 sweeps are those after sweeps 8, 12, 16 and 20.
std::shared_ptr<const Stages> in_samples(Count samples);

/// The same, where each part is the mean of the sweeps since the one before: 5 to 8, 9 to 12 …
std::shared_ptr<const Stages> in_windows(Count windows);

}  // namespace rankfold
