#include "store/version_2.hpp"

#include "core/error.hpp"

namespace rankfold {

void name_positions(std::span<const double> shared, std::size_t k, Numbers& numbers) {
  // The array may end early: `implicit` had no numbers in version 1, and a sample has no moments.
  const auto take = [&](const std::string& name, std::size_t undeclared_size = 0) {
    if (numbers.find(name) == nullptr || shared.empty()) return;
    const std::size_t size = std::max(numbers[name].size(), undeclared_size);
    if (size > shared.size()) refuse("the model is damaged: it lacks some of its {}", name);
    numbers[name].assign(shared.begin(), shared.begin() + static_cast<std::ptrdiff_t>(size));
    shared = shared.subspan(size);
  };
  const auto take_by_side = [&](std::initializer_list<const char*> names, std::size_t size = 0) {
    for (const Side side : both_sides) {
      for (const char* name : names) take(name_for(side, name), size);
    }
  };
  for (const char* name : {"sweeps_done", "noise_precision", "least_objective", "offset",
                           "class_weights", "confidence_unit", "lambda"})
    take(name);
  take_by_side({"weight_precision", "precision", "mean", "precision_matrix", "variance", "square"});
  take_by_side({"time_ridge", "time_precision"});
  take_by_side({"feature_offset", "feature_length", "feature_variances"});
  take_by_side({"moments"}, (k + 1) * (k + 1));
  take(shared.size() == k ? "item_gram_diagonal" : "item_gram", shared.size());
}

void leave_out_counting(RunRecord& run) {
  if (!run.sources.empty()) return;  // Every later run has them.
  run.identity.emplace("timeless", "true");
  if (run.identity["model"] == "implicit") run.identity.emplace("links", "0");
}

}  // namespace rankfold
