#include "training/loop/stopping_rule.hpp"

#include <cmath>

#include "core/error.hpp"
#include "core/spelling.hpp"
#include "core/units.hpp"
#include "rankfold/options/training.hpp"

namespace rankfold {
namespace {

[[noreturn]] void refuse_sweeps(const std::string& reason, Count sweeps, Count earlier) {
  refuse(
      "the checkpoint cannot go on to the model of {}: {}. Give {} to finish that run, or "
      "delete its checkpoints to start afresh",
      option::sweeps(sweeps), reason,
      earlier > 0 ? fmt::format("{}", option::sweeps(earlier))
                  : fmt::format("the earlier {}", option::sweeps));
}

}  // namespace

bool StoppingRule::ends_stage(std::span<const SweepRecord> curve, std::uint32_t best) const {
  const SweepRecord& last = curve.back();
  if (last.sweep >= sweeps) return true;
  if (last.sweep < opening + 2) return false;
  if (patience > 0 && best > 0 && last.sweep - best >= patience) return true;
  if (tolerance == 0) return false;
  const double before = curve[curve.size() - 2].objective;
  return std::abs(before - last.objective) <= tolerance * std::abs(before);
}

void StoppingRule::adopt(Progress& progress, std::uint32_t earlier_sweeps,
                         const Stages& stages) const {
  if (progress.stage < stages.count() && progress.sweep >= sweeps) {
    refuse("the checkpoint has {} already; {} must be more than that",
           plural(progress.sweep, "sweep"), option::sweeps);
  }
  std::span<const SweepRecord> curve = progress.curve;
  for (const SweepRecord& kept : progress.kept) {
    const auto length =
        static_cast<Count>(std::ranges::count(curve, kept.stage, &SweepRecord::stage));
    if (length > sweeps || !ends_stage(curve.first(length), kept.sweep)) {
      refuse_sweeps(fmt::format("{} {} ended after {}", stages.noun().value_or("stage"),
                                kept.stage + 1, plural(length, "sweep")),
                    sweeps, earlier_sweeps);
    }
    curve = curve.subspan(length);
  }

  if (progress.stage >= stages.count()) return;

  // Keeping a sample does not disturb the chain, so those that are no longer due are dropped.
  const std::vector<Count> due = stages.early_parts(sweeps, progress.sweep);
  const Count before = earlier_sweeps > 0 ? earlier_sweeps : sweeps;
  const std::vector<Count> taken = stages.early_parts(before, progress.sweep);
  if (!due.empty() && (progress.kept.size() + taken.size() != progress.parts.size() ||
                       std::ranges::mismatch(due, taken).in1 != due.end())) {
    refuse_sweeps("its samples were kept at other sweeps", sweeps, earlier_sweeps);
  }
  // A mean also depends on where its window began.
  const auto begins_elsewhere = [&](Count sweep) {
    const Count averaged = stages.averaged(sweeps, sweep);
    return averaged > 0 && averaged != stages.averaged(before, sweep);
  };
  if (begins_elsewhere(progress.sweep) || std::ranges::any_of(due, begins_elsewhere))
    refuse_sweeps("its windows began at other sweeps", sweeps, earlier_sweeps);
  progress.parts.resize(progress.kept.size() + due.size());
}

}  // namespace rankfold
