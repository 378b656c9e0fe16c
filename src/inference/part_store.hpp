#pragma once

#include <memory>

#include "formats/hdf5/part_file.hpp"
#include "models/method.hpp"

namespace rankfold {

/// The parts of a trained model, in memory or in a file. Whatever takes a communicator is
/// collective.
class PartStore {
 public:
  virtual ~PartStore() = default;

  /// This rank's rows of every table of a part.
  [[nodiscard]] virtual std::shared_ptr<const Part> all_tables(const Communicator& comm,
                                                               std::size_t index) const = 0;

  /// The same, where only the tables of the users and the items are needed.
  [[nodiscard]] virtual std::shared_ptr<const Part> main_tables(const Communicator& comm,
                                                                std::size_t index) const {
    return all_tables(comm, index);
  }

  /// Any ascending rows of the users or the items, whoever owns them.
  [[nodiscard]] virtual FactorTable rows(const Communicator& comm, std::size_t index, Side side,
                                         std::span<const RowNumber> wanted) const = 0;

  [[nodiscard]] virtual std::vector<double> shared(std::size_t index) const = 0;
  [[nodiscard]] virtual Fallbacks fallbacks(std::size_t index) const = 0;

  /// Tells this model from any other.
  [[nodiscard]] virtual std::uint64_t fingerprint(const Communicator& comm) const = 0;
};

/// A part in memory.
struct KeptPart {
  std::shared_ptr<const Part> part;
  Fallbacks fallbacks;
};

std::unique_ptr<PartStore> parts_in_memory(std::vector<KeptPart> parts);

/// Parts stay on disk until they are asked for. `method` and `ids` have to outlive the store.
std::unique_ptr<PartStore> parts_in_file(Hdf5Reader file, Count parts, const Method& method,
                                         const PerSide<Dictionary>& ids);

}  // namespace rankfold
