// The mean rating, plus a bias for the user and one for the item. Training minimises
//
//     Σ (rating − mean − user's bias − item's bias)² + λ Σ bias²
//
// for one side at a time. This is the worked example of docs/architecture.md.

#include "models/common/dot_product_method.hpp"
#include "models/registry.hpp"
#include "rankfold/options/training.hpp"

namespace rankfold {
namespace {

/// One extra, the bias. A table without factors cannot be read back, so there is one, always zero.
constexpr RowShape bias_only{.k = 1, .extras = 1};

/// A row's ridge regression, in one pass. With the residuals r that the mean and the neighbours'
/// biases leave of its n ratings, the bias is Σ r / (n + λ).
class BiasSolver final : public RowSolver {
 public:
  BiasSolver(const RatingScale& scale, double lambda) : scale_(scale), lambda_(lambda) {}

  /// What a row takes from one rank to the next: the two sums, and no probe.
  static constexpr double hop_bytes = pass_overhead_bytes + 2 * sizeof(double);

  void begin(const Row& /*row*/) override {}
  void clear() override { sum_ = squares_ = 0; }

  // Term by term and in order, so that the bits do not depend on where a run ends.
  void add(const RatingRun& run) override {
    run.for_each_block([&](const Block& block) {
      run.read_ratings(block, ratings_.data());
      scale_.standardise(ratings_.data(), block.size());
      for (std::size_t j = 0; j < block.size(); ++j) {
        const double residual = ratings_[j] - block.bias(j);
        sum_ += residual;
        squares_ += residual * residual;
      }
    });
  }

  std::optional<RowLoss> advance(const Row& row) override {
    const auto n = static_cast<double>(row.ratings);
    const double bias = sum_ / (n + lambda_);
    row.bias() = static_cast<float>(bias);
    return RowLoss{.data = squares_ - 2 * bias * sum_ + n * bias * bias,  // Σ (r − bias)²
                   .penalty = lambda_ * bias * bias};
  }

  void list_sums(const Wire& wire) override {
    wire.numbers(&sum_, 1);
    wire.numbers(&squares_, 1);
  }

 private:
  RatingScale scale_;
  double lambda_;
  Buffer<float> ratings_{block_length};
  double sum_ = 0;
  double squares_ = 0;
};

class Biases final : public DotProductMethod {
 public:
  Biases(double lambda, const RatingSummary& data)
      : DotProductMethod(bias_only.k, {.users = true, .items = true}, data), lambda_(lambda) {
    regimen.advice = fmt::format("raise {}", option::lambda);
    regimen.hyperparameters = {{key_of(option::lambda), {lambda}}};
    footprint.half_sweeps = {{Side::users, bias_only, BiasSolver::hop_bytes},
                             {Side::items, bias_only, BiasSolver::hop_bytes}};
  }

  // The problem is convex, so zeros are a good enough start.
  void initialise(Engine& /*engine*/, Part& /*part*/, std::uint32_t /*stage*/) const override {}

  SweepLoss sweep(Engine& engine, Part& part, Step step) const override {
    const RowLoss users = fit_rows(engine, Side::users, part, step.stage);
    const RowLoss items = fit_rows(engine, Side::items, part, step.stage);
    // Each side's data loss covers every rating, and the later one is up to date.
    const double mean_square = std::max(items.data, 0.0) / static_cast<double>(engine.ratings());
    return {.objective = items.data + users.penalty + items.penalty,
            .error = scale.unit * std::sqrt(mean_square)};
  }

  RowLoss fit_rows(Engine& engine, Side side, Part& part, std::size_t /*index*/) const override {
    return engine.half_sweep(side, part[other(side)], part[side],
                             solvers_of<BiasSolver>(scale, lambda_));
  }

 private:
  double lambda_;
};

MethodFactory read_biases(OptionReader& reader, std::uint64_t /*seed*/) {
  return factory_of<Biases>(reader.get(option::lambda));
}

}  // namespace

ModelKind biases_kind() {
  return {.name = "biases",
          .summary = "the mean plus a bias for each user and item: a baseline",
          .defaults = {option::lambda(5)},
          .read = read_biases};
}

}  // namespace rankfold
