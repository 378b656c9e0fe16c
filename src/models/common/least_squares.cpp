
#include "models/common/least_squares.hpp"

#include "core/error.hpp"
#include "core/parallel.hpp"
#include "solvers/nonnegative.hpp"
#include "solvers/normal_equations.hpp"

namespace rankfold {
namespace {

using Solver = LeastSquaresOptions::Solver;

/// Solves rows one after another on one thread.
class RowSolver {
 public:
  RowSolver(const LeastSquaresOptions& options, const LeastSquaresProblem& problem)
      : options_(options),
        problem_(problem),
        equations_(options.solver == Solver::cg ? 1 : options.k) {}

  RowLoss operator()(const Row& row) {
    ridge_ = problem_.penalty.ridge(row.size());
    const double objective = options_.solver == Solver::cg ? conjugate_gradients(row) : exact(row);
    const double penalty =
        double{ridge_} * (dot(row.vector, row.vector) + row.extras[0] * row.extras[0]);
    return {objective - penalty, penalty};
  }

 private:
  /// A vector and a bias.
  struct Point {
    float* vector;
    float bias = 0;
  };

  [[nodiscard]] float dot(const float* x, const float* y) const {
    return kernels::dot(x, y, stride_);
  }

  const float* weights(const Row& row, const Block& block) {
    if (!problem_.weights) return nullptr;
    problem_.weights(row, block, weights_.data());
    return weights_.data();
  }

  double exact(const Row& row) {
    double objective = 0;
    equations_.reset(problem_.gram);
    row.for_each_block([&](const Block& block) {
      objective += problem_.targets(row, block, targets_.data());
      equations_.add(block, {weights(row, block), targets_.data()});
    });
    equations_.add_ridge(ridge_);
    if (problem_.has_bias) equations_.eliminate_bias();
    if (options_.nonnegative) {
      objective -=
          nonnegative_.solve(equations_.matrix(), equations_.right(), row.vector).value_or(NAN);
    } else if (!equations_.solve(row.vector)) {
      return NAN;
    }
    if (problem_.has_bias) row.extras[0] = equations_.bias_for(row.vector);
    return objective - equations_.gain();
  }

  enum class Pass { residual, product, curvature };

  /// For the system A x = b, stores b − A x or −A x in `out`, and returns the objective at x or
  /// xᵀA x. A curvature pass only returns the latter.
  double pass(const Row& row, Pass kind, Point x, Point& out) {
    std::fill_n(out.vector, stride_, 0);
    if (problem_.gram != nullptr) {
      kernels::add_combination(kernels::consecutive(problem_.gram, stride_, options_.k), x.vector,
                               out.vector);
    }
    kernels::mix(-ridge_, x.vector, -1, out.vector, stride_);
    out.bias = -ridge_ * x.bias;
    double value = -double{dot(x.vector, out.vector)} - double{x.bias} * out.bias;
    row.for_each_block([&](const Block& block) {
      kernels::Terms terms{weights(row, block)};
      if (kind == Pass::residual) {
        value += problem_.targets(row, block, targets_.data());
        terms.targets = targets_.data();
      }
      const auto sums = kernels::add_residuals(block.vectors, terms, x.vector, x.bias,
                                               kind == Pass::curvature ? nullptr : out.vector);
      value += sums.objective;
      if (problem_.has_bias) out.bias += sums.residuals;
    });
    return value;
  }

  /// A few steps from the row's previous value. The matrix is never formed.
  double conjugate_gradients(const Row& row) {
    Point x{row.vector, row.extras[0]};
    Point residual{&vectors_[0]};
    Point direction{&vectors_[stride_]};
    Point change{&vectors_[2 * stride_]};
    double objective = pass(row, Pass::residual, x, residual);

    double previous = INFINITY;
    for (int step = 1; step <= options_.cg_steps; ++step) {
      const double size =
          dot(residual.vector, residual.vector) + double{residual.bias} * residual.bias;
      if (size < 1e-24 || (step > 1 && size < 1e-10 * previous)) break;  // Only rounding is left.
      const auto beta = static_cast<float>(size / std::exchange(previous, size));
      kernels::mix(1, residual.vector, beta, direction.vector, stride_);
      direction.bias = residual.bias + beta * direction.bias;

      const bool is_last = step == options_.cg_steps;
      const double curvature =
          pass(row, is_last ? Pass::curvature : Pass::product, direction, change);
      if (curvature <= 0) break;
      const auto alpha = static_cast<float>(size / curvature);
      kernels::mix(alpha, direction.vector, 1, x.vector, stride_);
      kernels::mix(alpha, change.vector, 1, residual.vector, stride_);
      x.bias += alpha * direction.bias;
      residual.bias += alpha * change.bias;
      objective -= alpha * size;
    }
    row.extras[0] = x.bias;
    return objective;
  }

  const LeastSquaresOptions& options_;
  const LeastSquaresProblem& problem_;
  std::size_t stride_ = kernels::padded(options_.k);
  float ridge_ = 0;
  Buffer<float> targets_{block_length};
  Buffer<float> weights_{block_length};
  Buffer<float> vectors_{3 * stride_};
  NormalEquations equations_;
  NonnegativeSolver nonnegative_;
};

}  // namespace

LeastSquaresOptions::LeastSquaresOptions(SettingsReader& settings)
    : k(settings.count("factors", 64, 1, max_factors)), nonnegative(settings.flag("nonnegative")) {
  solver = static_cast<Solver>(settings.choice("solver", {"cg", "cholesky"}, nonnegative ? 1 : 0));
  if (nonnegative && solver == Solver::cg) {
    refuse("--nonnegative solves each row exactly; leave out --solver cg");
  }
  cg_steps = solver == Solver::cg ? static_cast<int>(settings.count("cg-steps", 3, 1, 1000)) : 0;
}

RowLoss solve_least_squares(Engine& engine, Side side, Part& part,
                            const LeastSquaresOptions& options,
                            const LeastSquaresProblem& problem) {
  PerThread<RowSolver> solvers(options, problem);
  return engine.half_sweep(side, part[other(side)], part[side],
                           [&](const Row& row) { return solvers[row.thread](row); });
}

void initialise_items(const Engine& engine, Part& part, const LeastSquaresOptions& options,
                      std::uint64_t seed, double length) {
  Factors& items = part[Side::items];
  randomise(engine, Side::items, items, seed, 0, length);
  if (!options.nonnegative) return;
  for (float& value : std::span(items.vector(0), items.size() * items.stride()))
    value = std::abs(value);
}

}  // namespace rankfold
