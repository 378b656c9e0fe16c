#pragma once

// Reading a Parquet file's columns, whatever their types.

#include <arrow/array.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/reader.h>

#include "ingest/columns/data_file.hpp"

namespace rankfold::columnar {

class ArrowFile {
 public:
  /// Text that is stored with a dictionary comes with it, so that each distinct id is looked at
  /// once.
  explicit ArrowFile(std::string path);

  [[nodiscard]] const arrow::Schema& schema() const { return *schema_; }
  [[nodiscard]] std::vector<Count> group_sizes() const;

  /// Some top-level columns of some row groups, `rows` at a time or fewer. Readers of different
  /// columns may run on different threads.
  [[nodiscard]] std::unique_ptr<arrow::RecordBatchReader> read(Range groups,
                                                               const std::vector<int>& columns,
                                                               Count rows) const;

  /// Null at the end.
  [[nodiscard]] std::shared_ptr<arrow::RecordBatch> next(arrow::RecordBatchReader& reader) const;

 private:
  void check(const arrow::Status& status) const;

  std::string path_;
  std::unique_ptr<parquet::arrow::FileReader> reader_;
  std::shared_ptr<arrow::Schema> schema_;
};

/// Consecutive row groups of one file.
struct GroupRun {
  std::size_t file;
  Range groups;
  Range rows;
};

/// This rank's row groups: those whose middle lies in its even share of all rows.
std::vector<GroupRun> own_groups(const Communicator& comm,
                                 const std::vector<std::vector<Count>>& group_sizes);

/// Whether to_numbers() takes it: any number, a Boolean, a date or a timestamp.
bool holds_numbers(const arrow::DataType& type);
bool is_dated(const arrow::DataType& type);

/// With NaN for null, and dates and timestamps in seconds since 1970.
void to_numbers(const arrow::Array& array, std::vector<double>& numbers);

/// A value as a text file would have it, and empty for null. It may point into `room`.
std::string_view text_at(const arrow::Array& array, std::int64_t index, std::string& room);

/// Calls visit(values) with the typed array, if it holds integers.
template <class Visit>
bool visit_integers(const arrow::Array& array, Visit visit) {
  const auto try_each = [&]<class... Types>() {
    return ((array.type_id() == Types::type_id &&
             (visit(static_cast<const arrow::NumericArray<Types>&>(array)), true)) ||
            ...);
  };
  return try_each.template
  operator()<arrow::Int64Type, arrow::Int32Type, arrow::Int16Type, arrow::Int8Type,
             arrow::UInt64Type, arrow::UInt32Type, arrow::UInt16Type, arrow::UInt8Type>();
}

}  // namespace rankfold::columnar
