#include "tasks/training_job.hpp"

#include "core/error.hpp"
#include "core/parallel.hpp"
#include "kernels/instruction_set.hpp"
#include "platform/resources.hpp"
#include "tasks/messages.hpp"
#include "tasks/sweep_reporter.hpp"
#include "training/finished_run.hpp"
#include "training/inherited_options.hpp"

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

bool is_same_file(const Communicator& comm, const Path& one, const Path& another) {
  std::error_code ignored;
  return comm.any(comm.is_root() && std::filesystem::equivalent(one, another, ignored));
}

}  // namespace

TrainingJob::TrainingJob(const Job& job, TrainRequest& request, bool is_search)
    : job_(job),
      request_(request),
      given_(request.settings),
      options_(request.settings, request.model.path),
      output_(request.model),
      timekeeper_(job.comm, options_.limits),
      reads_text_(!request.input.is_prepared(job.comm)) {
  claim_output();
  if (!options_.init.empty()) warm_start_ = std::make_unique<WarmStart>(job.comm, options_.init);
  inherit(is_search);
}

void TrainingJob::claim_output() {
  const Communicator& comm = job_.comm;
  const Path& path = output_.path;
  // A model passes its ratings on to the one that replaces it, so it alone may be an input too.
  std::vector<Path> inputs = output_.inputs;
  replaces_ratings_ = std::erase_if(output_.inputs, [&](const Path& input) {
                        return is_same_file(comm, input, path);
                      }) > 0;
  output_.inputs.push_back(options_.validation);
  check_destination(comm, {path, true, output_.inputs});
  lock_.emplace(comm, path);
  try {
    if (exists(comm, path)) existing_ = ModelRecord::read(Hdf5Reader(comm, path));
  } catch (const Error& error) {
    if (error.code() != ExitCode::bad_input && (replaces_ratings_ || !output_.overwrite)) throw;
    check_destination(comm, {path, true, inputs});
    if (!output_.overwrite)
      refuse("{} already exists; add --overwrite to replace it ({})", path.string(), error.what());
  }

  if (options_.log.lexically_normal() == path.lexically_normal())
    refuse("--log and -o name the same file");
  inputs.insert(inputs.end(), {path, options_.validation, options_.init});
  SweepReporter::check_log(comm, {options_.log, output_.overwrite, inputs});
}

void TrainingJob::inherit(bool is_search) {
  const Console& console = job_.console;
  run_.output = output_.path.filename();
  if (existing_ && !output_.overwrite) {
    inherited_ = existing_->run.options();
  } else if (const auto stopped = folder().stopped_run(is_search);
             // A folder that the user names may hold the run of another output.
             stopped && (!given_.contains("checkpoint-dir") || stopped->output.empty() ||
                         stopped->output == run_.output)) {
    inherited_ = stopped->options();
    console.field("Options", "those not given are the checkpoint's");
    job_.prefer_instruction_set(stopped->instruction_set);
    if (!stopped->instruction_set.empty() &&
        stopped->instruction_set != kernels::current_instruction_set()) {
      console.warn("this run began on {} and goes on with {}, which rounds differently",
                   stopped->instruction_set, kernels::current_instruction_set());
    }
  } else if (warm_start_) {
    inherited_ = options_for_warm_start(warm_start_->source(), given_);
    console.field("Options", "those not given are from " + options_.init.string());
    job_.prefer_instruction_set(warm_start_->source().run.instruction_set);
  }
  options_.inherit(inherited_, given_);
}

