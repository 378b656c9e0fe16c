#include "training/loop/trainer.hpp"

#include <cmath>

#include "core/error.hpp"
#include "core/spelling.hpp"
#include "core/units.hpp"
#include "models/implicit/interest.hpp"
#include "rankfold/options/training.hpp"

namespace rankfold {
namespace {

class TrainingLoop : Trainer {
 public:
  TrainingLoop(const Trainer& trainer, TrainingState& state)
      : Trainer(trainer), state_(state), progress_(state.progress) {}

  void run() {
    if (!progress_.curve.empty() && state_.planned_sweeps != rule.sweeps) {
      rule.adopt(progress_, state_.planned_sweeps, stages_);
      if (stages_.averaged(rule.sweeps, progress_.sweep) == 0) state_.mean = {};
      checkpoints.save(state_);  // Before a part that it no longer lists is written anew.
    }
    if (progress_.stage == stages_.count()) return;
    while (true) {
      if (progress_.sweep == 0) state_.current = start(progress_.stage);
      sweep();
      const Stopwatch io;
      const bool ends_stage = is_stage_over();
      if (ends_stage) end_stage();
      if (ends_stage || is_part_due()) {
        Part& part = state_.mean.tables.empty() ? state_.current : state_.mean;
        fit_bots(part, progress_.parts.size());
        if (progress_.stage == stages_.count()) break;
        checkpoints.keep_part(part, progress_);
      }
      if (ends_stage) state_.current = {};

      const auto verdict = timekeeper.after_sweep(progress_.curve.back().seconds() + io.seconds());
      if (verdict.checkpoint) {
        checkpoints.save(state_);
        timekeeper.note_checkpoint(io.seconds());
      }
      progress_.curve.back().io_seconds = comm.max(io.seconds());
      if (report) report(progress_);
      if (!verdict.stop_reason.empty()) stop(verdict.stop_reason);
    }
    if (report) report(progress_);
  }

  void run_interest() {
    const Method& interest = method.for_part(interest_part);
    if (progress_.interest_sweeps == 0) state_.interest = start(interest_part);
    while (true) {
      const Stopwatch clock;
      if (!std::isfinite(
              interest.whole_sweep(engine, state_.interest, {0, progress_.interest_sweeps})
                  .objective)) {
        fail("the interest part diverged; add {}", option::no_interest);
      }
      if (++progress_.interest_sweeps == interest_sweeps)
        return fit_bots(state_.interest, interest_part);
      const auto verdict = timekeeper.after_sweep(clock.seconds(), false);
      if (verdict.checkpoint) {
        const Stopwatch io;
        checkpoints.save(state_);
        timekeeper.note_checkpoint(io.seconds());
      }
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

  void fit_bots(Part& part, std::size_t index) const {
    if (bots != nullptr) method.for_part(index).fit_rows(*bots, Side::users, part, index);
  }

  /// The starting point of a stage, or of the interest.
  [[nodiscard]] Part start(std::size_t index) const {
    Part part;
    for (const TableSpec& table : method.tables_of(index))
      part.tables.push_back(
          table.is_by_feature
              ? engine.features(table.side).engine->make_factors(Side::items, table.shape)
              : engine.make_factors(table.side, table.shape));
    method.for_part(index).initialise(engine, part, index == interest_part ? 0 : index);
    if (warm_start) warm_start(part, index);
    return part;
  }

  void sweep() {
    const Stopwatch clock;
    const double exchange_before = engine.exchange_seconds();
    const Count bytes_before = comm.bytes_received();
    if (tracks_best_ && progress_.best_sweep == progress_.sweep && progress_.sweep > 0) {
      state_.best = state_.current;
    }

    const SweepLoss loss =
        method.whole_sweep(engine, state_.current, {progress_.stage, progress_.sweep++});
    if (!std::isfinite(loss.objective) || !std::isfinite(loss.error)) {
      fail("training diverged in sweep {}: {}", progress_.sweep, method.traits().advice);
    }
    if (const Count count = stages_.averaged(rule.sweeps, progress_.sweep); count > 0)
      method.add_to_mean(engine, state_.current, count, state_.mean);
    SweepRecord& record = progress_.curve.emplace_back(SweepRecord{.stage = progress_.stage,
                                                                   .sweep = progress_.sweep,
                                                                   .objective = loss.objective,
                                                                   .training_error = loss.error});
    if (validate && (rule.keeps_best || is_stage_over())) {
      record.validation_error = validate(state_.current, progress_.stage);
    }
    if (tracks_best_ &&
        (progress_.best_sweep == 0 ||
         record.validation_error < progress_.record_of(progress_.best_sweep).validation_error)) {
      progress_.best_sweep = progress_.sweep;
      state_.best = {};
    }

    record.bytes_exchanged = comm.sum(comm.bytes_received() - bytes_before);
    const double exchange = engine.exchange_seconds() - exchange_before;
    const double seconds = comm.max(clock.seconds());
    record.compute_seconds = comm.max(clock.seconds() - exchange);
    record.exchange_seconds = std::max(0.0, seconds - record.compute_seconds);
  }

  [[nodiscard]] bool is_stage_over() const {
    return rule.ends_stage(progress_.curve, progress_.best_sweep);
  }

  [[nodiscard]] bool is_part_due() const {
    return progress_.kept.size() + stages_.early_parts(rule.sweeps, progress_.sweep).size() >
           progress_.parts.size();
  }

  void end_stage() {
    progress_.kept.push_back(
        progress_.record_of(tracks_best_ ? progress_.best_sweep : progress_.sweep));
    if (!state_.best.tables.empty()) state_.current = std::exchange(state_.best, {});
    if (stages_.has_means()) state_.current = std::exchange(state_.mean, {});
    progress_.sweep = progress_.best_sweep = 0;
    ++progress_.stage;
  }

  TrainingState& state_;
  Progress& progress_;
  const Stages& stages_ = method.stages();
  const bool tracks_best_ = validate && rule.keeps_best && stages_.may_keep_best();
};

}  // namespace

void Trainer::run(TrainingState& state) const { TrainingLoop(*this, state).run(); }

void Trainer::run_interest(TrainingState& state) const {
  TrainingLoop(*this, state).run_interest();
}

}  // namespace rankfold
