#include "training/training_output.hpp"

namespace rankfold {
namespace {

/// Keeps finished parts, and no states.
class MemoryCheckpoints final : public Checkpoints {
 public:
  MemoryCheckpoints(const Communicator& comm, Run run) : comm_(comm), run_(std::move(run)) {}

  TrainingState resume() override { return {}; }
  void save(TrainingState& /*state*/) override {}

  void keep_part(const Part& part, Progress& progress) override {
    keep(part);
    progress.parts.push_back(0);
  }

  ModelSource finish(const ModelRecord& record, TrainingState state) override {
    keep(std::move(state.current));
    if (run_.method.traits().interest) keep(std::move(state.interest));
    return ModelSource(std::make_shared<TrainedModel>(record, run_.ratings, std::move(parts_)));
  }

 private:
  void keep(Part part) {
    Fallbacks fallbacks = mean_rows(comm_, part, run_.weights);
    parts_.push_back({std::make_shared<Part>(std::move(part)), std::move(fallbacks)});
  }

  Communicator comm_;
  Run run_;
  std::vector<KeptPart> parts_;
};

}  // namespace

std::unique_ptr<Checkpoints> TrainingOutput::checkpoints(Checkpoints::Run run) {
  return std::make_unique<MemoryCheckpoints>(runtime.comm, std::move(run));
}

}  // namespace rankfold
