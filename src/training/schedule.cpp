#include "training/schedule.hpp"

#include <cmath>

#include "core/error.hpp"
#include "core/units.hpp"

namespace rankfold {
namespace {

[[noreturn]] void refuse_sweeps(const std::string& reason, Count sweeps, Count earlier) {
  refuse(
      "the checkpoint cannot go on to the model of --sweeps {}: {}. Give {} to finish that run, or "
      "delete its checkpoints to start afresh",
      sweeps, reason, earlier > 0 ? fmt::format("--sweeps {}", earlier) : "the earlier --sweeps");
}

}  // namespace

bool Schedule::ends_stage(std::span<const SweepRecord> curve, std::uint32_t best) const {
  const SweepRecord& last = curve.back();
  if (last.sweep >= sweeps) return true;
  if (patience > 0 && best > 0 && last.sweep - best >= patience) return true;
  if (tolerance == 0 || last.sweep < 2) return false;
  const double before = curve[curve.size() - 2].objective;
  return std::abs(before - last.objective) <= tolerance * std::abs(before);
}

std::vector<Count> Schedule::sample_sweeps(Count samples, Count done) const {
  const Count burn_in = sweeps / 5;
  std::vector<Count> due;
  for (Count sample = 1, sweep = 0; sample < samples; ++sample) {
    sweep = std::max(sweep + 1, burn_in + divide_up(sample * (sweeps - burn_in), samples));
    if (sweep > done || sweep >= sweeps) break;
    due.push_back(sweep);
  }
  return due;
}

void Schedule::adopt(Progress& progress, std::uint32_t earlier_sweeps, Count samples) const {
  if (progress.sweep >= sweeps) {
    refuse("the checkpoint has {} already; --sweeps must be more than that",
           plural(progress.sweep, "sweep"));
  }
  std::span<const SweepRecord> curve = progress.curve;
  for (const SweepRecord& kept : progress.kept) {
    const auto length =
        static_cast<Count>(std::ranges::count(curve, kept.stage, &SweepRecord::stage));
    if (length > sweeps || !ends_stage(curve.first(length), kept.sweep)) {
      refuse_sweeps(fmt::format("layer {} ended after {}", kept.stage + 1, plural(length, "sweep")),
                    sweeps, earlier_sweeps);
    }
    curve = curve.subspan(length);
  }
  if (samples == 0) return;

  // Keeping a sample does not disturb the chain, so those that are no longer due are dropped.
  const std::vector<Count> due = sample_sweeps(samples, progress.sweep);
  const std::vector<Count> taken =
      Schedule{earlier_sweeps > 0 ? earlier_sweeps : sweeps}.sample_sweeps(samples, progress.sweep);
  if (!due.empty() && (taken.size() != progress.parts.size() ||
                       std::ranges::mismatch(due, taken).in1 != due.end())) {
    refuse_sweeps("its samples were kept at other sweeps", sweeps, earlier_sweeps);
  }
  progress.parts.resize(due.size());
}

}  // namespace rankfold