void TrainingJob::load(const Plan& plan, Settings search) {
  const Communicator& comm = job_.comm;
  if (replaces_ratings_) run_.added_ratings = identify_added_ratings(plan);
  const auto preview = [&](const RatingSummary& data) { check_fit(data, plan); };
  ratings_ = request_.load ? request_.load(plan.feedback())
                           : load_ratings(comm, request_.input, plan.feedback(), preview);
  note_input(job_.console, ratings_);
  check_fit(data(), plan);

  Settings& identity = run_.identity = std::move(search);
  identity.merge(plan.settings_of(*plan.recipe.build(data())));
  identity.erase("sweeps");
  identity["data"] = identify(data());
  if (options_.holdout > 0) identity["holdout"] = spell({&options_.holdout, 1});
  if (!options_.validation.empty()) load_validation(plan);
  if (warm_start_) {
    warm_start_->match(ratings_.ids);
    identity["init"] = fmt::format("a model with fingerprint {:016x}", warm_start_->fingerprint());
    run_.replaces_init = is_same_file(comm, options_.init, output_.path);
    job_.console.field("Warm start", warm_start_->describe());
  }
  run_.sweeps = plan.schedule.sweeps;
  run_.history = options_.history;
  run_.instruction_set = kernels::current_instruction_set();
  for (const auto& option : given_) run_.given.push_back(option.first);
}

std::string TrainingJob::identify_added_ratings(const Plan& plan) const {
  RatingsInput added = request_.input;
  std::erase_if(added.paths,
                [&](const Path& path) { return is_same_file(job_.comm, path, output_.path); });
  if (added.paths.empty()) return {};
  return identify(load_ratings(job_.comm, added, plan.feedback()).summary);
}

void TrainingJob::check_start(const Plan& largest) {
  if (replaces_ratings_ && !options_.history) {
    refuse("{} is also an input, and --no-history would lose its ratings; choose another output",
           output_.path.string());
  }
  if (run_.replaces_init) warm_start_->check_little_is_lost();
  const DiskCost disk = options_.disk_cost(data(), *largest.recipe.build(data()),
                                           id_bytes(job_.comm, ratings_.ids), run_.sweeps);
  job_.console.field("Disk", disk.describe());
  disk.check_room(job_.comm, output_.path, folder());
}

void TrainingJob::check_fit(const RatingSummary& data, const Plan& plan) {
  const Communicator& comm = job_.comm;
  const auto model = plan.recipe.build(data);
  Workload workload = options_.workload(data, *model, false);
  if (this->data().ratings > 0) workload.lengths = lengths_of(comm, ratings_.ids);
  const Cluster cluster = cluster_of(comm);
  cost_ = cost_of(workload, cluster, job_.memory, job_.given_budget);
  if (cost_.peak <= static_cast<double>(job_.memory)) return;
  const Count ranks_per_node = comm.max(Count(comm.node().size()));
  const auto nodes = fewest_nodes(workload, {static_cast<int>(ranks_per_node), cluster.threads},
                                  job_.memory * ranks_per_node, job_.given_budget);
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
  run_.identity["validation"] = identify(given.summary);
  job_.console.field("Validation", fmt::format("{}; {} more have an unknown user or item",
                                               plural(usable, "rating"),
                                               format_count(given.summary.ratings - usable)));
}

const CheckpointFolder& TrainingJob::folder() {
  return folder_ ? *folder_ : folder_.emplace(job_.comm, job_.console, options_.checkpoint_folder);
}

std::optional<TrainResult> TrainingJob::finished() {
  if (!existing_) return std::nullopt;
  const std::string name = output_.path;
  const RunRecord& before = existing_->run;
  const std::string change = difference_from_finished(before, run_, output_.overwrite);
  const bool asks_other_bits =
      job_.has_given_instruction_set && before.instruction_set != run_.instruction_set;
  if (output_.overwrite && (!change.empty() || asks_other_bits)) return std::nullopt;
  if (!change.empty())
    refuse("{} already exists, from another run: {}. Add --overwrite to replace it", name, change);
  // The job may have been killed between writing the model and clearing up.
  if (exists(job_.comm, options_.checkpoint_folder)) folder().remove_run(before);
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
  Checkpoints checkpoints(job_.comm, folder(), {run_, name, *model, ratings_.ids});
  TrainingState state = checkpoints.resume(job_.console);
  TrainingData training(job_.comm, ratings_, *model, fold, validation_, cost_.limits);
  // A trial stops as the final run will, which has no validation data.
  Trainer trial = trainer(plan, *model, training, checkpoints);
  trial.schedule.keeps_best = false;
  trial.run(state);
  std::vector<double> errors;
  errors.reserve(state.progress.kept.size());
  for (const SweepRecord& sweep : state.progress.kept) errors.push_back(sweep.validation_error);
  return errors;
}

