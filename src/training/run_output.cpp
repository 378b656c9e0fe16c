#include "training/run_output.hpp"

#include "kernels/instruction_set.hpp"
#include "platform/output_names.hpp"
#include "rankfold/options/training.hpp"
#include "training/restart/finished_run.hpp"

namespace rankfold {
namespace {

bool exists(const Communicator& comm, const Path& path) {
  std::error_code ignored;
  return comm.any(comm.is_root() && std::filesystem::exists(path, ignored));
}

}  // namespace

RunOutput::RunOutput(const Runtime& ranks, const RunOptions& options, const TrainRequest& request)
    : runtime_(ranks), options_(options), path_(options.output.value_or("")) {
  if (!options.output) return;
  const Communicator& comm = runtime_.comm;
  // A model passes its ratings on to the one that replaces it, so it alone may be an input too.
  std::vector<Path> inputs = request.ratings->paths();
  const bool replaces_ratings =
      std::erase_if(inputs, [&](const Path& input) { return replaces(input); }) > 0;
  std::ranges::copy(request.other_paths(), std::back_inserter(inputs));
  destination_ = runtime_.destination(path_, options.overwrite, inputs);
  check_destination(comm, runtime_.destination(path_, true, inputs));
  lock_.emplace(comm, path_);
  try {
    if (exists(comm, path_)) {
      const Hdf5Reader file(comm, path_);
      existing_ = {ModelRecord::read(file).run, file.fingerprint()};
    }
  } catch (const Error& error) {
    if (error.code() != ExitCode::bad_input && (replaces_ratings || !options.overwrite)) throw;
    check_destination(comm, runtime_.destination(path_, true, request.ratings->paths()));
    if (!options.overwrite) {
      refuse("{} already exists; add {} to replace it ({})", path_.string(), option::overwrite,
             error.what());
    }
  }
  check_hdf5_name(path_);
}

bool RunOutput::replaces(const Path& path) const {
  std::error_code ignored;
  return options_.output && runtime_.comm.any(runtime_.comm.is_root() &&
                                              std::filesystem::equivalent(path, path_, ignored));
}

std::optional<Settings> RunOutput::earlier_options(Purpose purpose) {
  if (!options_.output) return std::nullopt;
  if (existing_ && !options_.overwrite) return existing_->run.options();
  const auto stopped = folder().stopped_run(purpose == Purpose::search);
  if (!stopped) return std::nullopt;
  // A folder that the user names may hold the run of another output.
  if (options_.given.contains(key_of(option::checkpoint_dir)) && !stopped->output.empty() &&
      stopped->output != path_.filename().string())
    return std::nullopt;
  runtime_.notify.field("Options", "those not given are the checkpoint's");
  runtime_.prefer_instruction_set(stopped->instruction_set);
  if (!stopped->instruction_set.empty() &&
      stopped->instruction_set != kernels::current_instruction_set()) {
    runtime_.notify.warn("this run began on {} and goes on with {}, which rounds differently",
                         stopped->instruction_set, kernels::current_instruction_set());
  }
  return stopped->options();
}

std::optional<ModelSource> RunOutput::finished(const RunRecord& run) {
  if (!existing_) return std::nullopt;
  const RunRecord& before = existing_->run;
  const std::string change = difference_from_finished(before, run, options_.overwrite);
  const bool asks_other_bits =
      runtime_.has_given_instruction_set && before.instruction_set != run.instruction_set;
  if (options_.overwrite && (!change.empty() || asks_other_bits)) return std::nullopt;
  if (!change.empty()) {
    refuse("{} already exists, from another run: {}. Add {} to replace it", path_.string(), change,
           option::overwrite);
  }
  // The job may have been killed between writing the model and clearing up.
  if (exists(runtime_.comm, options_.checkpoint_folder)) folder().remove_run(before);
  runtime_.notify.note("{} is already the finished model of this run; nothing to do",
                       path_.string());
  return ModelSource(path_, existing_->fingerprint);
}

TrialErrors RunOutput::load_trials(const RunRecord& run) {
  TrialErrors trials;
  if (!options_.output || folder().list(CheckpointFolder::search_name).empty()) return trials;
  if (const auto file = folder().open(CheckpointFolder::search_name)) {
    folder().expect_run(*file, run);
    runtime_.comm.agree([&] { trials = read_record<TrialErrors>(*file); });
  }
  return trials;
}

void RunOutput::save_trials(const RunRecord& run, const TrialErrors& trials,
                            const std::string& newest) {
  if (!options_.output) return;
  const auto file = folder().create(CheckpointFolder::search_name, run);
  write_record(*file, trials);
  file->publish();
  for (const std::string& stale : folder().list(Checkpoints::prefix_of(newest)))
    folder().remove(stale);
}

const CheckpointFolder& RunOutput::folder() {
  if (folder_) return *folder_;
  return folder_.emplace(runtime_.comm, runtime_.notify,
                         runtime_.destination(options_.checkpoint_folder, true, {}));
}

}  // namespace rankfold
