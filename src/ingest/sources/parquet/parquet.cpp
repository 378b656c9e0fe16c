// Apache Arrow reads the row groups, and hands them over as any other producer of Arrow arrays
// does.

#include "ingest/sources/parquet/parquet.hpp"

#include <arrow/c/bridge.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>

#include <numeric>

#include "core/error.hpp"
#include "ingest/sources/frame/arrow.hpp"

namespace rankfold {

void require_parquet(const Path& /*path*/) {}

namespace ingest {
namespace {

/// Small row groups share a piece up to this many batches.
constexpr Count batches_in_a_piece = 4;

/// A row group with more batches is read by one thread at a time, and decoded by all.
constexpr Count most_batches_in_a_piece = 64;

void add_leaves(const parquet::arrow::SchemaField& field, std::vector<int>& leaves) {
  if (field.is_leaf()) leaves.push_back(field.column_index);
  for (const auto& child : field.children) add_leaves(child, leaves);
}

/// Writers give up on a dictionary that grows large, and may choose anew for each row group.
bool is_coded(const parquet::ColumnChunkMetaData& chunk) {
  return chunk.has_dictionary_page() &&
         std::ranges::all_of(chunk.encoding_stats(), [](const parquet::PageEncodingStats& pages) {
           return pages.page_type == parquet::PageType::DICTIONARY_PAGE ||
                  pages.encoding == parquet::Encoding::RLE_DICTIONARY ||
                  pages.encoding == parquet::Encoding::PLAIN_DICTIONARY;
         });
}

class ParquetSource final : public Source {
 public:
  /// Text that is stored with a dictionary comes with it, so that each distinct id is looked at
  /// once.
  explicit ParquetSource(std::string path) : path_(std::move(path)) {
    if (file_starts_with(path_, encrypted_parquet)) refuse_encrypted(path_);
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
    if (metadata->is_encryption_algorithm_set()) refuse_encrypted(path_);
    for (int leaf = 0; leaf < metadata->num_columns(); ++leaf) {
      const parquet::ColumnDescriptor& column = *metadata->schema()->Column(leaf);
      arrays.set_read_dictionary(leaf, column.max_repetition_level() == 0 &&
                                           column.physical_type() == parquet::Type::BYTE_ARRAY);
    }
    for (int number = 0; number < metadata->num_row_groups(); ++number) {
      const auto group = metadata->RowGroup(number);
      starts_.push_back(starts_.back() + group->num_rows());
      for (int leaf = 0; leaf < metadata->num_columns(); ++leaf) {
        if (arrays.read_dictionary(leaf) && !is_coded(*group->ColumnChunk(leaf)))
          arrays.set_read_dictionary(leaf, false);
      }
    }
    file_ = checked(builder.memory_pool(arrow::system_memory_pool())->properties(arrays)->Build());
  }

  Sample sample(std::string_view /*separator*/) override {
    std::shared_ptr<arrow::Schema> schema;
    check(file_->GetSchema(&schema));
    const auto type_of = [schema](int column) { return schema->field(column)->type()->id(); };
    return {
        "Parquet", schema->field_names(),
        [=](int at) { return arrow::is_numeric(type_of(at)) || arrow::is_decimal(type_of(at)); },
        [=](int at) { return arrow::is_string(type_of(at)) || arrow::is_dictionary(type_of(at)); }};
  }

  /// The rows are taken to lie evenly in the file, and a row group goes with its middle.
  Pieces read(const Layout& layout, Range own) override {
    for (const Layout::Wanted& wanted : layout.wanted) columns_.push_back(wanted.column);
    std::ranges::sort(columns_);
    for (const int column : columns_) add_leaves(file_->manifest().schema_fields[column], leaves_);
    // Each batch costs time for each entry of a dictionary, so a long one pays, if it is narrow.
    const auto has_codes = [&](int leaf) { return file_->properties().read_dictionary(leaf); };
    const auto has_lists = [&](int leaf) {
      return file_->manifest().descr->Column(leaf)->max_repetition_level() > 0;
    };
    const bool is_long =
        std::ranges::any_of(leaves_, has_codes) && std::ranges::none_of(leaves_, has_lists);
    file_->set_batch_size(static_cast<std::int64_t>(layout.batch_lines * (is_long ? 8 : 1)));
    const Count bytes_per_row = layout.size / std::max<Count>(starts_.back(), 1);
    const auto first_group = [&](Count byte) {
      const double row = static_cast<double>(byte) / static_cast<double>(layout.size) *
                         static_cast<double>(starts_.back());
      Count group = 0;
      while (group + 1 < starts_.size() &&
             static_cast<double>(starts_[group] + starts_[group + 1]) / 2 < row) {
        ++group;
      }
      return group;
    };
    left_ = {first_group(own.begin), first_group(own.end)};
    return [this, &layout, bytes_per_row] { return next_piece(layout.batch_lines, bytes_per_row); };
  }

