#include "inference/trained_model.hpp"

#include "formats/hdf5/model_file.hpp"
#include "formats/hdf5/ratings_file.hpp"

namespace rankfold {

TrainedModel::TrainedModel(const Communicator& comm, const Hdf5Reader& file)
    : path(file.name()),
      name(path),
      record(ModelRecord::read(file)),
      options(record.settings),
      method(options.build(record.trained_on)) {
  const auto ids = std::make_shared<Ratings>(read_ids(file, comm));
  ratings = ids;
  parts = parts_in_file(file, record.parts, *method, ids->ids);
  record.run.history = has_matrix(file);
  if (has_history()) unread_ = Unread{file, ids};
}

TrainedModel::TrainedModel(ModelRecord made, std::shared_ptr<const Ratings> known,
                           std::vector<KeptPart> kept)
    : name("the model"),
      record(std::move(made)),
      options(record.settings),
      method(options.build(record.trained_on)),
      ratings(std::move(known)),
      parts(parts_in_memory(std::move(kept))) {
  if (has_history()) return;
  ratings = std::make_shared<Ratings>(Ratings{.ids = ratings->ids,
                                              .by_user = empty_rows(ratings->by_user.rows),
                                              .summary = ratings->summary});
}

void TrainedModel::load_history(const Communicator& comm) {
  if (!unread_ || !comm.any(unread_->is_pending)) return;
  read_matrix(unread_->file, comm, *unread_->ratings);
  unread_->is_pending = false;
}

ModelSource::ModelSource(const Path& path, std::optional<std::uint64_t> fingerprint)
    : path_(path), fingerprint_(fingerprint) {
  if (path.empty()) refuse("the name of the model's file is empty");
  absolute_ = std::filesystem::absolute(path);
}

TrainedModel& ModelSource::get(const Communicator& comm) {
  // A failure may have left some ranks with the model, and others without.
  if (!comm.any(!model_)) return *model_;
  const Hdf5Reader file(comm, absolute_, path_);
  if (fingerprint_ && file.fingerprint() != *fingerprint_)
    fail("{} has been replaced since this model was written to it", path_.string());
  model_ = std::make_shared<TrainedModel>(comm, file);
  return *model_;
}

ModelSource save_model(const Communicator& comm, const Destination& destination,
                       const ModelRecord& record, const Method& method, const Ratings& ratings,
                       const std::function<KeptPart(std::size_t index)>& part) {
  const auto write = [&](Hdf5Writer& file, std::size_t index) {
    const KeptPart kept = part(index);
    write_part(file, part_group(index), *kept.part, method.tables_of(index));
    write_fallbacks(file, part_group(index), kept.fallbacks);
  };
  return ModelSource(destination.path,
                     write_model(comm, destination, record, method.traits(), ratings, write));
}

}  // namespace rankfold
