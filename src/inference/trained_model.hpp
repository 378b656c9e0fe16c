#pragma once

// Whatever takes a communicator here is collective.

#include <memory>
#include <optional>

#include "data/ratings.hpp"
#include "formats/hdf5/records.hpp"
#include "inference/part_store.hpp"
#include "models/model_options.hpp"

namespace rankfold {

/// A method with its parts and ids.
class TrainedModel {
 public:
  TrainedModel(const Communicator& comm, const Hdf5Reader& file);

  /// A model in memory. It keeps the matrix of `known` only if its record says so.
  TrainedModel(ModelRecord made, std::shared_ptr<const Ratings> known, std::vector<KeptPart> kept);

  [[nodiscard]] const Traits& traits() const { return method->traits(); }
  [[nodiscard]] bool takes_counts() const { return options.feedback() == Feedback::counts; }

  /// Whether it keeps its ratings.
  [[nodiscard]] bool has_history() const { return record.run.history; }

  /// Fills the rows of `ratings`, if it does.
  void load_history(const Communicator& comm);

  Path path;         ///< Empty in memory.
  std::string name;  ///< For messages.
  ModelRecord record;
  ModelOptions options;
  std::unique_ptr<Method> method;
  std::shared_ptr<const Ratings> ratings;  ///< The ids; the rows may wait for load_history().
  std::unique_ptr<PartStore> parts;

 private:
  /// The history in a file.
  struct Unread {
    Hdf5Reader file;
    std::shared_ptr<Ratings> ratings;
    bool is_pending = true;
  };
  std::optional<Unread> unread_;
};

/// A model that is at hand, or is opened when it is first needed: the inside of a Model.
class ModelSource {
 public:
  explicit ModelSource(std::shared_ptr<TrainedModel> model) : model_(std::move(model)) {}

  /// With a `fingerprint`, it refuses a file that has been replaced since.
  explicit ModelSource(const Path& path, std::optional<std::uint64_t> fingerprint = std::nullopt);

  TrainedModel& get(const Communicator& comm);

  /// Empty in memory.
  [[nodiscard]] const Path& path() const { return path_; }

 private:
  Path path_;
  Path absolute_;  ///< The host may change its working directory meanwhile.
  std::optional<std::uint64_t> fingerprint_;
  std::shared_ptr<TrainedModel> model_;
};

/// Writes a model, holding one part at a time. The caller has checked and locked the destination.
ModelSource save_model(const Communicator& comm, const Destination& destination,
                       const ModelRecord& record, const Method& method, const Ratings& ratings,
                       const std::function<KeptPart(std::size_t index)>& part);

}  // namespace rankfold
