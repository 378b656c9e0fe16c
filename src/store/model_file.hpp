#pragma once

#include "data/ratings.hpp"
#include "models/components.hpp"
#include "store/records.hpp"

namespace rankfold {

/// Writes one part, with its fallbacks. Collective.
using PartWriter = std::function<void(Hdf5Writer& file, std::size_t index)>;

/// Writes and publishes a model, and returns the file's fingerprint. Collective.
std::uint64_t write_model(const Communicator& comm, const Destination& destination,
                          const ModelRecord& record, const Components& components,
                          const Ratings& ratings, const PartWriter& write_part);

/// The same, where `write_known` writes the ids and any ratings.
std::uint64_t write_model(const Communicator& comm, const Destination& destination,
                          const ModelRecord& record, const Components& components,
                          const std::function<void(Hdf5Writer&)>& write_known,
                          const PartWriter& write_part);

}  // namespace rankfold
