#include "tasks/train.hpp"

#include "core/error.hpp"
#include "tasks/training_job.hpp"

namespace rankfold {

TrainResult train(const Job& job, TrainRequest request) {
  const RunOptions options(request.settings, request.model.path);
  const Plan plan(request.settings, options.is_validated());
  if (request.settings.contains("patience") && !options.is_validated()) {
    refuse("--patience needs --validation or --holdout");
  }
  TrainingJob training(job, request, options, plan);
  if (auto result = training.finished()) return std::move(*result);
  return training.train(plan, true);
}

}  // namespace rankfold
