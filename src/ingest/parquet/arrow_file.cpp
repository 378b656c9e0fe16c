#include "ingest/parquet/arrow_file.hpp"

#include <arrow/extension_type.h>
#include <arrow/scalar.h>
#include <arrow/util/float16.h>
#include <parquet/arrow/schema.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>

#include <cmath>
#include <numeric>

#include "core/error.hpp"
#include "ingest/columns/id_numbers.hpp"
#include "ingest/columns/values.hpp"

namespace rankfold::columnar {
namespace {

using arrow::Type;

template <class Typed>
const Typed& as(const arrow::Array& array) {
  return static_cast<const Typed&>(array);
}

void add_leaves(const parquet::arrow::SchemaField& field, std::vector<int>& leaves) {
  if (field.is_leaf()) leaves.push_back(field.column_index);
  for (const auto& child : field.children) add_leaves(child, leaves);
}

/// Writers give up on a dictionary that grows large.
bool is_coded(const parquet::ColumnChunkMetaData& chunk) {
  return chunk.has_dictionary_page() &&
         std::ranges::all_of(chunk.encoding_stats(), [](const parquet::PageEncodingStats& pages) {
           return pages.page_type == parquet::PageType::DICTIONARY_PAGE ||
                  pages.encoding == parquet::Encoding::RLE_DICTIONARY ||
                  pages.encoding == parquet::Encoding::PLAIN_DICTIONARY;
         });
}

std::string decimal_at(const arrow::Array& array, std::int64_t index) {
  if (array.type_id() == Type::DECIMAL128)
    return as<arrow::Decimal128Array>(array).FormatValue(index);
  return array.GetScalar(index).ValueOrDie()->ToString();
}

}  // namespace

ArrowFile::ArrowFile(std::string path) : path_(std::move(path)) {
  // Arrow's own allocator keeps what is freed, and that would count towards the peak.
  parquet::ReaderProperties pages(arrow::system_memory_pool());
  pages.enable_buffered_stream();
  pages.set_buffer_size(std::int64_t{64} << 10U);
  pages.set_page_checksum_verification(true);
  parquet::arrow::FileReaderBuilder builder;
  check(builder.OpenFile(path_, false, pages));

  parquet::ArrowReaderProperties arrays(false);
  arrays.set_pre_buffer(false);
  arrays.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
  const auto metadata = builder.raw_reader()->metadata();
  for (int leaf = 0; metadata->num_row_groups() > 0 && leaf < metadata->num_columns(); ++leaf) {
    if (metadata->schema()->Column(leaf)->max_repetition_level() == 0)
      arrays.set_read_dictionary(leaf, is_coded(*metadata->RowGroup(0)->ColumnChunk(leaf)));
  }
  auto built = builder.memory_pool(arrow::system_memory_pool())->properties(arrays)->Build();
  check(built.status());
  reader_ = std::move(built).ValueUnsafe();
  check(reader_->GetSchema(&schema_));
}

void ArrowFile::check(const arrow::Status& status) const {
  if (status.IsOutOfMemory()) throw std::bad_alloc();
  if (!status.ok())
    refuse("{}: the Parquet file is cut off, damaged or unusual: {}", path_, status.message());
}

std::vector<Count> ArrowFile::group_sizes() const {
  std::vector<Count> sizes(reader_->num_row_groups());
  for (int group = 0; group < std::ssize(sizes); ++group)
    sizes[group] = reader_->parquet_reader()->metadata()->RowGroup(group)->num_rows();
  return sizes;
}

std::unique_ptr<arrow::RecordBatchReader> ArrowFile::read(Range groups,
                                                          const std::vector<int>& columns,
                                                          Count rows) const {
  std::vector<int> numbers(groups.size());
  std::iota(numbers.begin(), numbers.end(), static_cast<int>(groups.begin));
  std::vector<int> leaves;
  for (const int column : columns) add_leaves(reader_->manifest().schema_fields[column], leaves);
  reader_->set_batch_size(static_cast<std::int64_t>(rows));
  auto batches = reader_->GetRecordBatchReader(numbers, leaves);
  check(batches.status());
  return std::move(batches).ValueUnsafe();
}

std::shared_ptr<arrow::RecordBatch> ArrowFile::next(arrow::RecordBatchReader& reader) const {
  std::shared_ptr<arrow::RecordBatch> batch;
  check(reader.ReadNext(&batch));
  if (batch != nullptr) check(batch->Validate());
  return batch;
}

std::vector<GroupRun> own_groups(const Communicator& comm,
                                 const std::vector<std::vector<Count>>& group_sizes) {
  Count total = 0;
  for (const auto& sizes : group_sizes) total += std::reduce(sizes.begin(), sizes.end());
  const Range share = comm.share_of(total);
  std::vector<GroupRun> runs;
  Count before = 0;
  for (std::size_t file = 0; file < group_sizes.size(); ++file) {
    Count row = 0;
    for (Count group = 0; group < group_sizes[file].size(); row += group_sizes[file][group++]) {
      const Count size = group_sizes[file][group];
      if (size == 0 || !share.contains(before + row + size / 2)) continue;
      if (runs.empty() || runs.back().file != file) runs.push_back({file, {group, 0}, {row, 0}});
      runs.back().groups.end = group + 1;
      runs.back().rows.end = row + size;
    }
    before += row;
  }
  return runs;
}

bool is_dated(const arrow::DataType& type) {
  return type.id() == Type::TIMESTAMP || type.id() == Type::DATE32 || type.id() == Type::DATE64;
}

bool holds_numbers(const arrow::DataType& type) {
  return arrow::is_numeric(type.id()) || arrow::is_decimal(type.id()) || is_dated(type) ||
         type.id() == Type::BOOL;
}

void to_numbers(const arrow::Array& array, std::vector<double>& numbers) {
  numbers.resize(array.length());
  const auto fill = [&](auto value_at) {
    for (std::int64_t i = 0; i < array.length(); ++i) numbers[i] = static_cast<double>(value_at(i));
  };
  const auto copy = [&](const auto& typed) {
    std::copy_n(typed.raw_values(), numbers.size(), numbers.data());
  };
  switch (array.type_id()) {
    case Type::DOUBLE:
      copy(as<arrow::DoubleArray>(array));
      break;
    case Type::FLOAT:
      copy(as<arrow::FloatArray>(array));
      break;
    case Type::HALF_FLOAT:
      fill([&](auto i) {
        return arrow::util::Float16::FromBits(as<arrow::HalfFloatArray>(array).Value(i)).ToFloat();
      });
      break;
    case Type::BOOL:
      fill([&](auto i) { return as<arrow::BooleanArray>(array).Value(i); });
      break;
    case Type::DATE32:
      fill([&](auto i) { return 86400.0 * as<arrow::Date32Array>(array).Value(i); });
      break;
    case Type::DATE64:
      fill([&](auto i) { return as<arrow::Date64Array>(array).Value(i) / 1000; });
      break;
    case Type::TIMESTAMP: {
      constexpr std::array<std::int64_t, 4> ticks{1, 1'000, 1'000'000, 1'000'000'000};
      const std::int64_t unit =
          ticks[static_cast<const arrow::TimestampType&>(*array.type()).unit()];
      // A double cannot hold today's nanoseconds, and whole seconds have to stay whole.
      fill([&](auto i) {
        const auto [seconds, rest] = std::div(as<arrow::TimestampArray>(array).Value(i), unit);
        return static_cast<double>(seconds) + static_cast<double>(rest) / static_cast<double>(unit);
      });
      break;
    }
    default:
      if (!visit_integers(array, copy))
        fill([&](auto i) { return to_number(decimal_at(array, i)).value_or(NAN); });
  }
  for (std::int64_t i = 0; array.null_count() > 0 && i < array.length(); ++i) {
    if (array.IsNull(i)) numbers[i] = NAN;
  }
}

std::string_view text_at(const arrow::Array& array, std::int64_t index, std::string& room) {
  if (array.IsNull(index)) return {};
  switch (array.type_id()) {
    case Type::DICTIONARY: {
      const auto& coded = as<arrow::DictionaryArray>(array);
      const std::int64_t code = coded.GetValueIndex(index);
      if (code < 0 || code >= coded.dictionary()->length()) refuse("the Parquet file is damaged");
      return text_at(*coded.dictionary(), code, room);
    }
    case Type::EXTENSION:
      return text_at(*as<arrow::ExtensionArray>(array).storage(), index, room);
    case Type::STRING:
    case Type::BINARY:
      return trimmed(as<arrow::BinaryArray>(array).GetView(index));
    case Type::LARGE_STRING:
    case Type::LARGE_BINARY:
      return trimmed(as<arrow::LargeBinaryArray>(array).GetView(index));
    case Type::STRING_VIEW:
    case Type::BINARY_VIEW:
      return trimmed(as<arrow::BinaryViewArray>(array).GetView(index));
    case Type::FIXED_SIZE_BINARY: {
      const std::string_view bytes = as<arrow::FixedSizeBinaryArray>(array).GetView(index);
      if (bytes.size() != 16) return trimmed(bytes);
      room.clear();  // A UUID.
      for (std::size_t i = 0; i < bytes.size(); ++i) {
        room += fmt::format("{}{:02x}", i % 2 == 0 && i >= 4 && i <= 10 ? "-" : "",
                            static_cast<unsigned char>(bytes[i]));
      }
      return room;
    }
    case Type::DOUBLE:
      return room = spell_real(as<arrow::DoubleArray>(array).Value(index));
    case Type::FLOAT:
      return room = spell_real(as<arrow::FloatArray>(array).Value(index));
    default:
      if (!visit_integers(array,
                          [&](const auto& typed) { room = std::to_string(typed.Value(index)); }))
        room = decimal_at(array, index);
      return room;
  }
}

}  // namespace rankfold::columnar
