#pragma once

#include <memory>

#include "inference/known_ratings.hpp"
#include "platform/runtime.hpp"
#include "store/part_file.hpp"

namespace rankfold {

/// One table of one part. The first two of a part are those of the users and the items.
struct TableIndex {
  std::size_t part;
  std::size_t table;

  TableIndex(std::size_t of_part, std::size_t position) : part(of_part), table(position) {}
  TableIndex(std::size_t of_part, Side side)
      : TableIndex(of_part, static_cast<std::size_t>(side)) {}
};

/// The parts of a trained model, in memory or in a file. Whatever takes a communicator or a runtime
/// is collective.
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

  /// Any distinct ascending rows, whoever owns them. A table that is asked for often stays in
  /// memory, within the budget.
  [[nodiscard]] virtual FactorTable rows(const Runtime& runtime, TableIndex index,
                                         std::span<const RowNumber> wanted) const = 0;

  /// A table to fetch about demand() rows from, or none if rows() is cheaper for so few.
  /// `is_needed_again` asks for it to stay in memory, within the budget.
  [[nodiscard]] virtual std::shared_ptr<const Factors> table_for(
      const Runtime& runtime, TableIndex index, const std::function<Count()>& demand,
      bool is_needed_again) const = 0;

  [[nodiscard]] virtual const Numbers& numbers(std::size_t index) const = 0;
  [[nodiscard]] virtual const Fallbacks& fallbacks(std::size_t index) const = 0;

  /// Tells this model from any other.
  [[nodiscard]] virtual std::uint64_t fingerprint(const Communicator& comm) const = 0;
};

/// A part in memory.
struct KeptPart {
  std::shared_ptr<const Part> part;
  Fallbacks fallbacks;
};

std::unique_ptr<PartStore> parts_in_memory(std::vector<KeptPart> parts);

/// Parts stay on disk until they are asked for. The last three have to outlive the store.
std::unique_ptr<PartStore> parts_in_file(Hdf5Reader file, std::span<const PartSpec> specs,
                                         const KnownRatings& known, Cache& cache);

}  // namespace rankfold