 private:
  using Batch = std::shared_ptr<arrow::RecordBatch>;

  void check(const arrow::Status& status) const {
    if (status.IsOutOfMemory()) throw std::bad_alloc();
    if (!status.ok())
      refuse("{}: the Parquet file is cut off, damaged or unusual: {}", path_, status.message());
  }

  template <class T>
  [[nodiscard]] T checked(arrow::Result<T> result) const {
    check(result.status());
    return std::move(result).ValueUnsafe();
  }

  [[nodiscard]] std::unique_ptr<arrow::RecordBatchReader> open(Range groups) const {
    std::vector<int> numbers(groups.size());
    std::iota(numbers.begin(), numbers.end(), static_cast<int>(groups.begin));
    return checked(file_->GetRecordBatchReader(numbers, leaves_));
  }

  std::optional<Piece> next_piece(Count batch_lines, Count bytes_per_row) {
    while (true) {
      if (const Batch batch = long_group_ ? checked(long_group_->Next()) : nullptr) {
        const Count first = std::exchange(next_row_, next_row_ + batch->num_rows());
        return Piece{[this, batch, first](Receiver& receiver) { give(*batch, first, receiver); },
                     batch->num_rows() * bytes_per_row};
      }
      long_group_.reset();
      if (left_.empty()) return std::nullopt;
      Range groups{left_.begin, left_.begin + 1};
      const auto rows_up_to = [&](Count end) { return starts_[end] - starts_[groups.begin]; };
      while (groups.end < left_.end &&
             rows_up_to(groups.end + 1) <= batches_in_a_piece * batch_lines)
        ++groups.end;
      left_.begin = groups.end;
      if (rows_up_to(groups.end) <= most_batches_in_a_piece * batch_lines) {
        return Piece{[this, groups](Receiver& receiver) { give(groups, receiver); },
                     rows_up_to(groups.end) * bytes_per_row};
      }
      long_group_ = open(groups);
      next_row_ = starts_[groups.begin];
    }
  }

  void give(Range groups, Receiver& receiver) const {
    const auto reader = open(groups);
    for (Count first = starts_[groups.begin]; const Batch batch = checked(reader->Next());
         first += batch->num_rows()) {
      if (!give(*batch, first, receiver)) return;
    }
  }

  bool give(const arrow::RecordBatch& rows, Count first, Receiver& receiver) const {
    Owned<ArrowSchema> schema;
    Owned<ArrowArray> array;
    check(rows.Validate());
    check(arrow::ExportRecordBatch(rows, &array, &schema));
    Arena arena;
    ColumnBatch batch{.size = static_cast<Count>(rows.num_rows()), .first = first};
    for (int field = 0; field < rows.num_columns(); ++field) {
      batch.columns.resize(columns_[field] + 1);
      batch.columns.back() = arrow_cells(schema, array, field, {0, batch.size}, arena);
    }
    return receiver.take(batch);
  }

  std::string path_;
  std::unique_ptr<parquet::arrow::FileReader> file_;
  std::vector<Count> starts_{0};  ///< The first row of each row group, and then their number.
  std::vector<int> columns_;
  std::vector<int> leaves_;
  Range left_;  ///< Row groups.
  std::unique_ptr<arrow::RecordBatchReader> long_group_;
  Count next_row_ = 0;
};

}  // namespace

SourceKind parquet_source() {
  return {"parquet", is_parquet_file, [](const std::string& path) -> std::unique_ptr<Source> {
            return std::make_unique<ParquetSource>(path);
          }};
}

}  // namespace ingest
}  // namespace rankfold
