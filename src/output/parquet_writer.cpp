// Row groups have one size, however the lines came. Each is encoded by one thread of the rank that
// has its first line, as a file of its own. Their pages are joined, under one footer.

#include <arrow/builder.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/table.h>
#include <parquet/arrow/schema.h>
#include <parquet/arrow/writer.h>
#include <parquet/file_reader.h>
#include <parquet/file_writer.h>
#include <parquet/statistics.h>

#include "comm/router.hpp"
#include "core/error.hpp"
#include "ingest/sources/parquet/parquet.hpp"
#include "output/joined_file.hpp"
#include "output/table_writer.hpp"

namespace rankfold {
namespace {

using Lines = std::shared_ptr<arrow::RecordBatch>;

constexpr std::string_view magic = "PAR1";

void written(const arrow::Status& status) {
  if (status.IsOutOfMemory()) throw std::bad_alloc();
  if (!status.ok()) fail("cannot write Parquet: {}", status.message());
}

template <class T>
T written(arrow::Result<T> result) {
  written(result.status());
  return std::move(result).ValueUnsafe();
}

/// Arrow's own allocator keeps what is freed, and that would count towards the peak.
arrow::MemoryPool* pool() { return arrow::system_memory_pool(); }

std::shared_ptr<parquet::WriterProperties> properties() {
  return parquet::WriterProperties::Builder()
      .memory_pool(pool())
      ->compression(parquet::Compression::SNAPPY)
      ->enable_page_checksum()
      ->disable_write_page_index()
      ->build();
}

/// Counts are signed, because Spark has no type for unsigned ones.
Lines to_arrow(const TableBatch& batch, const Path& path) {
  arrow::FieldVector fields;
  arrow::ArrayVector arrays;
  for (const TableBatch::Column& column : batch.columns) {
    if (const auto* texts = std::get_if<TableBatch::Texts>(&column.values)) {
      arrow::StringBuilder builder(pool());
      require_utf8(*texts, path);
      for (const std::string_view text : *texts) written(builder.Append(text));
      arrays.push_back(written(builder.Finish()));
    } else if (const auto* numbers = std::get_if<TableBatch::Numbers>(&column.values)) {
      arrow::FloatBuilder builder(pool());
      written(builder.AppendValues(*numbers));
      arrays.push_back(written(builder.Finish()));
    } else {
      const auto& integers = std::get<TableBatch::Integers>(column.values);
      arrow::Int64Builder builder(pool());
      written(builder.AppendValues(integers.begin(), integers.end()));
      arrays.push_back(written(builder.Finish()));
    }
    fields.push_back(arrow::field(column.name, arrays.back()->type()));
  }
  return arrow::RecordBatch::Make(arrow::schema(fields), static_cast<std::int64_t>(batch.size()),
                                  arrays);
}

std::string packed(const Lines& lines) {
  return written(arrow::ipc::SerializeRecordBatch(*lines, {.memory_pool = pool()}))->ToString();
}

auto reader_of(std::string_view bytes) {
  return std::make_shared<arrow::io::BufferReader>(arrow::Buffer::FromString(std::string(bytes)));
}

/// Sends some texts to one rank, and returns those that come to this one, in order. Collective.
IdList sent_to(const Communicator& comm, int rank, const IdList& texts) {
  return Router(comm, texts.size(), [&](std::size_t) { return rank; }).send_ids(texts);
}

/// Adds the row group that a `footer` describes, whose pages are now `shift` bytes further on.
/// Returns their size.
std::int64_t add_group(parquet::FileMetaDataBuilder& file, std::string_view footer,
                       std::int64_t shift) {
  const auto alone = parquet::ReadMetaData(reader_of(footer));
  const auto given = alone->RowGroup(0);
  parquet::RowGroupMetaDataBuilder& group = *file.AppendRowGroup();
  group.set_num_rows(given->num_rows());
  for (int c = 0; c < given->num_columns(); ++c) {
    const auto chunk = given->ColumnChunk(c);
    parquet::ColumnChunkMetaDataBuilder& column = *group.NextColumnChunk();
    if (const auto statistics = chunk->statistics()) column.SetStatistics(statistics->Encode());
    std::map<parquet::Encoding::type, std::int32_t> of_dictionary;
    std::map<parquet::Encoding::type, std::int32_t> of_data;
    for (const auto& [type, encoding, pages] : chunk->encoding_stats())
      (type == parquet::PageType::DICTIONARY_PAGE ? of_dictionary : of_data)[encoding] = pages;
    const bool is_coded = chunk->has_dictionary_page();
    column.Finish(chunk->num_values(), is_coded ? chunk->dictionary_page_offset() + shift : 0, -1,
                  chunk->data_page_offset() + shift, chunk->total_compressed_size(),
                  chunk->total_uncompressed_size(), is_coded, of_data.size() > 1, of_dictionary,
                  of_data);
  }
  group.Finish(given->total_byte_size());
  return given->total_compressed_size();
}

/// Rank 0 encodes its lines as they come. The others keep theirs on the disk until they know where
/// the row groups begin.
class ParquetWriter final : public TableWriter {
 public:
  ParquetWriter(const Communicator& comm, const Destination& destination, const TableBatch& empty)
      : comm_(comm),
        path_(destination.path),
        file_(comm, destination),
        schema_(to_arrow(empty, {})->schema()),
        group_rows_(std::max(1024, (1 << 21) / schema_->num_fields())),
        spool_([this] { return file_.scratch(); }) {
    if (comm.is_root()) file_.append({&magic, 1});
  }

