// A user's row solves a linear system in the user's picks, so each score is a sum over them.

#include "models/common/ridge_explainer.hpp"
#include "models/implicit/implicit.hpp"

namespace rankfold {
namespace {

class PickExplainer final : public Explainer {
 public:
  PickExplainer(LeastSquaresProblem problem, const Implicit::Gram& gram)
      : problem_(std::move(problem)),
        diagonal_(gram.diagonal.begin(), gram.diagonal.end()),
        gram_(gram.as_table(problem_.k)) {}

  void terms(const ListedItems& items, std::span<float> out) const override {
    const std::size_t count = items.ratings.size();
    RowSystem system{.gram = gram_.size() > 0 ? &gram_ : nullptr,
                     .diagonal = diagonal_,
                     .ridge = problem_.charges.ridge.ridge(static_cast<double>(count))};
    const RatingValues values{.floats = Buffer<float>(items.ratings)};
    const RatingTimes times(items.times);
    const RatingRun run{values,
                        {0, count},
                        items.rated,
                        items.rated_places,
                        0,
                        nullptr,
                        times.empty() ? nullptr : &times};
    Buffer<float> weights(kernels::padded(count));
    Buffer<float> picks(kernels::padded(count));
    run.for_each_block([&](const Block& block) {
      problem_.weights({run, block, items.user.extras}, &weights[block.first]);
      problem_.targets({run, block, items.user.extras}, &picks[block.first]);
    });
    for (std::size_t j = 0; j < count; ++j) {
      system.weights.push_back(weights[j]);
      system.targets.push_back(picks[j] * (1 + weights[j]));
    }
    terms_of_system(system, items, out);
  }

 private:
  LeastSquaresProblem problem_;
  std::vector<float> diagonal_;
  FactorTable gram_;
};

}  // namespace

std::unique_ptr<Explainer> Implicit::explainer(const Numbers& numbers) const {
  if (!fits_users_from_their_items(numbers)) return nullptr;
  return std::make_unique<PickExplainer>(problem_of(Side::users, numbers), item_gram(numbers));
}

}  // namespace rankfold
