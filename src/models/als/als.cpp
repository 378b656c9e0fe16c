// Alternating least squares with weighted-λ regularisation (Zhou, Wilkinson, Schreiber and Pan
// 2008), with optional biases.

#include "models/common/dot_product_method.hpp"
#include "models/common/least_squares.hpp"
#include "models/registry.hpp"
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

class Als final : public DotProductMethod {
 public:
  Als(const AlsOptions& options, const RatingSummary& data)
      : DotProductMethod(options.rows.k, options.bias, data), options_(options) {
    // Without biases, λ is the published one, which is in the ratings' own unit. Training still
    // works on scaled ratings, where dividing λ by the scale gives the same solution.
    const double lambda_unit = options.bias.users ? 1 : scale.unit;
    const double suited = options.bias.users
                              ? default_lambda
                              : default_lambda * std::max(data.deviation, 0.01 * scale.unit);
    const double lambda =
        options.lambda.value_or(equivalent_lambda(suited, options.weighting, data));
    penalty_ = {lambda / lambda_unit, options.weighting};
    own_traits.advice = fmt::format("raise {}", option::lambda);
    own_traits.hyperparameters = {{"lambda", {lambda}}};
    own_traits.half_sweeps = options.rows.half_sweeps();
    own_traits.fold_in_half_sweeps = options.rows.exact().half_sweeps();
  }

  void initialise(Engine& engine, Part& part, std::uint32_t /*stage*/) const override {
    initialise_items(engine, part, options_.rows, options_.seed, 0.25);
    if (has_bias.items) return;
    // As published, each item's first factor starts as its mean rating.
    const PairTerms ratings{
        .term = [](RowView, RowView, float rating) { return rating; },
        .use =
            [&](const Row& row, double sum) {
              const double mean =
                  (sum / static_cast<double>(row.ratings) - scale.offset) / scale.unit;
              row.vector[0] = static_cast<float>(options_.rows.nonnegative ? std::abs(mean) : mean);
            }};
    engine.half_sweep(Side::items, engine.make_factors(Side::users, {}), part[Side::items],
                      solvers_of<PairSum>(ratings));
  }

  SweepLoss sweep(Engine& engine, Part& part, Step /*step*/) const override {
    const RowLoss users = solve(engine, Side::users, part, options_.rows);
    const RowLoss items = solve(engine, Side::items, part, options_.rows);
    const double mean_square = std::max(items.data, 0.0) / static_cast<double>(engine.ratings());
    return {items.data + items.penalty + users.penalty, scale.unit * std::sqrt(mean_square)};
  }

  RowLoss fit_rows(Engine& engine, Side side, Part& part, std::size_t /*index*/) const override {
    return solve(engine, side, part, options_.rows.exact());
  }

 private:
  static constexpr double default_lambda = 1.1;

  RowLoss solve(Engine& engine, Side side, Part& part, const LeastSquaresOptions& rows) const {
    const bool subtracts_bias = has_bias[other(side)];
    const auto targets = [&](const RatingRun& run, const Block& block, float* out, float* squares) {
      run.read_ratings(block, out);
      scale.standardise(out, block.size());
      for (std::size_t j = 0; subtracts_bias && j < block.size(); ++j) out[j] -= block.extras(j)[0];
      for (std::size_t j = 0; j < block.size(); ++j) squares[j] = out[j] * out[j];
    };
    return solve_least_squares(
        engine, side, part, rows,
        {.k = rows.k, .targets = targets, .penalty = penalty_, .has_bias = has_bias[side]});
  }

  AlsOptions options_;

  Penalty penalty_{};
};

MethodFactory read_als(OptionReader& reader, std::uint64_t seed) {
  return factory_of<Als>(AlsOptions{.rows = LeastSquaresOptions(reader),
                                    .lambda = reader.find(option::lambda),
                                    .weighting = read_weighting(reader),
                                    .bias = read_bias(reader),
                                    .seed = seed});
}

}  // namespace

ModelKind als_kind() {
  return {.name = "als",
          .summary = "alternating least squares: fast, for any ratings",
          .read = read_als};
}

}  // namespace rankfold
