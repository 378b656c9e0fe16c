#include "training/checkpoints.hpp"

#include <algorithm>

#include "core/error.hpp"

namespace rankfold {

Checkpoints::Checkpoints(const Communicator& comm, const CheckpointFolder& folder, Run run)
    : comm_(comm), folder_(folder), run_(std::move(run)) {}

std::string Checkpoints::part_name(std::size_t index) const {
  return fmt::format("{}{}{:04}", run_.prefix, CheckpointFolder::part_prefix, index);
}

std::vector<std::string> Checkpoints::states() const {
  return folder_.list(run_.prefix + CheckpointFolder::state_prefix);
}

bool Checkpoints::has_parts(const Progress& progress) const {
  const std::vector<std::string> present =
      folder_.list(run_.prefix + CheckpointFolder::part_prefix);
  for (std::size_t index = 0; index < progress.parts.size(); ++index) {
    if (!std::ranges::binary_search(present, part_name(index))) return false;
    const auto part = folder_.open(part_name(index));
    if (!part || part->fingerprint() != progress.parts[index]) return false;
  }
  return true;
}

TrainingState Checkpoints::resume(const Console& console) {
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

    const std::vector<TableSpec> tables = run_.model.tables(state.progress.stage);
    if (file->has("current/shared"))
      state.current = read_part(*file, comm_, "current", tables, run_.ids);
    if (file->has("best/shared")) state.best = read_part(*file, comm_, "best", tables, run_.ids);
    console.note("Resuming after sweep {}, from {}", state.progress.curve.size(),
                 file->name().string());
    newest_ = name;
    return state;
  }
  if (!names.empty()) console.warn("no checkpoint is whole, so training starts from the beginning");
  return {};
}

void Checkpoints::save(const TrainingState& state) {
  const Progress& progress = state.progress;
  const std::string name =
      fmt::format("{}{}{:08}", run_.prefix, CheckpointFolder::state_prefix, progress.curve.size());
  const auto file = folder_.create(name, run_.record);
  file->attribute("sweeps_done", Count{progress.curve.size()});
  write_record(*file, progress);
  const std::vector<TableSpec> tables = run_.model.tables(progress.stage);
  if (!state.current.tables.empty()) rankfold::write_part(*file, "current", state.current, tables);
  if (!state.best.tables.empty()) rankfold::write_part(*file, "best", state.best, tables);
  file->publish();

  // A state is stale once two later ones are whole.
  for (const std::string& old : states()) {
    if (old < newest_ && newest_ < name) folder_.remove(old);
  }
  newest_ = name;
}

void Checkpoints::remove(const Progress& progress) const {
  for (const std::string& name : states()) folder_.remove(name);
  for (std::size_t index = 0; index < progress.parts.size(); ++index)
    folder_.remove(part_name(index));
}

void Checkpoints::keep_part(const Part& part, Progress& progress) const {
  const std::size_t index = progress.parts.size();
  const auto file = folder_.create(part_name(index), run_.record);
  write_part(*file, part, index);
  progress.parts.push_back(file->publish());
}

void Checkpoints::write_part(Hdf5Writer& model, const Part& part, std::size_t index) const {
  rankfold::write_part(model, part_group(index), part, run_.model.tables(index));
  write_fallbacks(model, part_group(index), mean_rows(comm_, part, run_.ids));
}

void Checkpoints::copy_part(Hdf5Writer& model, std::size_t index) const {
  const Hdf5Reader source(comm_, folder_.file(part_name(index)));
  for (const std::string& array : source.arrays()) {
    if (array.starts_with(part_group(index))) model.copy(source, array);
  }
}

}  // namespace rankfold
