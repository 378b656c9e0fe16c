#include "training/loop/loop.hpp"

#include <cmath>

#include "core/attention.hpp"
#include "core/error.hpp"
#include "core/recycling.hpp"
#include "core/units.hpp"

namespace rankfold {
namespace {

class Loop : LoopSetup {
 public:
  Loop(const LoopSetup& setup, Snapshot& state)
      : LoopSetup(setup), state_(state), progress_(state.progress) {}

  void run() {
    if (!progress_.curve.empty() && state_.planned_sweeps != rule.sweeps) {
      rule.adopt(progress_, state_.planned_sweeps, main_);
      if (main_.averaged(rule.sweeps, progress_.sweep) == 0) state_.mean = {};
      checkpoints.save(state_);  // Before a part that it no longer lists is written anew.
    }
    while (progress_.stage < stages.size()) {
      const PartSpec& spec = stages[progress_.stage];
      const bool is_main = progress_.stage < main_.count();
      const auto only_counts = [](const PartSpec& one) {
        return one.method.footprint.half_sweeps.empty();
      };
      if (!is_main && std::ranges::all_of(std::span(stages).subspan(progress_.stage), only_counts))
        engine_.end_half_sweeps();
      if (progress_.sweep == 0) start(spec);
      if (!recycling_ && !only_counts(spec)) recycling_.emplace();
      const Stopwatch clock;
      sweep(spec, is_main);

      const Stopwatch io;
      const bool ends_stage = is_main ? is_stage_over() : progress_.sweep >= spec.component.sweeps;
      if (ends_stage) end_stage(is_main);
      // What comes next may take no time at all, so the end of a component is no place to stop.
      const bool ends_component = ends_stage && progress_.stage >= main_.count();
      const std::string learned =
          ends_component && is_main ? spec.method.describe(state_.current.numbers) : "";
      if (ends_stage || (is_main && is_part_due())) keep_part(spec, ends_stage);

      const auto verdict =
          ends_component ? Timekeeper::Verdict() : timekeeper.after_sweep(clock.seconds(), is_main);
      if (verdict.checkpoint) {
        checkpoints.save(state_);
        timekeeper.note_checkpoint(io.seconds());
      }
      if (is_main) progress_.curve.back().io_seconds = comm.max(io.seconds());
      if (is_main && reporter != nullptr) reporter->tell(progress_, learned);
      if (!verdict.stop_reason.empty()) stop(verdict.stop_reason);
    }
  }

 private:
  [[noreturn]] void stop(const std::string& reason) const {
    const Count sweep = progress_.curve.size();
    throw Error(ExitCode::stopped, timekeeper.can_resume()
                                       ? fmt::format("stopped after sweep {} with a checkpoint "
                                                     "({}); run the same command again to go on",
                                                     sweep, reason)
                                       : fmt::format("stopped after sweep {} ({})", sweep, reason));
  }

  void start(const PartSpec& spec) {
    if (reporter != nullptr) reporter->announce(spec.component);
    Part& part = state_.current = {.numbers = spec.method.layout.numbers};
    for (const TableSpec& table : spec.tables) {
      part.tables.push_back(
          table.is_by_feature
              ? engine_.features(table.side).engine->make_factors(Side::items, table.shape)
              : engine_.make_factors(table.side, table.shape));
    }
    spec.method.initialise(engine_, part, spec.number);
    if (warm_start != nullptr) warm_start->apply(spec, part);
  }

  void sweep(const PartSpec& spec, bool is_main) {
    const Method& method = spec.method;
    const Stopwatch clock;
    const double exchange_before = engine_.exchange_seconds();
    const Count bytes_before = comm.bytes_received();
    if (progress_.best_sweep == progress_.sweep && progress_.sweep > 0)
      state_.best = state_.current;

    const SweepLoss loss = method.whole_sweep(
        engine_, state_.current, {narrow<std::uint32_t>(spec.number), progress_.sweep++});
    if (!std::isfinite(loss.objective) || !std::isfinite(loss.error))
      fail("training diverged in sweep {}: {}", progress_.sweep, method.regimen.advice);
    // Only the main method has a curve, means and validation.
    if (!is_main) {
      ++progress_.later_sweeps;
      return;
    }
    if (const Count count = main_.averaged(rule.sweeps, progress_.sweep); count > 0)
      method.add_to_mean(engine_, state_.current, count, state_.mean);
    SweepRecord& record = progress_.curve.emplace_back(SweepRecord{.stage = progress_.stage,
                                                                   .sweep = progress_.sweep,
                                                                   .objective = loss.objective,
                                                                   .training_error = loss.error});
    if (validation_ != nullptr && (rule.keeps_best || is_stage_over())) {
      record.validation_error =
          validation_->error(engine_, method, state_.current, progress_.stage);
    }
    if (tracks_best_ &&
        (progress_.best_sweep == 0 ||
         record.validation_error < progress_.record_of(progress_.best_sweep).validation_error)) {
      progress_.best_sweep = progress_.sweep;
      state_.best = {};
    }

    record.bytes_exchanged = comm.sum(comm.bytes_received() - bytes_before);
    const double exchange = engine_.exchange_seconds() - exchange_before;
    const double seconds = comm.max(clock.seconds());
    record.compute_seconds = comm.max(clock.seconds() - exchange);
    record.exchange_seconds = std::max(0.0, seconds - record.compute_seconds);
  }

  [[nodiscard]] bool is_stage_over() const {
    return rule.ends_stage(progress_.curve, progress_.best_sweep);
  }

  [[nodiscard]] bool is_part_due() const {
    return progress_.kept.size() + main_.early_parts(rule.sweeps, progress_.sweep).size() >
           progress_.parts.size();
  }

  void end_stage(bool is_main) {
    recycling_.reset();
    if (is_main)
      progress_.kept.push_back(
          progress_.record_of(tracks_best_ ? progress_.best_sweep : progress_.sweep));
    for (Part* better : {&state_.best, &state_.mean}) {
      if (!better->tables.empty()) state_.current = std::exchange(*better, {});
    }
    progress_.sweep = progress_.best_sweep = 0;
    ++progress_.stage;
  }

  /// The last of all stays current.
  void keep_part(const PartSpec& spec, bool ends_stage) {
    Part& part = state_.mean.tables.empty() ? state_.current : state_.mean;
    if (Engine* bots = ratings.bots())
      spec.method.fit_rows(*bots, Side::users, part,
                           spec.component.name.empty() ? progress_.parts.size() : 0);
    if (progress_.stage < stages.size())
      checkpoints.keep_part(ends_stage ? std::exchange(part, {}) : part, progress_);
  }

  Snapshot& state_;
  Progress& progress_;
  std::optional<Recycling> recycling_;  ///< Of the working tables of a stage's sweeps.
  Engine& engine_ = ratings.engine();
  const Validation* validation_ = ratings.validation();
  const Stages& main_ = stages.front().method.regimen.stages;
  const bool tracks_best_ = validation_ != nullptr && rule.keeps_best && !main_.is_chain();
};

}  // namespace

void run_loop(const LoopSetup& setup, Snapshot& state) {
  const Attention none(nullptr);  // Only the timekeeper stops it.
  Loop(setup, state).run();
}

}  // namespace rankfold