void TrainingJob::note_start(const Plan& plan, const Model& model, const Engine& engine) const {
  const Communicator& comm = job_.comm;
  const Console& console = job_.console;
  Workload workload = options_.workload(data(), model, reads_text_);
  workload.lengths = lengths_of(comm, ratings_.ids);
  const Count fewest = comm.min(Count(thread_count()));
  const Count most = comm.max(Count(thread_count()));
  console.field("Model", as_options(plan.settings_of(model)));
  console.field("Ranks",
                fmt::format("{} with {}{} each, instruction set {}", plural(comm.size(), "rank"),
                            fewest < most ? fmt::format("{} to ", fewest) : "",
                            plural(most, "thread"), kernels::current_instruction_set()));
  const double users = engine.imbalance(Side::users);
  const double items = engine.imbalance(Side::items);
  console.field(
      "Balance",
      fmt::format("the busiest rank has {:.2f} times the mean work on users, {:.2f} on items",
                  users, items));
  console.field("Exchange", describe_exchange({engine.plan(Side::users), engine.plan(Side::items)},
                                              comm.size()));
  console.field(
      "Memory",
      fmt::format(
          "about {} per rank, of {}",
          format_size(cost_of(workload, cluster_of(comm), job_.memory, cost_.limits.budget).peak),
          format_size(static_cast<double>(job_.memory))));
  console.field("Loaded in", format_duration(clock_.seconds()));
}

TrainResult TrainingJob::train(const Plan& plan, bool validated) {
  const Communicator& comm = job_.comm;
  check_fit(data(), plan);
  const auto model = plan.recipe.build(data());
  Checkpoints checkpoints(comm, folder(), {run_, "", *model, ratings_.ids});
  TrainingState state;
  {
    std::optional<HoldoutRule> rule;
    if (validated && options_.holdout > 0) rule = {plan.seed, 0, options_.holdout};
    if (!validated) validation_.reset();
    TrainingData training(comm, ratings_, *model, rule, std::exchange(validation_, {}),
                          cost_.limits);
    note_start(plan, *model, training.engine());
    state = checkpoints.resume(job_.console);
    const SweepReporter reporter(job_, model->traits(), plan.schedule.sweeps, options_.log,
                                 state.progress);
    Trainer run = trainer(plan, *model, training, checkpoints);
    run.report = std::cref(reporter);
    run.run(state);
  }

  const Progress& progress = state.progress;
  const std::size_t last = progress.parts.size();
  Hdf5Writer file(comm, output_, "model");
  write_model_head(file, comm, {plan.settings_of(*model), data(), run_, progress, last + 1},
                   ratings_, options_.history);
  for (std::size_t index = 0; index < last; ++index) checkpoints.copy_part(file, index);
  checkpoints.write_part(file, state.current, last);
  file.publish();
  checkpoints.remove(progress);
  folder().remove_run(run_);

  for (const SweepRecord& kept : progress.kept) {
    job_.console.field(
        model->traits().is_layered() ? fmt::format("Layer {}", kept.stage + 1) : "Result",
        fmt::format("sweep {}: {}", kept.sweep, describe_errors(model->traits(), kept)));
  }
  const auto peak = static_cast<double>(comm.max(peak_memory()));
  job_.console.field("Wrote",
                     fmt::format("{} after {}; peak memory {} per rank", output_.path.string(),
                                 format_duration(clock_.seconds()), format_size(peak)));
  return {data(), progress};
}

}  // namespace rankfold
