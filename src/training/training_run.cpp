#include "training/training_run.hpp"

#include "core/units.hpp"
#include "kernels/instruction_set.hpp"
#include "rankfold/options/training.hpp"
#include "training/loop/sweep_reporter.hpp"
#include "training/positions.hpp"
#include "training/restart/inherited_options.hpp"
#include "training/summary.hpp"

namespace rankfold {
namespace {

void check_log(const Runtime& runtime, const RunOptions& options, const TrainRequest& request) {
  std::vector<Path> others = request.ratings->paths();
  if (options.output) {
    if (options.log.lexically_normal() == options.output->lexically_normal())
      refuse("{} and {} name the same file", option::log, option::output);
    others.push_back(*options.output);
  }
  std::ranges::copy(request.other_paths(), std::back_inserter(others));
  if (request.init != nullptr) others.push_back(request.init->path());
  SweepReporter::check_log(runtime.comm,
                           runtime.destination(options.log, options.overwrite, others));
}

/// Halves a number of factors that the ratings have decided, until the method `fits`.
ModelOptions within_memory(ModelOptions model, const RatingSummary& data,
                           const std::function<bool(const Components&)>& fits) {
  constexpr Count fewest = 16;
  if (!model.settings.contains(key_of(option::factors)) ||
      model.settings.at(key_of(option::factors)) != automatic)
    return model;
  for (Components components = model.build(data); !fits(components);
       components = model.build(data)) {
    const Count factors =
        parse_count(model.settings_of(components.main())[key_of(option::factors)]).value_or(0);
    if (factors <= fewest) break;
    Settings settings = model.settings;
    settings[key_of(option::factors)] = std::to_string(factors / 2);
    model = ModelOptions(settings);
  }
  return model;
}

}  // namespace

TrainingSet::TrainingSet(const Communicator& comm, std::shared_ptr<const Ratings> given,
                         Feedback feedback)
    : ratings(std::move(given)),
      bulk(Bulk::of(comm, *ratings, feedback)),
      data(feedback == Feedback::counts ? ratings->summary_without_zeros(comm) : ratings->summary) {
  data.bulk = bulk.summary;
  data.times.are_positions = times_are_positions(comm, *ratings);
}

TrainingRun::TrainingRun(const Runtime& runtime, const TrainRequest& request, OptionReader& reader,
                         Purpose purpose)
    : runtime_(runtime),
      source_(*request.ratings),
      purpose_(purpose),
      options_(reader, request, purpose),
      timekeeper_(runtime.comm, runtime.notify, options_.limits),
      reads_text_(request.ratings->needs_sorting(runtime.comm)),
      output_(runtime, options_, request),
      inputs_(runtime, request) {
  check_log(runtime, options_, request);
  if (auto earlier = output_.earlier_options(purpose)) {
    inherited_ = std::move(*earlier);
  } else if (request.init != nullptr) {
    const TrainedModel& source = request.init->get(runtime.comm);
    inherited_ = options_for_warm_start(source.record, options_.given);
    runtime.notify.field("Options", "those not given are from " + source.name);
    runtime.prefer_instruction_set(source.record.run.instruction_set);
  }
  options_.inherit(inherited_);
}

void TrainingRun::load(ModelOptions& model, Settings search) {
  record_ = {.identity = std::move(search),
             .sweeps = model.sweeps,
             .history = options_.history,
             .instruction_set = kernels::current_instruction_set(),
             .output = options_.output.value_or("").filename()};
  for (const auto& given : options_.given) record_.given.push_back(given.first);

  const auto preview = [&](const RatingSummary& data) {
    const ModelOptions fitting = within_memory(model, data, [&](const Components& components) {
      return fits_memory(runtime_, options_.memory_use(data, components, model.sweeps));
    });
    check_memory(runtime_, options_.memory_use(data, fitting.build(data), model.sweeps));
  };
  inputs_.load_ratings(model, preview, output_, record_);
  whole_ = {runtime_.comm, inputs_.ratings, model.feedback()};
  if (!whole_.bulk.is_all()) {
    runtime_.notify.field(
        "Bots", fmt::format("{} with {} look like bots; they get rows, but shape no others",
                            plural(data().of_bulk().unrated.users - data().unrated.users, "user"),
                            plural(data().ratings - data().bulk.ratings, "rating")));
  }
  const ModelOptions fitting = within_memory(model, data(), [&](const Components& components) {
    return fits_memory(runtime_, memory_use(components));
  });
  const bool is_smaller = fitting.settings != model.settings;
  model = fitting;
  const Components components = model.build(data());
  check_memory(runtime_, memory_use(components));
  if (is_smaller) {
    runtime_.notify.warn("the data would suit more factors, but memory allows only {}",
                         model.settings.at(key_of(option::factors)));
  }
  inputs_.load_others(model, options_.includes_seen, output_, record_);

  record_.identity.merge(model.settings_of(components.main()));
  record_.identity.erase(key_of(option::sweeps));
  if (options_.holdout > 0)
    record_.identity[key_of(option::holdout)] = canonical({&options_.holdout, 1});
}

MemoryUse TrainingRun::memory_use(const Components& components) const {
  MemoryUse use = options_.memory_use(data(), components, record_.sweeps);
  use.lengths = lengths_of(runtime_.comm, inputs_.ratings->ids);
  return use;
}

void TrainingRun::check_start(const ModelOptions& largest) {
  if (inputs_.replaces_ratings && !options_.history) {
    refuse("{} is also an input, and {} would lose its ratings; choose another output",
           options_.output.value_or("").string(), option::no_history);
  }
  if (inputs_.warm_start && record_.replaces_init && !inputs_.replaces_ratings)
    inputs_.warm_start->check_little_is_lost(*inputs_.ratings, inputs_.cut);
  const DiskCost disk = disk_cost(largest.build(data()));
  if (options_.output) runtime_.notify.field("Disk", disk.describe());
  output_.check_room(disk);
}

DiskCost TrainingRun::disk_cost(const Components& components) const {
  DiskCost disk = options_.disk_cost(data(), components,
                                     id_bytes(runtime_.comm, inputs_.ratings->ids), record_.sweeps);
  if (const MemoryCost cost = cost_of(runtime_, memory_use(components)); cost.spills()) {
    const auto more = [&](double bytes) {
      return (bytes - static_cast<double>(spillable_bytes().on_disk)) * runtime_.comm.node().size();
    };
    disk.scratch = {ScratchFiles(runtime_).folder(), more(cost.scratch), more(cost.spilled)};
  }
  return disk;
}

bool TrainingRun::has_room(const ModelOptions& model) {
  const Components components = model.build(data());
  const DiskCost disk = disk_cost(components);
  try {
    output_.check_room(disk);
  } catch (const Error&) {
    return false;
  }
  return fits_memory(runtime_, memory_use(components));
}

bool TrainingRun::has_memory_for(const ModelOptions& model, Count trials) const {
  const Components components = model.build(data());
  const double peak = cost_of(runtime_, memory_use(components)).peak;
  return !runtime_.comm.any(static_cast<double>(trials) * peak >
                            static_cast<double>(runtime_.memory));
}

LoopSetup TrainingRun::loop_for(const ModelOptions& model, const Components& components,
                                PlacedRatings& ratings, Checkpoints& checkpoints) {
  const Method& main = components.main();
  if (inputs_.warm_start) inputs_.warm_start->check(model, main);
  return {.comm = runtime_.comm,
          .ratings = ratings,
          .stages = components.stages(),
          .rule = {.sweeps = model.sweeps,
                   .tolerance = model.tolerance_for(main),
                   .patience = model.patience,
                   .opening = main.regimen.opening_sweeps},
          .checkpoints = checkpoints,
          .timekeeper = timekeeper_,
          .warm_start = inputs_.warm_start ? &*inputs_.warm_start : nullptr};
}

std::vector<double> TrainingRun::try_out(const ModelOptions& model, const TrainingSet& set,
                                         std::optional<HoldoutRule> rule,
                                         const std::optional<RatingMatrix>& validation,
                                         const std::string& trial) {
  const Components components = model.build(set.data);
  const MemoryCost cost = check_memory(runtime_, memory_use(components));
  Checkpoints checkpoints =
      output_.checkpoints({record_, trial, components, set.ratings,
                           set.bulk.counts_in(*set.ratings), cost.holds_parts});
  Snapshot state = checkpoints.resume();
  PlacedRatings ratings(runtime_, *set.ratings, model.feedback(), set.bulk, components, rule,
                        validation, cost);
  // It stops as the final run will, which has no validation data.
  LoopSetup loop = loop_for(model, components, ratings, checkpoints);
  while (!loop.stages.back().component.name.empty()) loop.stages.pop_back();
  loop.rule.keeps_best = false;
  run_loop(loop, state);
  std::vector<double> errors;
  errors.reserve(state.progress.kept.size());
  for (const SweepRecord& sweep : state.progress.kept)
    errors.push_back(sweep.validation_error.value_or(NAN));
  return errors;
}

ModelSource TrainingRun::train_trial(const ModelOptions& model, const TrainingSet& set,
                                     const std::string& trial) {
  const Components components = model.build(set.data);
  const MemoryCost cost = check_memory(runtime_, memory_use(components));
  Checkpoints checkpoints =
      output_.checkpoints({record_, trial, components, set.ratings,
                           set.bulk.counts_in(*set.ratings), cost.holds_parts});
  Snapshot state = checkpoints.resume();
  {
    PlacedRatings ratings(runtime_, *set.ratings, model.feedback(), set.bulk, components, {}, {},
                          cost);
    run_loop(loop_for(model, components, ratings, checkpoints), state);
  }
  return checkpoints.finish({.settings = model.settings,
                             .trained_on = set.data,
                             .progress = state.progress,
                             .parts = components.main().regimen.stages.parts(model.sweeps),
                             .components = components.names()},
                            std::move(state.current));
}

ModelSource TrainingRun::train(const ModelOptions& model, std::vector<TrialRecord> trials) {
  const Components components = model.build(data());
  const Regimen& regimen = components.main().regimen;
  const Settings settings = model.settings_of(components.main());
  MemoryUse use = memory_use(components);
  const MemoryCost cost = check_memory(runtime_, use);
  Checkpoints checkpoints =
      output_.checkpoints({record_, "", components, inputs_.ratings,
                           whole_.bulk.counts_in(*inputs_.ratings), cost.holds_parts});
  Snapshot state;
  {
    std::optional<HoldoutRule> holdout;
    if (purpose_ == Purpose::search) {
      inputs_.validation.reset();
    } else if (options_.holdout > 0) {
      holdout = {.seed = model.seed, .from = 0, .to = options_.holdout};
    }
    PlacedRatings training(runtime_, *inputs_.ratings, model.feedback(), whole_.bulk, components,
                           holdout, std::exchange(inputs_.validation, {}), cost);
    use.reads_text = reads_text_;
    const double peak = cost_of(runtime_, use).peak;
    note_start(runtime_, settings, training.engine(), peak, timekeeper_.elapsed());
    state = checkpoints.resume();
    const SweepReporter reporter(runtime_, regimen, model.sweeps, options_.log, state.progress);
    LoopSetup loop = loop_for(model, components, training, checkpoints);
    loop.reporter = &reporter;
    run_loop(loop, state);
  }

  const Progress& progress = state.progress;
  ModelSource result = checkpoints.finish({.settings = settings,
                                           .trained_on = data(),
                                           .run = record_,
                                           .progress = progress,
                                           .parts = regimen.stages.parts(model.sweeps),
                                           .trials = std::move(trials),
                                           .id_types = inputs_.ratings->provenance.id_types,
                                           .components = components.names()},
                                          std::move(state.current));
  note_result(runtime_, regimen, progress, options_.output, timekeeper_.elapsed());
  return result;
}

}  // namespace rankfold
