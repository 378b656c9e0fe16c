#pragma once

#include "core/random.hpp"
#include "models/common/levels.hpp"
#include "models/common/rating_scale.hpp"
#include "models/common/rows.hpp"
#include "models/common/time_effects.hpp"

namespace rankfold::bayes {

struct Choices {
  std::size_t k;
  bool has_bias;
  bool ordinal;
  bool noise;
  bool rated_prior;
  bool time;
  std::uint32_t parts;
  bool in_windows;  ///< The parts are means over windows of sweeps, and not single samples.
  std::uint64_t seed;

  [[nodiscard]] bool has_additions() const {
    return has_bias || ordinal || noise || rated_prior || time;
  }
};

/// The extras of a row. Only users have thresholds, and only in the ordinal model. Any time
/// effects come last.
enum Extra : std::size_t { bias, precision, first_threshold };

/// Among a part's numbers, the precision that all ratings have in common.
inline constexpr std::string_view rating_precision = "noise_precision";

/// The random streams of a row in a sweep. Those below these belong to the starting point.
enum class Draw : std::uint32_t {
  start = 1,
  row,
  prior,
  row_noise,
  weight_noise,
  rating_noise,
  hidden_scores,
  effect_precision
};

/// What is fixed about the model once it has seen the ratings.
struct Constants : Choices {
  RatingScale scale;
  Levels levels;                         ///< None for continuous ratings.
  std::vector<float> shared_thresholds;  ///< None unless ordinal.
  PartLayout layout;                     ///< With the rows' columns.
  TimeEffects times;

  Constants(const Choices& options, const RatingSummary& data);

  [[nodiscard]] std::size_t thresholds(Side side) const {
    return side == Side::users ? shared_thresholds.size() : 0;
  }

  [[nodiscard]] RowShape shape(Side side) const { return layout.shape(side); }

  [[nodiscard]] Random random(Draw draw, Side side, Step step, RowNumber number = 0) const {
    return Random({seed, 2 * static_cast<std::uint32_t>(draw) + static_cast<std::uint32_t>(side),
                   step.stage, step.sweep, number});
  }
};

/// Adler's overrelaxation (1981) of a Gaussian with the mean m: x becomes m + c (x − m) + √(1 − c²)
/// times its noise. That is a valid Gibbs step for any c, and the plain one for zero. Below zero,
/// the noise of one sweep cancels much of that of the next in a mean.
struct Relaxation {
  float correlation = 0;

  /// The step goes this share of the way to a draw
  [[nodiscard]] float reach() const { return 1 - correlation; }
  /// whose noise has this size.
  [[nodiscard]] float width() const { return std::sqrt((1 + correlation) / (1 - correlation)); }
};

/// Fills `values`, which has room for kernels::padded(count), with normal draws and then zeros.
void draw_normals(Random& random, float* values, std::size_t count);

}  // namespace rankfold::bayes
