#include "models/common/ridge_explainer.hpp"

namespace rankfold {
namespace {

/// Calls visit(rows, first) for each run of some places of a table that a kernel can take.
template <class Visit>
void in_gathered_runs(const FactorTable& table, std::span<const RowNumber> places, Visit visit) {
  for (std::size_t first = 0; first < places.size(); first += kernels::max_gathered) {
    const auto run = places.subspan(first, std::min(kernels::max_gathered, places.size() - first));
    visit(kernels::Gathered{table.vector(0), table.stride(), run}, first);
  }
}

/// Solves a RowSystem for one right side after another, by conjugate gradients that the matrix's
/// diagonal preconditions.
class SystemSolver {
 public:
  SystemSolver(const RowSystem& system, const ListedItems& items)
      : system_(system),
        items_(items),
        k_(items.rated.shape().k),
        stride_(items.rated.stride()),
        products_(kernels::padded(std::max(k_, items.ratings.size()))) {
    for (std::size_t f = 0; f < k_; ++f) {
      diagonal_[f] = system.ridge + (system.diagonal.empty() ? 0 : system.diagonal[f]);
      inverse_diagonal_[f] =
          diagonal_[f] + (system.gram != nullptr ? system.gram->vector(f)[f] : 0);
    }
    for (std::size_t j = 0; j < items.ratings.size(); ++j) {
      const float* vector = items.rated.vector(items.rated_places[j]);
      for (std::size_t f = 0; f < k_; ++f)
        inverse_diagonal_[f] += system.weights[j] * vector[f] * vector[f];
    }
    for (float& value : inverse_diagonal_) value = value > 0 ? 1 / value : 0;
  }

  /// The product of each rated item's vector with A⁻¹ `right`.
  const float* solve(const float* right) {
    constexpr int most_steps = 200;
    constexpr float settled = 1e-11F;
    std::ranges::fill(solution_, 0);
    std::copy_n(right, stride_, residual_.data());
    float first = 0;
    float previous = 0;
    for (int step = 0; step < most_steps; ++step) {
      for (std::size_t f = 0; f < stride_; ++f) work_[f] = inverse_diagonal_[f] * residual_[f];
      const float size = kernels::dot(work_.data(), residual_.data(), stride_);
      if (step == 0) first = size;
      if (!(size > settled * first)) break;
      kernels::mix(1, work_.data(), step > 0 ? size / previous : 0, direction_.data(), stride_);
      previous = size;
      apply(direction_.data(), work_.data());
      const float curvature = kernels::dot(direction_.data(), work_.data(), stride_);
      if (!(curvature > 0)) break;
      kernels::mix(size / curvature, direction_.data(), 1, solution_.data(), stride_);
      kernels::mix(-size / curvature, work_.data(), 1, residual_.data(), stride_);
    }
    multiply_rated(solution_.data());
    return products_.data();
  }

 private:
  void multiply_rated(const float* x) {
    in_gathered_runs(items_.rated, items_.rated_places,
                     [&](const kernels::Gathered& rows, std::size_t first) {
                       kernels::dots(rows, x, &products_[first]);
                     });
  }

  /// out = A x
  void apply(const float* x, float* out) {
    for (std::size_t f = 0; f < stride_; ++f) out[f] = diagonal_[f] * x[f];
    for (std::size_t first = 0; system_.gram != nullptr && first < k_;
         first += kernels::max_gathered) {
      kernels::add_combination(kernels::consecutive(system_.gram->vector(first), stride_,
                                                    std::min(kernels::max_gathered, k_ - first)),
                               x + first, out);
    }
    multiply_rated(x);
    for (std::size_t j = 0; j < system_.weights.size(); ++j) products_[j] *= system_.weights[j];
    in_gathered_runs(items_.rated, items_.rated_places,
                     [&](const kernels::Gathered& rows, std::size_t first) {
                       kernels::add_combination(rows, &products_[first], out);
                     });
  }

  const RowSystem& system_;
  const ListedItems& items_;
  std::size_t k_;
  std::size_t stride_;
  Buffer<float> products_;
  Buffer<float> diagonal_{stride_};          ///< Of the ridge and any diagonal G.
  Buffer<float> inverse_diagonal_{stride_};  ///< Of the whole matrix.
  Buffer<float> solution_{stride_};
  Buffer<float> residual_{stride_};
  Buffer<float> direction_{stride_};
  Buffer<float> work_{stride_};
};

class RidgeExplainer final : public Explainer {
 public:
  explicit RidgeExplainer(double mean) : mean_(mean) {}

  void terms(const ListedItems& items, std::span<float> out) const override {
    // The ridge that suits ratings whose noise has three times the variance of u · v.
    constexpr double noise_over_signal = 3;
    RowSystem system{.weights = std::vector<float>(items.ratings.size(), 1)};
    double squares = 0;
    for (std::size_t j = 0; j < items.ratings.size(); ++j) {
      const float* vector = items.rated.vector(items.rated_places[j]);
      squares += kernels::dot(vector, vector, items.rated.stride());
      system.targets.push_back(static_cast<float>(items.ratings[j] - mean_));
    }
    system.ridge =
        static_cast<float>(noise_over_signal * squares / static_cast<double>(items.ratings.size()));
    terms_of_system(system, items, out);
  }

 private:
  double mean_;
};

}  // namespace

void terms_of_system(const RowSystem& system, const ListedItems& items, std::span<float> out) {
  SystemSolver solver(system, items);
  auto next = out.begin();
  for (const RowNumber place : items.listed_places) {
    const float* products = solver.solve(items.listed.vector(place));
    next = std::transform(system.targets.begin(), system.targets.end(), products, next,
                          std::multiplies());
  }
}

std::unique_ptr<Explainer> ridge_explainer(double mean) {
  return std::make_unique<RidgeExplainer>(mean);
}

}  // namespace rankfold
