#pragma once

// Whatever takes a communicator here is collective.

#include <memory>
#include <optional>

#include "data/ratings.hpp"
#include "inference/part_store.hpp"
#include "models/model_options.hpp"
#include "store/records.hpp"

namespace rankfold {

/// A method with its parts and ids. On one rank, threads may share it.
class TrainedModel {
 public:
  explicit TrainedModel(const Hdf5Reader& stored);

  /// A model in memory. It keeps the matrix of `ratings` only if its record says so.
  TrainedModel(ModelRecord made, std::shared_ptr<const Ratings> ratings,
               std::vector<KeptPart> kept);

  /// The index of the part of a further component, if the model has it.
  [[nodiscard]] std::optional<std::size_t> part_of(std::string_view component) const;

  [[nodiscard]] bool takes_counts() const { return options.feedback() == Feedback::counts; }

  /// Whether it keeps its ratings.
  [[nodiscard]] bool has_history() const { return known.has_matrix(); }

  std::optional<Hdf5Reader> file;  ///< None in memory,
  Path path;                       ///< where this is empty.
  std::string name;                ///< For messages.
  ModelRecord record;
  ModelOptions options;
  Components components = options.build(record.trained_on).only(record.components);
  const Method& method = components.main();
  std::vector<PartSpec> specs = components.parts(record.parts);  ///< Of each part, by its index.
  mutable Cache cache;
  KnownRatings known;
  std::unique_ptr<PartStore> parts;
};

/// A model that is at hand, or is opened when it is first needed: the inside of a Model.
class ModelSource {
 public:
  explicit ModelSource(std::shared_ptr<const TrainedModel> model) : model_(std::move(model)) {}

  /// With a `fingerprint`, it refuses a file that has been replaced since.
  explicit ModelSource(const Path& path, std::optional<std::uint64_t> fingerprint = std::nullopt);

  const TrainedModel& get(const Communicator& comm);

  /// Empty in memory.
  [[nodiscard]] const Path& path() const { return path_; }

 private:
  Path path_;
  Path absolute_;  ///< The host may change its working directory meanwhile.
  std::optional<std::uint64_t> fingerprint_;
  std::unique_ptr<Once> opening_ = std::make_unique<Once>();
  std::shared_ptr<const TrainedModel> model_;
};

/// Writes a model, holding one part at a time. The caller has checked and locked the destination.
ModelSource save_model(const Communicator& comm, const Destination& destination,
                       const ModelRecord& record, const Components& components,
                       const Ratings& ratings,
                       const std::function<KeptPart(std::size_t index)>& part);

}  // namespace rankfold