  void add(std::span<const TableBatch> batches) override {
    std::vector<Lines> lines(batches.size());
    std::vector<std::string> pieces(batches.size());
    parallel_for(batches.size(), [&](std::size_t i, int) {
      lines[i] = to_arrow(batches[i], path_);
      if (!comm_.is_root()) pieces[i] = packed(std::exchange(lines[i], {}));
    });
    for (const TableBatch& batch : batches) rows_ += batch.size();
    if (!comm_.is_root())
      return spool_.append(std::vector<std::string_view>(pieces.begin(), pieces.end()));
    for (const Lines& some : lines) take(some);
  }

  Count finish() override {
    const Partition rows = comm_.partition_of(rows_);
    const Count first = rows.range(comm_.rank()).begin;
    const auto group = static_cast<Count>(group_rows_);
    const IdList theirs = take_spool(static_cast<std::int64_t>(round_up(first, group) - first));
    const int owner = theirs.size() > 0 ? rows.owner(first / group * group) : comm_.rank();
    const IdList rest = sent_to(comm_, owner, theirs);
    for (std::size_t i = 0; i < rest.size(); ++i) take(unpacked(rest[i]));
    encode();
    const IdList footers = sent_to(comm_, comm_.size() - 1, footers_);
    if (comm_.rank() == comm_.size() - 1) append_footer(footers);
    file_.publish();
    return 0;
  }

 private:
  [[nodiscard]] Lines unpacked(std::string_view bytes) const {
    return written(arrow::ipc::ReadRecordBatch(schema_, nullptr, {.memory_pool = pool()},
                                               reader_of(bytes).get()));
  }

  /// Takes all but the first `foreign` lines, which complete an earlier rank's group. Returns
  /// those.
  IdList take_spool(std::int64_t foreign) {
    IdList theirs;
    const Count round = Count{16} * thread_count();
    for (Count first = 0; first < spool_.pieces(); first += round) {
      std::vector<Lines> lines(std::min(round, spool_.pieces() - first));
      parallel_for(lines.size(),
                   [&](std::size_t i, int) { lines[i] = unpacked(spool_.piece(first + i)); });
      for (const Lines& some : lines) {
        const std::int64_t cut = std::min(foreign, some->num_rows());
        if (cut > 0) theirs.push_back(packed(some->Slice(0, cut)));
        foreign -= cut;
        take(some->Slice(cut));
      }
    }
    return theirs;
  }

  /// Cuts lines into groups, and encodes those once there is one for each thread.
  void take(const Lines& lines) {
    for (std::int64_t done = 0; done < lines->num_rows();) {
      if (room_ == 0) {
        if (std::cmp_greater_equal(groups_.size(), thread_count())) encode();
        groups_.emplace_back();
        room_ = group_rows_;
      }
      const std::int64_t taken = groups_.back().emplace_back(lines->Slice(done, room_))->num_rows();
      done += taken;
      room_ -= taken;
    }
  }

  void encode() {
    std::vector<std::shared_ptr<arrow::Buffer>> files(groups_.size());
    parallel_for(groups_.size(), [&](std::size_t i, int) {
      const auto table =
          written(written(arrow::Table::FromRecordBatches(schema_, std::exchange(groups_[i], {})))
                      ->CombineChunks(pool()));
      const auto stream = written(arrow::io::BufferOutputStream::Create(group_rows_, pool()));
      written(parquet::arrow::WriteTable(*table, pool(), stream, group_rows_, properties()));
      files[i] = written(stream->Finish());
    });
    groups_.clear();
    std::vector<std::string_view> pages;
    for (const auto& file : files) {
      // A file ends with its footer, that one's length, and the magic.
      const std::string_view bytes(*file);
      std::uint32_t length = 0;
      const std::size_t end = bytes.size() - magic.size() - sizeof length;
      std::memcpy(&length, &bytes[end], sizeof length);
      pages.push_back(bytes.substr(magic.size(), end - length - magic.size()));
      footers_.push_back(bytes.substr(end - length));
    }
    file_.append(pages);
  }

  void append_footer(const IdList& footers) {
    std::shared_ptr<parquet::SchemaDescriptor> schema;
    written(parquet::arrow::ToParquetSchema(schema_.get(), *properties(), &schema));
    const auto all = parquet::FileMetaDataBuilder::Make(schema.get(), properties());
    std::int64_t shift = 0;
    for (std::size_t i = 0; i < footers.size(); ++i) shift += add_group(*all, footers[i], shift);
    const auto stream = written(arrow::io::BufferOutputStream::Create(group_rows_, pool()));
    parquet::WriteFileMetaData(*all->Finish(), stream.get());
    file_.append(std::array{std::string_view(*written(stream->Finish()))});
  }

  Communicator comm_;
  Path path_;
  JoinedFile file_;
  std::shared_ptr<arrow::Schema> schema_;
  std::int64_t group_rows_;
  Count rows_ = 0;
  Spool spool_;
  std::vector<arrow::RecordBatchVector> groups_;  ///< Those that wait to be encoded,
  std::int64_t room_ = 0;                         ///< and the lines that the last one lacks.
  IdList footers_;                                ///< Of those that have been.
};

}  // namespace

std::unique_ptr<TableWriter> parquet_writer(const Communicator& comm,
                                            const Destination& destination,
                                            const TableBatch& empty) {
  return std::make_unique<ParquetWriter>(comm, destination, empty);
}

}  // namespace rankfold
