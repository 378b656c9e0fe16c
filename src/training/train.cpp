#include "training/train.hpp"

#include "core/error.hpp"
#include "ingest/batch_source.hpp"
#include "rankfold/options/training.hpp"
#include "training/training_run.hpp"

namespace rankfold {

std::vector<Path> TrainRequest::other_paths() const {
  std::vector<Path> paths = validation != nullptr ? validation->paths() : std::vector<Path>();
  add_paths(features, paths);
  return paths;
}

ModelSource train(const Runtime& runtime, const TrainRequest& request) {
  OptionReader reader(request.options);
  TrainingRun training(runtime, request, reader, Purpose::model);
  const bool is_validated = training.options().is_validated();
  ModelOptions model(reader.unread(), is_validated, training.inherited());
  if (reader.is_given(option::patience) && !is_validated)
    refuse("{} needs {} or {}", option::patience, option::validation, option::holdout);
  training.load(model);
  if (auto finished = training.output().finished(training.record())) return std::move(*finished);
  training.check_start(model);
  return training.train(model);
}

}  // namespace rankfold
