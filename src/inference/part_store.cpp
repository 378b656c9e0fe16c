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
    return at(index).part;
  }

  [[nodiscard]] FactorTable rows(const Communicator& comm, std::size_t index, Side side,
                                 std::span<const RowNumber> wanted) const override {
    return fetch_rows(comm, (*at(index).part)[side], wanted);
  }

  [[nodiscard]] std::vector<double> shared(std::size_t index) const override {
    return at(index).part->shared;
  }

  [[nodiscard]] Fallbacks fallbacks(std::size_t index) const override {
    return at(index).fallbacks;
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
  [[nodiscard]] const KeptPart& at(std::size_t index) const {
    return index == interest_part ? parts_.back() : parts_[index];
  }

  std::vector<KeptPart> parts_;
};

class FileParts final : public PartStore {
 public:
  FileParts(Hdf5Reader file, Count parts, const Method& method, const PerSide<Dictionary>& ids)
      : file_(std::move(file)), parts_(parts), method_(method), ids_(ids) {}

  [[nodiscard]] std::shared_ptr<const Part> all_tables(const Communicator& comm,
                                                       std::size_t index) const override {
    return read(comm, index, method_.tables_of(index));
  }

  [[nodiscard]] std::shared_ptr<const Part> main_tables(const Communicator& comm,
                                                        std::size_t index) const override {
    if (!comm.any(!only_part_)) return only_part_;
    const std::vector<TableSpec> tables = method_.tables_of(index);
    auto part = read(comm, index, std::span(tables).first(both_sides.size()));
    if (parts_ == 1) only_part_ = part;
    return part;
  }

  [[nodiscard]] FactorTable rows(const Communicator& /*comm*/, std::size_t index, Side side,
                                 std::span<const RowNumber> wanted) const override {
    return read_rows(file_, part_group(index), table_of(method_.tables_of(index), side), wanted);
  }

  [[nodiscard]] std::vector<double> shared(std::size_t index) const override {
    return only_part_ && index == 0 ? only_part_->shared
                                    : file_.values<double>(part_group(index) + "/shared");
  }

  [[nodiscard]] Fallbacks fallbacks(std::size_t index) const override {
    return read_fallbacks(file_, part_group(index), method_.tables_of(index));
  }

  [[nodiscard]] std::uint64_t fingerprint(const Communicator& /*comm*/) const override {
    return file_.fingerprint();
  }

 private:
  [[nodiscard]] std::shared_ptr<const Part> read(const Communicator& comm, std::size_t index,
                                                 std::span<const TableSpec> tables) const {
    return std::make_shared<Part>(read_part(file_, comm, part_group(index), tables, ids_));
  }

  Hdf5Reader file_;
  Count parts_;
  const Method& method_;
  const PerSide<Dictionary>& ids_;
  mutable std::shared_ptr<const Part> only_part_;  ///< Kept once it has been read.
};

}  // namespace

std::unique_ptr<PartStore> parts_in_memory(std::vector<KeptPart> parts) {
  return std::make_unique<MemoryParts>(std::move(parts));
}

std::unique_ptr<PartStore> parts_in_file(Hdf5Reader file, Count parts, const Method& method,
                                         const PerSide<Dictionary>& ids) {
  return std::make_unique<FileParts>(std::move(file), parts, method, ids);
}

}  // namespace rankfold
