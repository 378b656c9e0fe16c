// ALS for clicks and counts (Hu, Koren and Volinsky 2008). Every pair counts: one with a positive
// value r has target 1 and confidence 1 + α r, and every other has target 0 and confidence 1.

#include "core/units.hpp"
#include "kernels/matrix.hpp"
#include "models/common/least_squares.hpp"
#include "models/implicit/interest.hpp"
#include "models/registry.hpp"
#include "rankfold/options/training.hpp"

namespace rankfold {
namespace {

constexpr NumberOption alpha_option{
    {.name = "alpha",
     .value = "A",
     .most = largest_coefficient,
     .help = "implicit: a pair's confidence is 1 + A * value (the default suits the data)"}};

struct ImplicitOptions {
  LeastSquaresOptions rows;
  std::optional<double> lambda;
  std::optional<double> alpha;
  Weighting weighting;
  std::uint64_t seed;
  bool ignores_values = false;  ///< Every rating counts one.
};

/// The sparser the data, the more an observed pair has to weigh against all the others.
double default_alpha(const RatingSummary& data) {
  const double pairs = static_cast<double>(data.rows.users) * static_cast<double>(data.rows.items);
  const double typical_weight = std::sqrt(pairs / static_cast<double>(data.ratings)) / 3;
  return to_three_digits(typical_weight / (data.mean > 0 ? data.mean : 1));
}

class Implicit final : public Method {
 public:
  Implicit(const ImplicitOptions& options, const RatingSummary& data)
      : options_(options),
        alpha_(options.alpha.value_or(default_alpha(data))),
        penalty_{options.lambda.value_or(equivalent_lambda(2, options.weighting, data)),
                 options.weighting} {
    own_traits = {.measure = Measure::ndcg,
                  .training_error = "loss",
                  .advice = fmt::format("lower {} or raise {}", alpha_option, option::lambda),
                  .hyperparameters = {{"lambda", {penalty_.lambda}}, {"alpha", {alpha_}}},
                  .half_sweeps = options.rows.half_sweeps(),
                  .fold_in_half_sweeps = options.rows.exact().half_sweeps()};
  }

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

  RowLoss fit_rows(Engine& engine, Side side, Part& part, std::size_t /*index*/) const override {
    return solve(engine, side, part, options_.rows.exact());
  }

  [[nodiscard]] bool fits_users_from_their_items(
      std::span<const double> /*shared*/) const override {
    return false;
  }

  void add_evidence(const Pair& pair, std::span<double> evidence) const override {
    evidence[0] = score_of(pair, options_.rows.k);
  }

  [[nodiscard]] double loss(const Pair& pair, float value) const override {
    const double error = score_of(pair, options_.rows.k) - (value > 0 ? 1.0 : 0.0);
    return error * error;
  }

  void add_scores(const ScoreRun& run) const override {
    std::copy_n(run.products, run.count, run.scores);
  }

  [[nodiscard]] ScoreShape score_shape() const override {
    return {ScoreShape::Rises::with_product};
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

    const auto read_values = [this](const RatingRun& run, const Block& block, float* out) {
      if (!options_.ignores_values) return run.read_ratings(block, out);
      std::fill_n(out, block.size(), 1);
    };
    const auto alpha = static_cast<float>(alpha_);
    const auto weights = [=](const RatingRun& run, const Block& block, float* out) {
      read_values(run, block, out);
      for (std::size_t j = 0; j < block.size(); ++j) out[j] *= alpha;
    };
    const auto targets = [=](const RatingRun& run, const Block& block, float* out,
                             float* constants) {
      read_values(run, block, out);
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
};

MethodFactory read_implicit(OptionReader& reader, std::uint64_t seed) {
  return factory_of<Implicit>(ImplicitOptions{.rows = LeastSquaresOptions(reader),
                                              .lambda = reader.find(option::lambda),
                                              .alpha = reader.find(alpha_option),
                                              .weighting = read_weighting(reader),
                                              .seed = seed});
}

}  // namespace

std::unique_ptr<Method> make_interest(const RatingSummary& data, std::uint64_t seed) {
  OptionReader reader(Options{option::factors(32), option::cg_steps(3)});
  RatingSummary picks = data;
  picks.mean = 1;
  return std::make_unique<Implicit>(ImplicitOptions{.rows = LeastSquaresOptions(reader),
                                                    .weighting = Weighting::sqrt,
                                                    .seed = seed,
                                                    .ignores_values = true},
                                    picks);
}

ModelKind implicit_kind() {
  return {.name = "implicit",
          .summary = "ALS for clicks and counts",
          .feedback = Feedback::counts,
          .own_options = {alpha_option},
          .defaults = {option::sweeps(20)},
          .read = read_implicit};
}

}  // namespace rankfold
