#pragma once

#include "core/buffer.hpp"
#include "core/partition.hpp"
#include "kernels/rows.hpp"

namespace rankfold {

/// A factor row is a vector of k floats and a few extras, such as its bias.
struct RowShape {
  std::size_t k = 0;
  std::size_t extras = 0;

  [[nodiscard]] std::size_t stride() const { return kernels::padded(k); }
  [[nodiscard]] std::size_t bytes() const { return (stride() + extras) * sizeof(float); }

  bool operator==(const RowShape&) const = default;
};

/// The position of the bias among the extras of a row that has one.
inline constexpr std::size_t bias_column = 0;

/// A read-only factor row.
struct RowView {
  const float* vector;
  const float* extras;

  [[nodiscard]] float bias() const { return extras[bias_column]; }
};

/// Factor rows in one rank's memory, zero to begin with. The extras are stored apart from the
/// vectors, so that a bias does not cost every row another cache line.
class FactorTable {
 public:
  FactorTable() = default;
  FactorTable(RowShape shape, std::size_t size) { reshape(shape, size); }

  /// The rows that lie in somebody else's `memory`, the vectors first.
  FactorTable(RowShape shape, std::size_t size, float* memory)
      : shape_(shape),
        size_(size),
        vectors_(Buffer<float>::borrowing({memory, size * shape.stride()})),
        extras_(Buffer<float>::borrowing({vectors_.end(), size * shape.extras})) {}

  /// Reuses the memory where it can; the contents are then arbitrary.
  void reshape(RowShape shape, std::size_t size) {
    shape_ = shape;
    size_ = size;
    vectors_.resize_for_overwrite(size * shape.stride());
    extras_.resize_for_overwrite(size * shape.extras);
  }

  [[nodiscard]] RowShape shape() const { return shape_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t stride() const { return shape_.stride(); }

  [[nodiscard]] float* vector(std::size_t i) { return vectors_.data() + i * stride(); }
  [[nodiscard]] const float* vector(std::size_t i) const { return vectors_.data() + i * stride(); }
  [[nodiscard]] float* extras(std::size_t i) { return extras_.data() + i * shape_.extras; }
  [[nodiscard]] const float* extras(std::size_t i) const {
    return extras_.data() + i * shape_.extras;
  }
  [[nodiscard]] float& bias(std::size_t i) { return extras(i)[bias_column]; }
  [[nodiscard]] float bias(std::size_t i) const { return extras(i)[bias_column]; }

  /// In a table of weights, which is all that its rows have.
  [[nodiscard]] float& weight(std::size_t i) { return *extras(i); }
  [[nodiscard]] float weight(std::size_t i) const { return *extras(i); }

  [[nodiscard]] RowView row(std::size_t i) const { return {vector(i), extras(i)}; }

  void set_row(std::size_t i, RowView row) {
    std::copy_n(row.vector, stride(), vector(i));
    std::copy_n(row.extras, shape_.extras, extras(i));
  }

 private:
  RowShape shape_;
  std::size_t size_ = 0;
  Buffer<float> vectors_;
  Buffer<float> extras_;
};

/// One row for each user, or each item. The table holds those that this rank owns.
class Factors : public FactorTable {
 public:
  Factors() = default;
  Factors(RowShape shape, Partition partition, int rank)
      : FactorTable(shape, partition.range(rank).size()),
        own_(partition.range(rank)),
        partition_(std::move(partition)) {}

  [[nodiscard]] const Partition& partition() const { return partition_; }
  [[nodiscard]] Range own() const { return own_; }

 private:
  Range own_;
  Partition partition_;
};

}  // namespace rankfold
