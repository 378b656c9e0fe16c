#include "training/checkpoints.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/record.hpp"

namespace rankfold {

Checkpoints::Checkpoints(const Communicator& comm, const CheckpointFolder& folder, Run run)
    : comm_(comm), folder_(folder), run_(std::move(run)) {}

std::string Checkpoints::part_name(std::size_t index) const {
  return fmt::format("{}part-{:04}", run_.prefix, index);
}

bool Checkpoints::has_parts(const Progress& progress, const Console& console) const {
  for (std::size_t index = 0; index < progress.parts.size(); ++index) {
    const auto part = folder_.open(part_name(index), console);
    if (!part || part->fingerprint() != progress.parts[index]) return false;
  }
  return true;
}

TrainingState Checkpoints::resume(const Console& console) {
  std::vector<std::string> names = folder_.list(run_.prefix + "sweep-");
  std::ranges::reverse(names);
  for (const std::string& name : names) {
    const auto file = folder_.open(name, console);
    if (!file) continue;
    folder_.expect_run(*file, run_.identity);
    TrainingState state{from_record<Progress>(file->record("records/progress"))};
    if (!has_parts(state.progress, console)) continue;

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
  const std::string name = fmt::format("{}sweep-{:08}", run_.prefix, progress.curve.size());
  const auto file = folder_.create(name, run_.identity);
  file->attribute("sweeps_done", Count{progress.curve.size()});
  file->record("records/progress", to_record(progress));
  const std::vector<TableSpec> tables = run_.model.tables(progress.stage);
  if (!state.current.tables.empty()) rankfold::write_part(*file, "current", state.current, tables);
  if (!state.best.tables.empty()) rankfold::write_part(*file, "best", state.best, tables);
  file->publish();

  for (const std::string& old : folder_.list(run_.prefix + "sweep-")) {
    if (old != name && old != newest_) folder_.remove(old);
  }
  newest_ = name;
}

void Checkpoints::keep_part(const Part& part, Progress& progress) const {
  const std::size_t index = progress.parts.size();
  const auto file = folder_.create(part_name(index), run_.identity);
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
