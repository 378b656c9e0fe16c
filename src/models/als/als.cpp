// Alternating least squares with weighted-λ regularisation (Zhou, Wilkinson, Schreiber and Pan
// 2008), with optional biases.

#include "kernels/matrix.hpp"
#include "models/common/least_squares.hpp"
#include "models/common/rating_scale.hpp"
#include "solvers/row_sums.hpp"

namespace rankfold {
namespace {

struct AlsOptions {
  LeastSquaresOptions rows;
  std::optional<double> lambda;
  Weighting weighting;
  PerSide<bool> bias;
  std::uint64_t seed;
};

class Als final : public Model {
 public:
  Als(const AlsOptions& options, const RatingSummary& data)
      : options_(options), scale_(data, options.bias.users) {
    // Without biases, λ is the published one, which is in the ratings' own unit. Training still
    // works on scaled ratings, where dividing λ by the scale gives the same solution.
    const double lambda_unit = options.bias.users ? 1 : scale_.unit;
    const double suited = options.bias.users
                              ? default_lambda
                              : default_lambda * std::max(data.deviation, 0.01 * scale_.unit);
    const double lambda =
        options.lambda.value_or(equivalent_lambda(suited, options.weighting, data));
    penalty_ = {lambda / lambda_unit, options.weighting};
    traits_ = {.advice = "raise --lambda",
               .hyperparameters = {{"lambda", {lambda}}},
               .scale = {scale_.offset, scale_.unit},
               .half_sweeps = options.rows.half_sweeps()};
  }

  [[nodiscard]] const Traits& traits() const override { return traits_; }

  [[nodiscard]] std::vector<TableSpec> tables(std::size_t /*part*/) const override {
    const RowShape shape{options_.rows.k, 1};
    return {{"users", Side::users, shape}, {"items", Side::items, shape}};
  }

  void initialise(Engine& engine, Part& part, std::uint32_t /*stage*/) const override {
    initialise_items(engine, part, options_.rows, options_.seed, 0.25);
    if (options_.bias.items) return;
    // As published, each item's first factor starts as its mean rating.
    const PairTerms ratings{
        .term = [](RowView, RowView, float rating) { return rating; },
        .use =
            [&](const Row& row, double sum) {
              const double mean =
                  (sum / static_cast<double>(row.ratings) - scale_.offset) / scale_.unit;
              row.vector[0] = static_cast<float>(options_.rows.nonnegative ? std::abs(mean) : mean);
            }};
    engine.half_sweep(Side::items, engine.make_factors(Side::users, {}), part[Side::items],
                      solvers_of<PairSum>(ratings));
  }

  SweepLoss sweep(Engine& engine, Part& part, Step /*step*/) const override {
    const RowLoss users = solve(engine, Side::users, part, options_.rows);
    const RowLoss items = solve(engine, Side::items, part, options_.rows);
    const double mean_square = std::max(items.data, 0.0) / static_cast<double>(engine.ratings());
    return {items.data + items.penalty + users.penalty, scale_.unit * std::sqrt(mean_square)};
  }

  [[nodiscard]] std::vector<HalfSweepCost> fold_in_half_sweeps() const override {
    return options_.rows.exact().half_sweeps();
  }

  RowLoss fit_rows(Engine& engine, Side side, Part& part, std::size_t /*index*/) const override {
    return solve(engine, side, part, options_.rows.exact());
  }

  void add_evidence(const Pair& pair, std::span<double> evidence) const override {
    evidence[0] = rating(pair);
  }

  [[nodiscard]] Prediction predict(std::span<double> evidence) const override {
    return {static_cast<float>(evidence[0])};
  }

  [[nodiscard]] double loss(const Pair& pair, float truth) const override {
    const double error = rating(pair) - truth;
    return error * error;
  }

  // Scores are predictions before they are held within the scale, which would make the best tie.
  void add_scores(const ScoreRun& run) const override {
    const auto unit = static_cast<float>(scale_.unit);
    const auto base = static_cast<float>(scale_.rating(run.user_extras[0]));
    for (std::size_t j = 0; j < kernels::right_tile; ++j) {
      run.scores[j] = base + unit * (run.products[j] + run.item_extras[j]);
    }
  }

  [[nodiscard]] std::vector<std::string> extra_names(
      Side side, std::span<const double> /*shared*/) const override {
    return {options_.bias[side] ? "bias" : ""};
  }

 private:
  static constexpr double default_lambda = 1.1;

  [[nodiscard]] double rating(const Pair& pair) const {
    return scale_.within_scale(scale_.rating(score_of(pair, options_.rows.k)));
  }

  RowLoss solve(Engine& engine, Side side, Part& part, const LeastSquaresOptions& rows) const {
    const bool subtracts_bias = options_.bias[other(side)];
    const auto targets = [&](const RatingRun& run, const Block& block, float* out, float* squares) {
      run.read_ratings(block, out);
      scale_.standardise(out, block.size());
      for (std::size_t j = 0; subtracts_bias && j < block.size(); ++j) out[j] -= block.extras(j)[0];
      for (std::size_t j = 0; j < block.size(); ++j) squares[j] = out[j] * out[j];
    };
    return solve_least_squares(
        engine, side, part, rows,
        {.k = rows.k, .targets = targets, .penalty = penalty_, .has_bias = options_.bias[side]});
  }

  AlsOptions options_;
  RatingScale scale_;
  Penalty penalty_{};
  Traits traits_;
};

Recipe read_als(SettingsReader& settings, std::uint64_t seed) {
  const AlsOptions options{LeastSquaresOptions(settings), read_one_lambda(settings),
                           read_weighting(settings), read_bias(settings), seed};
  return {30, 1e-4, false,
          [=](const RatingSummary& data) { return std::make_unique<Als>(options, data); }};
}

}  // namespace

ModelKind als_kind() {
  return {"als", "alternating least squares: fast, for any ratings", {}, read_als};
}

}  // namespace rankfold
