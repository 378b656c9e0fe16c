#include "inference/trained_model.hpp"

#include "store/model_file.hpp"

namespace rankfold {

TrainedModel::TrainedModel(const Hdf5Reader& stored)
    : file(stored),
      path(stored.name()),
      name(path),
      record(ModelRecord::read(stored)),
      options(record.settings),
      known(stored, cache),
      parts(parts_in_file(stored, specs, known, cache)) {
  record.run.history = has_history();
}

TrainedModel::TrainedModel(ModelRecord made, std::shared_ptr<const Ratings> ratings,
                           std::vector<KeptPart> kept)
    : name("the model"),
      record(std::move(made)),
      options(record.settings),
      known(std::move(ratings), record.run.history),
      parts(parts_in_memory(std::move(kept))) {}

std::optional<std::size_t> TrainedModel::part_of(std::string_view component) const {
  const auto found = std::ranges::find(specs, component, &PartSpec::group);
  return found == specs.end() ? std::nullopt : std::optional<std::size_t>(found - specs.begin());
}

ModelSource::ModelSource(const Path& path, std::optional<std::uint64_t> fingerprint)
    : path_(path), fingerprint_(fingerprint) {
  if (path.empty()) refuse("the name of the model's file is empty");
  absolute_ = std::filesystem::absolute(path);
}

const TrainedModel& ModelSource::get(const Communicator& comm) {
  if (path_.empty()) return *model_;
  opening_->ensure(comm, [&] {
    const Hdf5Reader file(comm, absolute_, path_, Verify::on_reading);
    if (fingerprint_ && file.fingerprint() != *fingerprint_)
      fail("{} has been replaced since this model was written to it", path_.string());
    model_ = std::make_shared<TrainedModel>(file);
  });
  return *model_;
}

ModelSource save_model(const Communicator& comm, const Destination& destination,
                       const ModelRecord& record, const Components& components,
                       const Ratings& ratings,
                       const std::function<KeptPart(std::size_t index)>& part) {
  const std::vector<PartSpec> specs = components.parts(record.parts);
  const auto write = [&](Hdf5Writer& file, std::size_t index) {
    const KeptPart kept = part(index);
    write_part(file, specs[index], *kept.part);
    write_fallbacks(file, specs[index].group, kept.fallbacks);
  };
  return ModelSource(destination.path,
                     write_model(comm, destination, record, components, ratings, write));
}

}  // namespace rankfold
