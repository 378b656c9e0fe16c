// ALS for clicks and counts (Hu, Koren and Volinsky 2008). Every pair counts: one with a positive
// value r has target 1 and confidence 1 + α r, and every other has target 0 and confidence 1.

#include "kernels/matrix.hpp"
#include "models/common/least_squares.hpp"

namespace rankfold {
namespace {

struct ImplicitOptions {
  LeastSquaresOptions rows;
  std::optional<double> lambda;
  std::optional<double> alpha;
  Weighting weighting;
  std::uint64_t seed;
};

/// The sparser the data, the more an observed pair has to weigh against all the others.
double default_alpha(const RatingSummary& data) {
  const double pairs = static_cast<double>(data.rows.users) * static_cast<double>(data.rows.items);
  const double typical_weight = std::sqrt(pairs / static_cast<double>(data.ratings)) / 3;
  return to_three_digits(typical_weight / (data.mean > 0 ? data.mean : 1));
}

class Implicit final : public Model {
 public:
  Implicit(const ImplicitOptions& options, const RatingSummary& data)
      : options_(options),
        alpha_(options.alpha.value_or(default_alpha(data))),
        penalty_{options.lambda.value_or(equivalent_lambda(2, options.weighting, data)),
                 options.weighting},
        traits_{.measure = Measure::ranking,
                .training_error = "loss",
                .advice = "lower --alpha or raise --lambda",
                .hyperparameters = {{"lambda", {penalty_.lambda}}, {"alpha", {alpha_}}},
                .half_sweeps = options.rows.half_sweeps()} {}

  [[nodiscard]] const Traits& traits() const override { return traits_; }

  [[nodiscard]] std::vector<TableSpec> tables(std::size_t /*part*/) const override {
    const RowShape shape{options_.rows.k, 1};
    return {{"users", Side::users, shape}, {"items", Side::items, shape}};
  }

  void initialise(Engine& engine, Part& part, std::uint32_t /*stage*/) const override {
    initialise_items(engine, part, options_.rows, options_.seed, 0.3);
  }

  SweepLoss sweep(Engine& engine, Part& part, Step /*step*/) const override {
    const RowLoss users = solve(engine, Side::users, part, options_.rows);
    const RowLoss items = solve(engine, Side::items, part, options_.rows);
    return {items.data + items.penalty + users.penalty,
            items.data / static_cast<double>(engine.ratings())};
  }

  [[nodiscard]] std::vector<HalfSweepCost> fold_in_half_sweeps() const override {
    return options_.rows.exact().half_sweeps();
  }

  RowLoss fit_rows(Engine& engine, Side side, Part& part, std::size_t /*index*/) const override {
    return solve(engine, side, part, options_.rows.exact());
  }

  void add_evidence(const Pair& pair, std::span<double> evidence) const override {
    evidence[0] = score_of(pair, options_.rows.k);
  }

  [[nodiscard]] Prediction predict(std::span<double> evidence) const override {
    return {static_cast<float>(evidence[0])};
  }

  [[nodiscard]] double loss(const Pair& pair, float value) const override {
    const double error = score_of(pair, options_.rows.k) - (value > 0 ? 1.0 : 0.0);
    return error * error;
  }

  void add_scores(const ScoreRun& run) const override {
    std::copy_n(run.products, kernels::right_tile, run.scores);
  }

  [[nodiscard]] std::vector<std::string> extra_names(
      Side /*side*/, std::span<const double> /*shared*/) const override {
    return {""};
  }

 private:
  /// The unobserved pairs all enter through the Gram matrix of the whole fixed factor.
  RowLoss solve(Engine& engine, Side side, Part& part, const LeastSquaresOptions& rows) const {
    const std::size_t k = rows.k;
    const Moments moments = engine.moments(part[other(side)]);
    FactorTable gram({k, 0}, kernels::padded(k));
    for (std::size_t i = 0; i < k; ++i)
      std::copy_n(&moments.products[i * (k + 1)], k, gram.vector(i));

    const auto weights = [alpha = static_cast<float>(alpha_)](const RatingRun& run,
                                                              const Block& block, float* out) {
      run.read_ratings(block, out);
      for (std::size_t j = 0; j < block.size(); ++j) out[j] *= alpha;
    };
    const auto targets = [alpha = static_cast<float>(alpha_)](const RatingRun& run,
                                                              const Block& block, float* out,
                                                              float* constants) {
      run.read_ratings(block, out);
      for (std::size_t j = 0; j < block.size(); ++j)
        out[j] = out[j] * alpha + (out[j] > 0 ? 1.0F : 0.0F);
      std::copy_n(out, block.size(), constants);
    };
    return solve_least_squares(engine, side, part, rows,
                               {.k = k,
                                .targets = targets,
                                .weights = weights,
                                .gram = gram.vector(0),
                                .penalty = penalty_});
  }

  ImplicitOptions options_;
  double alpha_;
  Penalty penalty_;
  Traits traits_;
};

Recipe read_implicit(SettingsReader& settings, std::uint64_t seed) {
  ImplicitOptions options{LeastSquaresOptions(settings), read_one_lambda(settings), std::nullopt,
                          read_weighting(settings), seed};
  if (settings.has("alpha")) options.alpha = settings.number("alpha", 0, 0, largest_coefficient);
  return {20, 1e-4, true,
          [=](const RatingSummary& data) { return std::make_unique<Implicit>(options, data); }};
}

}  // namespace

ModelKind implicit_kind() {
  return {"implicit",
          "ALS for clicks and counts",
          {{"alpha", "A",
            "implicit: a pair's confidence is 1 + A * value (the default suits the data)"}},
          read_implicit};
}

}  // namespace rankfold
