#include "tasks/train.hpp"

#include "core/error.hpp"
#include "tasks/training_job.hpp"

namespace rankfold {

TrainResult train(const Job& job, TrainRequest request) {
  TrainingJob training(job, request, false);
  const bool is_validated = training.options().is_validated();
  const Plan plan(request.settings, is_validated, training.inherited());
  if (request.settings.contains("patience") && !is_validated) {
    refuse("--patience needs --validation or --holdout");
  }
  training.load(plan);
  if (auto result = training.finished()) return std::move(*result);
  training.check_start(plan);
  return training.train(plan, true);
}

}  // namespace rankfold
