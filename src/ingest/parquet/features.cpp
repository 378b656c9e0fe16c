#include <cmath>
#include <deque>
#include <numeric>

#include "core/error.hpp"
#include "ingest/columns/roles.hpp"
#include "ingest/columns/values.hpp"
#include "ingest/parquet/arrow_file.hpp"
#include "ingest/parquet/parquet.hpp"

namespace rankfold::columnar {
namespace {

constexpr Count feature_rows = 2048;

/// The elements of a list.
std::shared_ptr<arrow::Array> list_at(const arrow::Array& array, std::int64_t index) {
  if (array.type_id() == arrow::Type::LARGE_LIST)
    return static_cast<const arrow::LargeListArray&>(array).value_slice(index);
  if (array.type_id() == arrow::Type::FIXED_SIZE_LIST)
    return static_cast<const arrow::FixedSizeListArray&>(array).value_slice(index);
  return static_cast<const arrow::ListArray&>(array).value_slice(index);
}

/// Some rows of a file, with the memory that the table points to.
class FeatureRows {
 public:
  void fill(const arrow::RecordBatch& rows, const DataFile& file, Side side) {
    std::vector<std::string> names = rows.schema()->field_names();
    names.insert(names.end(), file.keys.begin(), file.keys.end());
    const std::size_t id = id_column(names, side);
    for (int column = 0; column < std::ssize(names); ++column) {
      const bool is_id = std::cmp_equal(column, id);
      if (column >= rows.num_columns()) {
        texts_.emplace_back(rows.num_rows(), file.values[column - rows.num_columns()]);
      } else if (const auto array = rows.column(column);
                 is_id || !add_numbers(*array, names[column])) {
        add_texts(*array);
      } else {
        continue;
      }
      if (is_id) table.ids = texts_.back();
      if (!is_id)
        table.columns.push_back({names[column], std::span<const std::string>(texts_.back())});
    }
  }

  FeatureColumns table;

 private:
  static bool is_plain_list(const arrow::DataType& type) {
    return arrow::is_list(type.id()) && !arrow::is_nested(type.field(0)->type()->id());
  }

  /// A list of reals is an embedding.
  bool add_numbers(const arrow::Array& array, const std::string& name) {
    const arrow::DataType& type = *array.type();
    std::vector<double> numbers;
    std::size_t width = 1;
    if (holds_numbers(type)) {
      to_numbers(array, numbers);
    } else if (is_plain_list(type) && arrow::is_floating(type.field(0)->type()->id())) {
      width = 0;
      std::vector<double> row;
      for (std::int64_t i = 0; i < array.length(); ++i) {
        if (array.IsNull(i)) continue;
        to_numbers(*list_at(array, i), row);
        if (width == 0) numbers.assign((width = row.size()) * array.length(), NAN);
        if (!row.empty() && row.size() != width)
          refuse("the lists of numbers in {} differ in length", shown(name));
        std::ranges::copy(row, numbers.data() + i * width);
      }
    } else {
      return false;
    }
    table.columns.push_back(
        {name, std::span<const double>(numbers_.emplace_back(std::move(numbers))), width});
    return true;
  }

  /// Any other list holds tags. Structs and maps are left empty.
  void add_texts(const arrow::Array& array) {
    std::vector<std::string>& texts = texts_.emplace_back(array.length());
    std::string room;
    for (std::int64_t i = 0; i < array.length(); ++i) {
      if (!arrow::is_nested(array.type_id())) texts[i] = text_at(array, i, room);
      if (!is_plain_list(*array.type()) || array.IsNull(i)) continue;
      const auto tags = list_at(array, i);
      for (std::int64_t j = 0; j < tags->length(); ++j)
        texts[i].append(text_at(*tags, j, room)) += '|';
    }
  }

  std::deque<std::vector<double>> numbers_;
  std::deque<std::vector<std::string>> texts_;
};

}  // namespace
}  // namespace rankfold::columnar

namespace rankfold {

void read_parquet_features(const Communicator& comm, std::span<const DataFile> files, Side side,
                           const FeatureVisitor& visit) {
  using namespace columnar;
  FileWatch watch;
  const std::vector<GroupRun> runs = own_groups(
      comm, examine_all(comm, files, watch,
                        [](const DataFile& file) { return ArrowFile(file.path).group_sizes(); }));
  std::optional<ArrowFile> file;
  std::unique_ptr<arrow::RecordBatchReader> reader;
  for (auto run = runs.begin(); comm.any(run != runs.end());) {
    FeatureRows rows;
    agree_on_reading(comm, watch, [&] {
      if (run == runs.end()) return;
      if (!file) {
        std::vector<int> columns(file.emplace(files[run->file].path).schema().num_fields());
        std::iota(columns.begin(), columns.end(), 0);
        reader = file->read(run->groups, columns, feature_rows);
      }
      if (const auto batch = file->next(*reader)) return rows.fill(*batch, files[run->file], side);
      reader.reset();
      file.reset();
      ++run;
    });
    visit(rows.table);
  }
  comm.agree([&] { watch.check(); });
}

}  // namespace rankfold
