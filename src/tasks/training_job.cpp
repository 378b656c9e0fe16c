#include "tasks/training_job.hpp"

#include "core/error.hpp"
#include "core/parallel.hpp"
#include "kernels/instruction_set.hpp"
#include "platform/resources.hpp"
#include "tasks/messages.hpp"
#include "tasks/sweep_reporter.hpp"

namespace rankfold {
namespace {

std::string identify(const RatingSummary& data) {
  return fmt::format("{} with fingerprint {:016x}", plural(data.ratings, "rating"),
                     data.fingerprint);
}

bool exists(const Communicator& comm, const Path& path) {
  std::error_code ignored;
  return comm.any(comm.is_root() && std::filesystem::exists(path, ignored));
}

Settings without_sweeps(Settings settings) {
  settings.erase("sweeps");
  return settings;
}

}  // namespace

TrainingJob::TrainingJob(const Job& job, const TrainRequest& request, RunOptions options,
                         const Plan& plan, Settings kind)
    : job_(job),
      request_(request),
      options_(std::move(options)),
      timekeeper_(job.comm, options_.limits),
      reads_text_(!request.input.is_prepared(job.comm)),
      identity_(std::move(kind)),
      sweeps_(plan.schedule.sweeps) {
  const Communicator& comm = job.comm;
  Destination output = request.model;
  output.inputs.push_back(options_.validation);
  check_destination(comm, {output.path, true, output.inputs});
  lock_.emplace(comm, output.path);
  if (!output.overwrite && exists(comm, output.path)) {
    try {
      existing_ = ModelRecord::read(Hdf5Reader(comm, output.path));
    } catch (const Error& error) {
      refuse("{} already exists; add --overwrite to replace it ({})", output.path.string(),
             error.what());
    }
  }
  if (options_.log.lexically_normal() == output.path.lexically_normal())
    refuse("--log and -o name the same file");
  output.inputs.insert(output.inputs.end(), {output.path, options_.init});
  SweepReporter::check_log(comm, {options_.log, output.overwrite, output.inputs});
  if (!existing_) folder();

  const auto preview = [&](const RatingSummary& data) { check_fit(data, plan); };
  ratings_ = request.load ? request.load(plan.feedback())
                          : load_ratings(comm, request.input, plan.feedback(), preview);
  note_input(job.console, ratings_);
  check_fit(data(), plan);

  const auto model = plan.recipe.build(data());
  identity_.merge(without_sweeps(plan.settings_of(*model)));
  identity_["data"] = identify(data());
  if (options_.holdout > 0) identity_["holdout"] = spell({&options_.holdout, 1});
  if (!options_.validation.empty()) load_validation(plan);
  if (!options_.init.empty()) {
    warm_start_ = std::make_unique<WarmStart>(comm, options_.init, ratings_.ids);
    identity_["init"] = fmt::format("a model with fingerprint {:016x}", warm_start_->fingerprint());
    job.console.field("Warm start", warm_start_->describe());
  }
}

void TrainingJob::check_fit(const RatingSummary& data, const Plan& plan) {
  const Communicator& comm = job_.comm;
  const auto model = plan.recipe.build(data);
  const Workload workload = options_.workload(data, *model, false);
  cost_ = memory_cost(workload, comm.size(), job_.memory, job_.given_budget);
  if (cost_.peak <= static_cast<double>(job_.memory)) return;
  const Count ranks_per_node = comm.max(Count(comm.node().size()));
  const auto nodes =
      fewest_nodes(workload, ranks_per_node, job_.memory * ranks_per_node, job_.given_budget);
  fail("this job needs about {} of memory per rank, and each has {}; {}, or lower {}",
       format_size(cost_.peak), format_size(static_cast<double>(job_.memory)),
       nodes ? fmt::format("run it on at least {} nodes like these", *nodes)
             : "give each rank more memory",
       job_.given_budget ? "--memory or --factors" : "--factors");
}

void TrainingJob::load_validation(const Plan& plan) {
  const Communicator& comm = job_.comm;
  const RatingsInput input{{options_.validation}, request_.input.columns, request_.input.separator};
  const Ratings given = load_ratings(comm, input, plan.feedback());
  const RatingMatrix& known = validation_.emplace(
      match(comm, given, ratings_.ids)
          .to_matrix(comm, ratings_.ids.users.rows())
          .filtered([](const Entry& entry, Count) { return entry.column != no_row; }));
  const Count usable = comm.sum(known.size());
  if (usable == 0) {
    refuse(
        "{} has no rating whose user and item are both in the training data; check the order of "
        "the "
        "columns (--columns) and how the ids are written",
        input.name());
  }
  identity_["validation"] = identify(given.summary);
  job_.console.field("Validation", fmt::format("{}; {} more have an unknown user or item",
                                               plural(usable, "rating"),
                                               format_count(given.summary.ratings - usable)));
}

const CheckpointFolder& TrainingJob::folder() {
  return folder_ ? *folder_ : folder_.emplace(job_.comm, options_.checkpoint_folder);
}

Settings TrainingJob::finished_identity() const {
  Settings identity = identity_;
  identity["sweeps"] = std::to_string(sweeps_);
  if (!options_.history) identity["no-history"] = "true";
  return identity;
}

std::optional<TrainResult> TrainingJob::finished() {
  if (!existing_) return std::nullopt;
  const std::string name = request_.model.path;
  if (const std::string change = describe_difference(existing_->job, finished_identity());
      !change.empty()) {
    refuse("{} already exists, from another run: {}. Add --overwrite to replace it", name, change);
  }
  // The job may have been killed between writing the model and clearing up.
  if (exists(job_.comm, options_.checkpoint_folder)) folder().remove_run(identity_, job_.console);
  job_.console.note("{} is already the finished model of this run; nothing to do", name);
  return TrainResult{data(), existing_->progress};
}

Trainer TrainingJob::trainer(const Plan& plan, const Model& model, TrainingData& data,
                             Checkpoints& checkpoints) {
  Trainer trainer{job_.comm, data.engine(), model, plan.schedule, checkpoints, timekeeper_};
  if (warm_start_) {
    warm_start_->check(plan, model);
    trainer.warm_start = [this](Part& part, std::uint32_t stage) {
      warm_start_->apply(part, stage);
    };
  }
  if (data.validation() != nullptr) {
    trainer.validate = [&](Part& part, std::uint32_t stage) {
      return data.validation()->error(data.engine(), model, part, stage);
    };
  }
  return trainer;
}

std::vector<double> TrainingJob::try_out(const Plan& plan, std::optional<HoldoutRule> fold,
                                         const std::string& name) {
  check_fit(data(), plan);
  const auto model = plan.recipe.build(data());
  Checkpoints checkpoints(job_.comm, folder(), {identity_, name, *model, ratings_.ids});
  TrainingState state = checkpoints.resume(job_.console);
  TrainingData training(job_.comm, ratings_, fold, validation_, cost_.budget);
  // A trial stops as the final run will, which has no validation data.
  Trainer trial = trainer(plan, *model, training, checkpoints);
  trial.schedule.keeps_best = false;
  trial.run(state);
  std::vector<double> errors;
  errors.reserve(state.progress.kept.size());
  for (const SweepRecord& sweep : state.progress.kept) errors.push_back(sweep.validation_error);
  return errors;
}

void TrainingJob::note_start(const Plan& plan, const Model& model) const {
  const Communicator& comm = job_.comm;
  const Console& console = job_.console;
  const Workload workload = options_.workload(data(), model, reads_text_);
  const Count fewest = comm.min(Count(thread_count()));
  const Count most = comm.max(Count(thread_count()));
  console.field("Model", as_options(plan.settings_of(model)));
  console.field("Ranks",
                fmt::format("{} with {}{} each, instruction set {}", plural(comm.size(), "rank"),
                            fewest < most ? fmt::format("{} to ", fewest) : "",
                            plural(most, "thread"), kernels::current_instruction_set()));
  const double users = ratings_.ids.users.imbalance(comm);
  const double items = ratings_.ids.items.imbalance(comm);
  console.field(
      "Balance",
      fmt::format("the busiest rank has {:.2f} times the mean work on users, {:.2f} on items",
                  users, items));
  console.field("Exchange", describe_exchange(workload, comm.size(), cost_.budget));
  console.field(
      "Memory",
      fmt::format("about {} per rank, of {}",
                  format_size(memory_cost(workload, comm.size(), job_.memory, cost_.budget).peak),
                  format_size(static_cast<double>(job_.memory))));
  console.field("Loaded in", format_duration(clock_.seconds()));
}

TrainResult TrainingJob::train(const Plan& plan, bool validated) {
  const Communicator& comm = job_.comm;
  check_fit(data(), plan);
  const auto model = plan.recipe.build(data());
  Checkpoints checkpoints(comm, folder(), {identity_, "", *model, ratings_.ids});
  TrainingState state;
  {
    std::optional<HoldoutRule> rule;
    if (validated && options_.holdout > 0) rule = {plan.seed, 0, options_.holdout};
    if (!validated) validation_.reset();
    TrainingData training(comm, ratings_, rule, std::exchange(validation_, {}), cost_.budget);
    note_start(plan, *model);
    state = checkpoints.resume(job_.console);
    const SweepReporter reporter(job_, model->traits(), plan.schedule.sweeps, options_.log,
                                 state.progress);
    Trainer run = trainer(plan, *model, training, checkpoints);
    run.report = std::cref(reporter);
    run.run(state);
  }

  const Progress& progress = state.progress;
  const std::size_t last = progress.parts.size();
  Hdf5Writer file(comm, request_.model, "model");
  write_model_head(file, comm,
                   {plan.settings_of(*model), data(), finished_identity(), progress, last + 1},
                   ratings_, options_.history);
  for (std::size_t index = 0; index < last; ++index) checkpoints.copy_part(file, index);
  checkpoints.write_part(file, state.current, last);
  file.publish();
  folder().remove_all();

  for (const SweepRecord& kept : progress.kept) {
    job_.console.field(
        model->traits().is_layered() ? fmt::format("Layer {}", kept.stage + 1) : "Result",
        fmt::format("sweep {}: {}", kept.sweep, describe_errors(model->traits(), kept)));
  }
  const auto peak = static_cast<double>(comm.max(peak_memory()));
  job_.console.field(
      "Wrote", fmt::format("{} after {}; peak memory {} per rank", request_.model.path.string(),
                           format_duration(clock_.seconds()), format_size(peak)));
  return {data(), progress};
}

}  // namespace rankfold
