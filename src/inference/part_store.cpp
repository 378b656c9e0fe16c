#include "inference/part_store.hpp"

#include "core/hash.hpp"
#include "exchange/row_fetch.hpp"

namespace rankfold {
namespace {

class MemoryParts final : public PartStore {
 public:
  explicit MemoryParts(std::vector<KeptPart> parts) : parts_(std::move(parts)) {}

  [[nodiscard]] std::shared_ptr<const Part> all_tables(const Communicator& /*comm*/,
                                                       std::size_t index) const override {
    return parts_[index].part;
  }

  [[nodiscard]] FactorTable rows(const Runtime& runtime, TableIndex index,
                                 std::span<const RowNumber> wanted) const override {
    return fetch_rows(runtime.comm, parts_[index.part].part->tables[index.table], wanted);
  }

  [[nodiscard]] std::shared_ptr<const Factors> table_for(const Runtime& /*runtime*/,
                                                         TableIndex index,
                                                         const std::function<Count()>& /*demand*/,
                                                         bool /*is_needed_again*/) const override {
    const std::shared_ptr<const Part>& part = parts_[index.part].part;
    return {part, &part->tables[index.table]};
  }

  [[nodiscard]] const Numbers& numbers(std::size_t index) const override {
    return parts_[index].part->numbers;
  }

  [[nodiscard]] const Fallbacks& fallbacks(std::size_t index) const override {
    return parts_[index].fallbacks;
  }

  [[nodiscard]] std::uint64_t fingerprint(const Communicator& comm) const override {
    std::uint64_t sum = 0;
    for (const KeptPart& kept : parts_) {
      for (const Factors& table : kept.part->tables) {
        // Multiplying makes the order of the tables count, and still adds up over the ranks.
        sum = 3 * sum + checksum_rows(table.vector(0), table.own(), table.stride() * sizeof(float));
        sum = 3 * sum +
              checksum_rows(table.extras(0), table.own(), table.shape().extras * sizeof(float));
      }
    }
    return comm.sum(sum);
  }

 private:
  std::vector<KeptPart> parts_;
};

/// Reading a row by itself takes as long as reading so many in a run.
constexpr Count rows_per_read = 64;

Count cost_of_reading(std::span<const RowNumber> rows) {
  Count cost = rows.empty() ? 0 : rows_per_read;
  for (std::size_t i = 1; i < rows.size(); ++i)
    cost += std::min<Count>(rows[i] - rows[i - 1], rows_per_read);
  return cost;
}

class FileParts final : public PartStore {
 public:
  FileParts(Hdf5Reader file, std::span<const PartSpec> specs, const KnownRatings& known,
            Cache& cache)
      : file_(std::move(file)), specs_(specs), known_(known), cache_(cache), parts_(specs.size()) {}

  [[nodiscard]] std::shared_ptr<const Part> all_tables(const Communicator& comm,
                                                       std::size_t index) const override {
    return read(comm, index, specs_[index].tables);
  }

  [[nodiscard]] std::shared_ptr<const Part> main_tables(const Communicator& comm,
                                                        std::size_t index) const override {
    return read(comm, index, std::span(specs_[index].tables).first(both_sides.size()));
  }

  [[nodiscard]] FactorTable rows(const Runtime& runtime, TableIndex index,
                                 std::span<const RowNumber> wanted) const override {
    if (const auto kept = kept_table(runtime, index, cost_of_reading(wanted)))
      return fetch_rows(runtime.comm, *kept, wanted);
    return read_rows(file_, specs_[index.part].group, spec_of(index), wanted);
  }

  [[nodiscard]] std::shared_ptr<const Factors> table_for(const Runtime& runtime, TableIndex index,
                                                         const std::function<Count()>& demand,
                                                         bool is_needed_again) const override {
    if (auto kept = kept_table(runtime, index, 0)) return kept;
    const Count size = size_of(index);
    const bool is_dense = runtime.comm.sum(demand()) * rows_per_read > size;
    const Count share = divide_up(size, runtime.comm.size());
    auto kept = kept_table(runtime, index, !is_dense ? 0 : is_needed_again ? 2 * share : share);
    return kept || !is_dense ? kept : read_share(runtime.comm, index);
  }

  [[nodiscard]] const Numbers& numbers(std::size_t index) const override {
    return with_numbers(index).numbers;
  }

  [[nodiscard]] const Fallbacks& fallbacks(std::size_t index) const override {
    return with_numbers(index).fallbacks;
  }

  [[nodiscard]] std::uint64_t fingerprint(const Communicator& /*comm*/) const override {
    return file_.fingerprint();
  }

 private:
  struct StoredPart {
    Once reading;  ///< Of what follows.
    Numbers numbers;
    Fallbacks fallbacks;
  };

  [[nodiscard]] const TableSpec& spec_of(TableIndex index) const {
    return specs_[index.part].tables[index.table];
  }

  [[nodiscard]] Count size_of(TableIndex index) const {
    return spec_of(index).rows(known_.summary());
  }

  [[nodiscard]] const StoredPart& with_numbers(std::size_t index) const {
    StoredPart& part = parts_.at(index);
    part.reading.ensure(Communicator::alone(), [&] {
      part.numbers = read_numbers(file_, specs_[index]);
      part.fallbacks = read_fallbacks(file_, specs_[index]);
    });
    return part;
  }

  /// The table, if it is in memory, or if reads of this further `cost` show that it should be. One
  /// pass over it does not.
  [[nodiscard]] std::shared_ptr<const Factors> kept_table(const Runtime& runtime, TableIndex index,
                                                          Count cost) const {
    const Communicator& comm = runtime.comm;
    const Count size = size_of(index);
    const Cache::Terms terms{.budget = runtime.budget(),
                             .bytes = divide_up(size, comm.size()) * spec_of(index).shape.bytes(),
                             .cost = cost,
                             .price = size + size / 4};
    return cache_.get<Factors>(comm, std::to_string(index.part) + '/' + std::to_string(index.table),
                               terms, [&] { return read_share(comm, index); });
  }

  /// An even share, which needs no ids.
  [[nodiscard]] std::shared_ptr<const Factors> read_share(const Communicator& comm,
                                                          TableIndex index) const {
    const TableSpec& spec = spec_of(index);
    const Partition shares = comm.partition_of(comm.share_of(size_of(index)).size());
    return std::make_shared<Factors>(
        read_table(file_, specs_[index.part].group, spec, shares, comm.rank()));
  }

  [[nodiscard]] std::shared_ptr<const Part> read(const Communicator& comm, std::size_t index,
                                                 std::span<const TableSpec> tables) const {
    const auto part = std::make_shared<Part>(Part{.numbers = numbers(index)});
    for (const TableSpec& table : tables) {
      const Dictionary& ids = table.is_by_feature ? known_.feature_names(comm, table.side)
                                                  : known_.ids(comm, table.side);
      part->tables.push_back(
          read_table(file_, specs_[index].group, table, ids.rows(), comm.rank()));
    }
    return part;
  }

  Hdf5Reader file_;
  std::span<const PartSpec> specs_;
  const KnownRatings& known_;
  Cache& cache_;
  mutable std::vector<StoredPart> parts_;
};

}  // namespace

std::unique_ptr<PartStore> parts_in_memory(std::vector<KeptPart> parts) {
  return std::make_unique<MemoryParts>(std::move(parts));
}

std::unique_ptr<PartStore> parts_in_file(Hdf5Reader file, std::span<const PartSpec> specs,
                                         const KnownRatings& known, Cache& cache) {
  return std::make_unique<FileParts>(std::move(file), specs, known, cache);
}

}  // namespace rankfold
