#include "training/summary.hpp"

#include "core/overflow.hpp"
#include "core/parallel.hpp"
#include "kernels/instruction_set.hpp"
#include "platform/resources.hpp"
#include "training/loop/sweep_reporter.hpp"

namespace rankfold {

void note_start(const Runtime& runtime, const Settings& settings, const Engine& engine, double peak,
                double seconds) {
  const Communicator& comm = runtime.comm;
  const Notifier& notify = runtime.notify;
  const Count fewest = comm.min(Count(thread_count()));
  const Count most = comm.max(Count(thread_count()));
  notify.field("Model", describe_settings(settings));
  notify.field("Ranks",
               fmt::format("{} with {}{} each, instruction set {}", plural(comm.size(), "rank"),
                           fewest < most ? fmt::format("{} to ", fewest) : "",
                           plural(most, "thread"), kernels::current_instruction_set()));
  const double users = engine.imbalance(Side::users);
  const double items = engine.imbalance(Side::items);
  notify.field(
      "Balance",
      fmt::format("the busiest rank has {:.2f} times the mean work on users, {:.2f} on items",
                  users, items));
  notify.field("Exchange", describe_exchange({engine.plan(Side::users), engine.plan(Side::items)},
                                             comm.size()));
  const auto on_disk = static_cast<double>(comm.max(spillable_bytes().on_disk));
  notify.field("Memory", fmt::format("about {} per rank, of {}{}", format_size(peak),
                                     format_size(static_cast<double>(runtime.memory)),
                                     on_disk > 0 ? fmt::format(", and {} in scratch files",
                                                               format_size(on_disk))
                                                 : ""));
  notify.field("Loaded in", format_duration(seconds));
}

void note_result(const Runtime& runtime, const Regimen& regimen, const Progress& progress,
                 const std::optional<Path>& output, double seconds) {
  for (const SweepRecord& kept : progress.kept) {
    std::string heading = "Result";
    if (const auto noun = regimen.stages.noun()) {
      heading = fmt::format("{} {}", *noun, kept.stage + 1);
      heading[0] = std::toupper(heading[0], std::locale::classic());
    }
    runtime.notify.field(heading,
                         fmt::format("sweep {}: {}", kept.sweep, describe_errors(regimen, kept)));
  }
  const auto peak = static_cast<double>(runtime.comm.max(peak_memory()));
  runtime.notify.field(
      output ? "Wrote" : "Trained",
      fmt::format("{} after {}; peak memory {} per rank", output.value_or("in memory").string(),
                  format_duration(seconds), format_size(peak)));
}

}  // namespace rankfold
