#include "training/restart/checkpoints.hpp"

#include <algorithm>

#include "core/attention.hpp"
#include "core/error.hpp"
#include "core/hash.hpp"
#include "store/model_file.hpp"

namespace rankfold {
namespace {

/// The parts in a state that have the tables of its stage, and their groups in a checkpoint.
constexpr std::array<std::pair<const char*, Part Snapshot::*>, 3> stage_parts{
    {{"current", &Snapshot::current}, {"best", &Snapshot::best}, {"mean", &Snapshot::mean}}};

}  // namespace

Checkpoints::Checkpoints(const Runtime& runtime, const CheckpointFolder* folder, Destination model,
                         Run run)
    : comm_(runtime.comm),
      notify_(runtime.notify),
      folder_(folder),
      model_(std::move(model)),
      run_(std::move(run)),
      specs_(
          run_.components.parts(run_.components.main().regimen.stages.parts(run_.record.sweeps))) {}

PartSpec Checkpoints::spec_in(const char* group, std::size_t stage) const {
  PartSpec spec = run_.components.stages().at(stage);
  spec.group = group;
  return spec;
}

std::string Checkpoints::prefix_of(const std::string& trial) {
  if (trial.empty()) return {};
  return fmt::format("{}{:016x}-", CheckpointFolder::trial_prefix, hash_bytes(trial));
}

std::string Checkpoints::part_name(std::size_t index) const {
  return fmt::format("{}{}{:04}", prefix_, CheckpointFolder::part_prefix, index);
}

std::vector<std::string> Checkpoints::states() const {
  return folder_->list(prefix_ + CheckpointFolder::state_prefix);
}

bool Checkpoints::has_parts(const Progress& progress) const {
  const std::vector<std::string> present = folder_->list(prefix_ + CheckpointFolder::part_prefix);
  for (std::size_t index = 0; index < progress.parts.size(); ++index) {
    if (!std::ranges::binary_search(present, part_name(index))) return false;
    const auto part = folder_->open(part_name(index));
    if (!part || part->fingerprint() != progress.parts[index]) return false;
  }
  return true;
}

Snapshot Checkpoints::resume() {
  if (folder_ == nullptr) return {};
  std::vector<std::string> names = states();
  std::ranges::reverse(names);
  for (const std::string& name : names) {
    const auto file = folder_->open(name);
    if (!file) continue;
    Snapshot state{.planned_sweeps = folder_->expect_run(*file, run_.record).sweeps};
    comm_.agree([&] { state.progress = read_record<Progress>(*file); });
    if (!has_parts(state.progress)) {
      folder_->set_aside(name, file->name().string() + " needs a part that is missing or damaged");
      continue;
    }

    const auto read = [&](const char* group, std::size_t stage) {
      if (!file->has(fmt::format("{}/users/vectors", group))) return Part();
      return read_part(*file, comm_, spec_in(group, stage), *run_.ratings);
    };
    Progress& progress = state.progress;
    if (file->has("interest/shared")) {
      // In format version 2, the last part of the main method stayed beside the interest.
      keep_part(read("current", progress.stage - 1), progress);
      state.current = read("interest", progress.stage);
      progress.sweep = progress.later_sweeps;
    } else {
      for (const auto& [group, part] : stage_parts) state.*part = read(group, progress.stage);
    }
    notify_.note("Resuming after sweep {}, from {}", state.progress.curve.size(),
                 file->name().string());
    newest_ = name;
    return state;
  }
  if (!names.empty()) notify_.warn("no checkpoint is whole, so training starts from the beginning");
  return {};
}

void Checkpoints::save(Snapshot& state) {
  if (folder_ == nullptr) return;
  Progress& progress = state.progress;
  std::size_t index = progress.parts.size() - waiting_.size();
  for (const Part& part : std::exchange(waiting_, {})) {
    progress.parts[index] = store_part(part, index);
    ++index;
  }

  const std::string name = fmt::format("{}{}{:08}", prefix_, CheckpointFolder::state_prefix,
                                       progress.curve.size() + progress.later_sweeps);
  const auto file = folder_->create(name, run_.record);
  file->attribute("sweeps_done", Count{progress.curve.size()});
  write_record(*file, progress);
  for (const auto& [group, part] : stage_parts) {
    if (!(state.*part).tables.empty())
      write_part(*file, spec_in(group, progress.stage), state.*part);
  }
  file->publish();

  // A state is stale once two later ones are whole.
  for (const std::string& old : states()) {
    if (old < newest_ && newest_ < name) folder_->remove(old);
  }
  newest_ = name;
}

ModelSource Checkpoints::finish(ModelRecord record, Part last) {
  const Attention none(nullptr);  // The last sweeps are in no checkpoint.
  const std::size_t earlier = record.progress.parts.size();
  const std::size_t stored = earlier - waiting_.size();
  waiting_.push_back(std::move(last));
  if (folder_ == nullptr || !run_.trial.empty()) {
    std::vector<KeptPart> parts;
    for (std::size_t index = 0; index <= earlier; ++index) {
      const PartSpec& spec = specs_[index];
      Part part = index >= stored ? std::move(waiting_[index - stored])
                                  : read_part(Hdf5Reader(comm_, folder_->file(part_name(index))),
                                              comm_, spec, *run_.ratings);
      Fallbacks fallbacks = fallbacks_of(comm_, spec.method, part, run_.weights);
      parts.push_back({std::make_shared<Part>(std::move(part)), std::move(fallbacks)});
    }
    return ModelSource(std::make_shared<TrainedModel>(record, run_.ratings, std::move(parts)));
  }
  // The model must not tell which of its parts have been in files.
  record.progress.parts.assign(earlier, 0);
  const std::uint64_t fingerprint =
      write_model(comm_, model_, record, run_.components, *run_.ratings,
                  [&](Hdf5Writer& file, std::size_t index) {
                    if (index < stored) return copy_finished(file, index);
                    write_finished(file, waiting_[index - stored], index);
                  });
  for (const std::string& name : states()) folder_->remove(name);
  for (std::size_t index = 0; index < earlier; ++index) folder_->remove(part_name(index));
  folder_->remove_run(run_.record);
  return ModelSource(model_.path, fingerprint);
}

void Checkpoints::keep_part(Part part, Progress& progress) {
  const bool waits = run_.holds_parts || folder_ == nullptr;
  progress.parts.push_back(waits ? 0 : store_part(part, progress.parts.size()));
  if (waits) waiting_.push_back(std::move(part));
}

std::uint64_t Checkpoints::store_part(const Part& part, std::size_t index) const {
  const auto file = folder_->create(part_name(index), run_.record);
  write_finished(*file, part, index);
  return file->publish();
}

void Checkpoints::write_finished(Hdf5Writer& model, const Part& part, std::size_t index) const {
  const PartSpec& spec = specs_[index];
  write_part(model, spec, part);
  write_fallbacks(model, spec.group, fallbacks_of(comm_, spec.method, part, run_.weights));
}

void Checkpoints::copy_finished(Hdf5Writer& model, std::size_t index) const {
  const Hdf5Reader source(comm_, folder_->file(part_name(index)));
  const PartSpec& spec = specs_[index];
  for (const TableSpec& table : spec.tables) {
    for (const TableArray& array : arrays_of(spec.group, table)) model.copy(source, array.path);
  }
  // The file may have an earlier format.
  write_numbers(model, spec, read_numbers(source, spec));
  write_fallbacks(model, spec.group, read_fallbacks(source, spec));
}

}  // namespace rankfold
