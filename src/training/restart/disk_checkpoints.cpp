#include "training/restart/disk_checkpoints.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/hash.hpp"
#include "store/model_file.hpp"

namespace rankfold {
namespace {

/// The parts in a state that have the tables of its stage, and their groups in a checkpoint.
constexpr std::array<std::pair<const char*, Part TrainingState::*>, 3> stage_parts{
    {{"current", &TrainingState::current},
     {"best", &TrainingState::best},
     {"mean", &TrainingState::mean}}};

/// The last stage's part stays current while the interest is trained.
std::vector<TableSpec> current_tables(const Method& method, const Progress& progress) {
  return method.tables(std::min(progress.stage, method.stages().count() - 1));
}

}  // namespace

DiskCheckpoints::DiskCheckpoints(const Runtime& runtime, const CheckpointFolder& folder,
                                 Destination model, Run run)
    : comm_(runtime.comm),
      notify_(runtime.notify),
      folder_(folder),
      model_(std::move(model)),
      run_(std::move(run)) {}

std::string DiskCheckpoints::prefix_of(const std::string& trial) {
  if (trial.empty()) return {};
  return fmt::format("{}{:016x}-", CheckpointFolder::trial_prefix, hash_bytes(trial));
}

std::string DiskCheckpoints::part_name(std::size_t index) const {
  return fmt::format("{}{}{:04}", prefix_, CheckpointFolder::part_prefix, index);
}

std::vector<std::string> DiskCheckpoints::states() const {
  return folder_.list(prefix_ + CheckpointFolder::state_prefix);
}

bool DiskCheckpoints::has_parts(const Progress& progress) const {
  const std::vector<std::string> present = folder_.list(prefix_ + CheckpointFolder::part_prefix);
  for (std::size_t index = 0; index < progress.parts.size(); ++index) {
    if (!std::ranges::binary_search(present, part_name(index))) return false;
    const auto part = folder_.open(part_name(index));
    if (!part || part->fingerprint() != progress.parts[index]) return false;
  }
  return true;
}

TrainingState DiskCheckpoints::resume() {
  std::vector<std::string> names = states();
  std::ranges::reverse(names);
  for (const std::string& name : names) {
    const auto file = folder_.open(name);
    if (!file) continue;
    TrainingState state{.planned_sweeps = folder_.expect_run(*file, run_.record).sweeps};
    comm_.agree([&] { state.progress = read_record<Progress>(*file); });
    if (!has_parts(state.progress)) {
      folder_.set_aside(name, file->name().string() + " needs a part that is missing or damaged");
      continue;
    }

    const std::vector<TableSpec> tables = current_tables(run_.method, state.progress);
    for (const auto& [group, part] : stage_parts) {
      if (file->has(std::string(group) + "/shared"))
        state.*part = read_part(*file, comm_, group, tables, *run_.ratings);
    }
    if (file->has("interest/shared"))
      state.interest =
          read_part(*file, comm_, "interest", run_.method.tables_of(interest_part), *run_.ratings);
    notify_.note("Resuming after sweep {}, from {}", state.progress.curve.size(),
                 file->name().string());
    newest_ = name;
    return state;
  }
  if (!names.empty()) notify_.warn("no checkpoint is whole, so training starts from the beginning");
  return {};
}

void DiskCheckpoints::save(TrainingState& state) {
  Progress& progress = state.progress;
  std::size_t index = progress.parts.size() - waiting_.size();
  for (const Part& part : std::exchange(waiting_, {})) {
    progress.parts[index] = store_part(part, index);
    ++index;
  }

  const std::string name = fmt::format("{}{}{:08}", prefix_, CheckpointFolder::state_prefix,
                                       progress.curve.size() + progress.interest_sweeps);
  const auto file = folder_.create(name, run_.record);
  file->attribute("sweeps_done", Count{progress.curve.size()});
  write_record(*file, progress);
  const std::vector<TableSpec> tables = current_tables(run_.method, progress);
  for (const auto& [group, part] : stage_parts) {
    if (!(state.*part).tables.empty()) rankfold::write_part(*file, group, state.*part, tables);
  }
  if (progress.interest_sweeps > 0)
    rankfold::write_part(*file, "interest", state.interest, run_.method.tables_of(interest_part));
  file->publish();

  // A state is stale once two later ones are whole.
  for (const std::string& old : states()) {
    if (old < newest_ && newest_ < name) folder_.remove(old);
  }
  newest_ = name;
}

ModelSource DiskCheckpoints::finish(const ModelRecord& record, TrainingState state) {
  const std::size_t earlier = record.progress.parts.size();
  const std::size_t stored = earlier - waiting_.size();
  // The model must not tell which of its parts have been in files.
  ModelRecord plain = record;
  plain.progress.parts.assign(earlier, 0);
  const std::uint64_t fingerprint = write_model(
      comm_, model_, plain, run_.method.traits(), *run_.ratings,
      [&](Hdf5Writer& file, std::size_t index) {
        if (index < stored) return copy_part(file, index);
        if (index < earlier) return write_part(file, waiting_[index - stored], index);
        write_part(file, index == interest_part ? state.interest : state.current, index);
      });
  for (const std::string& name : states()) folder_.remove(name);
  for (std::size_t index = 0; index < earlier; ++index) folder_.remove(part_name(index));
  folder_.remove_run(run_.record);
  return ModelSource(model_.path, fingerprint);
}

void DiskCheckpoints::keep_part(const Part& part, Progress& progress) {
  if (run_.holds_parts) waiting_.push_back(part);
  progress.parts.push_back(run_.holds_parts ? 0 : store_part(part, progress.parts.size()));
}

std::uint64_t DiskCheckpoints::store_part(const Part& part, std::size_t index) const {
  const auto file = folder_.create(part_name(index), run_.record);
  write_part(*file, part, index);
  return file->publish();
}

void DiskCheckpoints::write_part(Hdf5Writer& model, const Part& part, std::size_t index) const {
  rankfold::write_part(model, part_group(index), part, run_.method.tables_of(index));
  write_fallbacks(model, part_group(index), mean_rows(comm_, part, run_.weights));
}

void DiskCheckpoints::copy_part(Hdf5Writer& model, std::size_t index) const {
  const Hdf5Reader source(comm_, folder_.file(part_name(index)));
  for (const std::string& array : source.arrays()) {
    if (array.starts_with(part_group(index))) model.copy(source, array);
  }
}

}  // namespace rankfold
