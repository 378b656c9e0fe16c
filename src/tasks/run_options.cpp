#include "tasks/run_options.hpp"

#include "core/error.hpp"
#include "core/units.hpp"

namespace rankfold {
namespace {

Limits take_limits(Settings& settings) {
  Limits limits;
  limits.sweeps = take_count(settings, "stop-after");
  if (const auto text = take(settings, "time-limit")) {
    limits.seconds = parse_duration(*text);
    if (!limits.seconds)
      refuse("--time-limit must be a duration such as 90s, 45m or 12:00:00, not \"{}\"", *text);
  }
  if (const auto text = take(settings, "checkpoint-every")) {
    const auto seconds = parse_duration(*text);
    const auto sweeps = seconds ? std::nullopt : parse_count(*text);
    if (!seconds && !sweeps) {
      refuse("--checkpoint-every must be a number of sweeps or a duration such as 10m, not \"{}\"",
             *text);
    }
    limits.checkpoint_seconds = seconds.value_or(0);
    limits.checkpoint_sweeps = sweeps.value_or(0);
  }
  return limits;
}

}  // namespace

RunOptions::RunOptions(Settings& settings, const Path& model)
    : validation(take(settings, "validation").value_or("")),
      init(take(settings, "init").value_or("")),
      log(take(settings, "log").value_or("")),
      checkpoint_folder(take(settings, "checkpoint-dir").value_or(model.string() + ".checkpoints")),
      history(!take_flag(settings, "no-history")),
      forces_allgather(
          SettingsReader(Settings{{"exchange", take(settings, "exchange").value_or("auto")}})
              .choice("exchange", {"auto", "allgather"}) == 1),
      limits(take_limits(settings)) {
  if (const auto text = take(settings, "holdout")) {
    holdout = parse_number(*text).value_or(0);
    if (holdout <= 0 || holdout >= 1)
      refuse("--holdout must be a share between 0 and 1, such as 0.1, not \"{}\"", *text);
    if (!validation.empty()) refuse("give --validation or --holdout, not both");
  }
}

void RunOptions::inherit(const Settings& earlier, const Settings& given) {
  if (!given.contains("no-history")) history = !earlier.contains("no-history");
  if (!is_validated() && !given.contains("folds"))
    holdout = SettingsReader(earlier).number("holdout", 0, 0, 1);
}

DiskCost RunOptions::disk_cost(const RatingSummary& data, const Model& model, Count id_bytes,
                               Count sweeps) const {
  return DiskCost({.data = data,
                   .model = model,
                   .id_bytes = id_bytes,
                   .sweeps = sweeps,
                   .history = history,
                   .keeps_best = is_validated() && model.traits().samples == 0,
                   .checkpoints = limits.expect_checkpoints()});
}

Workload RunOptions::workload(const RatingSummary& data, const Model& model,
                              bool reads_text) const {
  return {data,
          model,
          reads_text,
          holdout,
          is_validated() && model.traits().samples == 0,
          forces_allgather};
}

}  // namespace rankfold
