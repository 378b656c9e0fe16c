#pragma once

#include <memory>

#include "formats/hdf5/part_file.hpp"
#include "formats/hdf5/records.hpp"
#include "tasks/plan.hpp"

namespace rankfold {

/// Writes all of a model but its parts. Collective.
void write_model_head(Hdf5Writer& file, const Communicator& comm, const ModelRecord& record,
                      const Ratings& ratings, bool with_history);

/// A model file that is open. Its parts stay on disk until they are asked for.
struct StoredModel {
  Hdf5Reader file;
  ModelRecord record;
  Plan plan;
  std::unique_ptr<Model> model;
  Ratings ratings;  ///< The ids; the rows are empty until read_matrix() fills them.

  /// Collective.
  StoredModel(const Communicator& comm, const Path& path);

  [[nodiscard]] const Traits& traits() const { return model->traits(); }

  /// This rank's rows of the users and items, and with `whole` of the other tables. Collective.
  [[nodiscard]] Part part(const Communicator& comm, std::size_t index, bool whole = false) const;

  [[nodiscard]] Fallbacks fallbacks(std::size_t index) const {
    return read_fallbacks(file, part_group(index), model->tables(index));
  }
};

}  // namespace rankfold
