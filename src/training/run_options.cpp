#include "training/run_options.hpp"

#include "core/error.hpp"
#include "core/units.hpp"
#include "rankfold/options/questions.hpp"
#include "rankfold/options/training.hpp"

namespace rankfold {
namespace {

Limits read_limits(OptionReader& reader) {
  Limits limits{.can_resume = true, .sweeps = reader.find(option::stop_after)};
  if (const auto time = reader.find(option::time_limit)) limits.seconds = time->count();
  const std::string every = reader.get(option::checkpoint_every);
  const auto seconds = parse_duration(every);
  const auto sweeps = seconds ? std::nullopt : parse_count(every);
  if (!seconds && !sweeps) {
    refuse("{} must be a number of sweeps or a duration such as 10m, not \"{}\"",
           option::checkpoint_every, every);
  }
  limits.checkpoint_seconds = seconds.value_or(0);
  limits.checkpoint_sweeps = sweeps.value_or(0);
  return limits;
}

/// A run that stopped without a checkpoint would lose all its work.
void refuse_checkpoint_options(const OptionReader& reader) {
  for (const OptionInfo& needy :
       std::initializer_list<OptionInfo>{option::checkpoint_every, option::checkpoint_dir,
                                         option::time_limit, option::stop_after}) {
    if (reader.is_given(needy))
      refuse("{} needs {}, since a model in memory has no checkpoints", needy, option::output);
  }
}

}  // namespace

RunOptions::RunOptions(OptionReader& reader, const TrainRequest& request, Purpose purpose)
    : output(reader.find(option::output)),
      overwrite(reader.get(option::overwrite)),
      checkpoint_folder(
          reader.find(option::checkpoint_dir).value_or(output.value_or("") += ".checkpoints")),
      log(reader.get(option::log)),
      has_validation(request.validation != nullptr),
      includes_seen(reader.get(option::include_seen)),
      holdout(reader.get(option::holdout)),
      history(!reader.get(option::no_history)),
      forces_allgather(reader.choice(option::exchange) == 1),
      given(request.options.given()) {
  if (output || purpose == Purpose::dry_run) {
    limits = read_limits(reader);
  } else {
    refuse_checkpoint_options(reader);
  }
  if (holdout > 0 && has_validation)
    refuse("give {} or {}, not both", option::validation, option::holdout);
  if (includes_seen && !has_validation && purpose != Purpose::search)
    refuse("{} needs {}", option::include_seen, option::validation);
  given.erase(key_of(option::output));
  given.erase(key_of(option::overwrite));
  if (has_validation) given[key_of(option::validation)] = request.validation->name();
  if (request.init != nullptr) given[key_of(option::init)] = request.init->path();
}

void RunOptions::inherit(const Settings& earlier) {
  if (!given.contains(key_of(option::no_history)))
    history = !earlier.contains(key_of(option::no_history));
  if (!given.contains(key_of(option::include_seen)))
    includes_seen = earlier.contains(key_of(option::include_seen));
  if (!is_validated() && !given.contains(key_of(option::folds)))
    holdout = OptionReader(earlier).get(option::holdout);
}

DiskCost RunOptions::disk_cost(const RatingSummary& data, const Components& components,
                               Count id_bytes, Count sweeps) const {
  return DiskCost({.data = data,
                   .components = components,
                   .id_bytes = id_bytes,
                   .sweeps = sweeps,
                   .history = history,
                   .keeps_best = is_validated() && !components.main().regimen.stages.is_chain(),
                   .checkpoints = limits.expect_checkpoints()});
}

MemoryUse RunOptions::memory_use(const RatingSummary& data, const Components& components,
                                 Count sweeps) const {
  const Count earlier_parts = components.main().regimen.stages.parts(sweeps) - 1;
  return {.data = data,
          .components = components,
          .holdout = holdout,
          .keeps_best = is_validated() && !components.main().regimen.stages.is_chain(),
          .kept_parts = limits.can_resume ? 0 : earlier_parts,
          .waiting_parts = limits.can_resume ? earlier_parts : 0,
          .forces_allgather = forces_allgather};
}

}  // namespace rankfold
