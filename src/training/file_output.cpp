// Training into a file: its lock, its checkpoints, and what a rerun finds there.

#include "kernels/instruction_set.hpp"
#include "platform/output_names.hpp"
#include "training/restart/disk_checkpoints.hpp"
#include "training/restart/finished_run.hpp"
#include "training/training_output.hpp"

namespace rankfold {
namespace {

bool exists(const Communicator& comm, const Path& path) {
  std::error_code ignored;
  return comm.any(comm.is_root() && std::filesystem::exists(path, ignored));
}

class FileOutput final : public TrainingOutput {
 public:
  FileOutput(const Runtime& ranks, const RunOptions& options, const TrainRequest& request)
      : TrainingOutput(ranks), options_(options), path_(options.output.value_or("")) {
    const Communicator& comm = runtime.comm;
    // A model passes its ratings on to the one that replaces it, so it alone may be an input too.
    std::vector<Path> inputs = request.ratings->paths();
    const bool replaces_ratings =
        std::erase_if(inputs, [&](const Path& input) { return replaces(input); }) > 0;
    std::ranges::copy(request.other_paths(), std::back_inserter(inputs));
    destination_ = runtime.destination(path_, options.overwrite, inputs);
    check_destination(comm, runtime.destination(path_, true, inputs));
    lock_.emplace(comm, path_);
    try {
      if (exists(comm, path_)) {
        const Hdf5Reader file(comm, path_);
        existing_ = {ModelRecord::read(file).run, file.fingerprint()};
      }
    } catch (const Error& error) {
      if (error.code() != ExitCode::bad_input && (replaces_ratings || !options.overwrite)) throw;
      check_destination(comm, runtime.destination(path_, true, request.ratings->paths()));
      if (!options.overwrite) {
        refuse("{} already exists; add {} to replace it ({})", path_.string(), option::overwrite,
               error.what());
      }
    }
    check_hdf5_name(path_);
  }

  [[nodiscard]] bool replaces(const Path& path) const override {
    std::error_code ignored;
    return runtime.comm.any(runtime.comm.is_root() &&
                            std::filesystem::equivalent(path, path_, ignored));
  }

  std::optional<Settings> earlier_options(Purpose purpose) override {
    if (existing_ && !options_.overwrite) return existing_->run.options();
    const auto stopped = folder().stopped_run(purpose == Purpose::search);
    if (!stopped) return std::nullopt;
    // A folder that the user names may hold the run of another output.
    if (options_.given.contains("checkpoint-dir") && !stopped->output.empty() &&
        stopped->output != path_.filename().string())
      return std::nullopt;
    runtime.notify.field("Options", "those not given are the checkpoint's");
    runtime.prefer_instruction_set(stopped->instruction_set);
    if (!stopped->instruction_set.empty() &&
        stopped->instruction_set != kernels::current_instruction_set()) {
      runtime.notify.warn("this run began on {} and goes on with {}, which rounds differently",
                          stopped->instruction_set, kernels::current_instruction_set());
    }
    return stopped->options();
  }

  std::optional<ModelSource> finished(const RunRecord& run) override {
    if (!existing_) return std::nullopt;
    const RunRecord& before = existing_->run;
    const std::string change = difference_from_finished(before, run, options_.overwrite);
    const bool asks_other_bits =
        runtime.has_given_instruction_set && before.instruction_set != run.instruction_set;
    if (options_.overwrite && (!change.empty() || asks_other_bits)) return std::nullopt;
    if (!change.empty()) {
      refuse("{} already exists, from another run: {}. Add {} to replace it", path_.string(),
             change, option::overwrite);
    }
    // The job may have been killed between writing the model and clearing up.
    if (exists(runtime.comm, options_.checkpoint_folder)) folder().remove_run(before);
    runtime.notify.note("{} is already the finished model of this run; nothing to do",
                        path_.string());
    return ModelSource(path_, existing_->fingerprint);
  }

  void check_room(const DiskCost& disk) override { disk.check_room(runtime.comm, path_, folder()); }

  std::unique_ptr<Checkpoints> checkpoints(Checkpoints::Run run) override {
    return std::make_unique<DiskCheckpoints>(runtime, folder(), destination_, std::move(run));
  }

  TrialErrors load_trials(const RunRecord& run) override {
    TrialErrors trials;
    if (folder().list(CheckpointFolder::search_name).empty()) return trials;
    if (const auto file = folder().open(CheckpointFolder::search_name)) {
      folder().expect_run(*file, run);
      runtime.comm.agree([&] { trials = read_record<TrialErrors>(*file); });
    }
    return trials;
  }

  void save_trials(const RunRecord& run, const TrialErrors& trials,
                   const std::string& newest) override {
    const auto file = folder().create(CheckpointFolder::search_name, run);
    write_record(*file, trials);
    file->publish();
    for (const std::string& stale : folder().list(DiskCheckpoints::prefix_of(newest)))
      folder().remove(stale);
  }

 private:
  struct Existing {
    RunRecord run;
    std::uint64_t fingerprint;
  };

  const CheckpointFolder& folder() {
    if (folder_) return *folder_;
    return folder_.emplace(runtime.comm, runtime.notify,
                           runtime.destination(options_.checkpoint_folder, true, {}));
  }

  const RunOptions& options_;
  Path path_;
  Destination destination_;
  std::optional<JobLock> lock_;
  std::optional<Existing> existing_;
  std::optional<CheckpointFolder> folder_;
};

}  // namespace

std::unique_ptr<TrainingOutput> claim_file(const Runtime& runtime, const RunOptions& options,
                                           const TrainRequest& request) {
  return std::make_unique<FileOutput>(runtime, options, request);
}

}  // namespace rankfold
