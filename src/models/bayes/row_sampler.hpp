#pragma once

#include "models/bayes/constants.hpp"
#include "models/bayes/row_prior.hpp"
#include "models/bayes/thresholds.hpp"
#include "models/common/effect_sums.hpp"
#include "solvers/normal_equations.hpp"
#include "solvers/row_solver.hpp"

namespace rankfold::bayes {

/// What the rows of one half-sweep are conditioned on, besides their neighbours.
struct Conditions {
  const Constants& constants;
  Side side;
  Step step;
  float rating_precision;  ///< Times the user's and the item's own.
  PointMap prior_precision;
  FactorTable prior_mean;              ///< One row.
  std::vector<const Factors*> shifts;  ///< Of the prior mean, for each row.
  float effect_precision = 0;
  bool draws_alike = false;  ///< All rows get the same random numbers.
  Relaxation relaxation{};
};

/// The Gibbs step of one row: its thresholds, its hidden scores, its vector and bias, any time
/// effects, and then its precision. The data loss is the row's squared residuals, each times its
/// user's and item's precision.
class RowSampler final : public RowSolver {
 public:
  explicit RowSampler(const Conditions& given);

  /// The bytes that a row's passes send from one rank to the next.
  static double hop_bytes(const Constants& constants, Side side);

  [[nodiscard]] std::size_t note_arrays() const override {
    return constants_.time ? note_count : slot_note;
  }
  void begin(const Row& row) override;
  void clear() override;
  void add(const RatingRun& run) override;
  std::optional<RowLoss> advance(const Row& row) override;
  void list_probe(const Wire& wire) override;
  void list_sums(const Wire& wire) override;
  void list_state(const Wire& wire) override;

 private:
  enum Note : std::size_t {
    target_note,  ///< The standardised or hidden rating, once known, less the neighbour's bias and
                  ///< the time effects.
    weight_note,  ///< The neighbour's precision.
    score_note,
    root_note,  ///< Of the rating's whole precision.
    level_note,
    slot_note,  ///< Of the row's own time effect.
    note_count
  };

  enum class Pass : std::uint8_t {
    thresholds,  ///< Sums the log likelihood of each level at the bounds.
    equations,   ///< Draws the hidden scores, and sums the normal equations.
    residuals,   ///< Sums the weighted squared residuals at the new row.
  };

  void take_notes(const RatingRun& run);
  void note_times(const RatingRun& run, const Block& block);
  void add_likelihoods(const RatingRun& run);
  void find_bounds(const Block& block, const float* levels);
  void draw_hidden_scores(const RatingRun& run);
  void add_equations(const RatingRun& run);
  void add_residuals(const RatingRun& run);

  void add_prior(const Row& row);
  void move_thresholds(const Row& row);
  bool draw_row(const Row& row);
  RowLoss draw_precision(const Row& row);

  const Conditions& given_;
  const Constants& constants_;
  std::size_t thresholds_;  ///< How many the row itself has.
  OrdinalLikelihood likelihood_;
  // For each rating of a block.
  Buffer<float> first_{block_length};
  Buffer<float> second_{block_length};
  Buffer<float> draws_{block_length};

  // The probe.
  Pass pass_ = Pass::equations;
  bool is_first_pass_ = true;
  RowNumber number_ = 0;
  FactorTable point_;  ///< The row's vector, bias and precision, and with time effects all extras.
  Bounds bounds_{};

  // The sums.
  ByLevel sizes_{};
  ByLevel likelihoods_{};
  NormalEquations equations_;
  kernels::LaneSum squares_;
  EffectSums effects_;

  // The state.
  Random random_{{}};
  ThresholdChain chain_;
};

}  // namespace rankfold::bayes
