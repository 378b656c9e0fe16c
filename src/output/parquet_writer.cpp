#include <arrow/builder.h>
#include <arrow/io/interfaces.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/table.h>
#include <fcntl.h>
#include <parquet/arrow/writer.h>

#include "core/error.hpp"
#include "core/hash.hpp"
#include "ingest/sources/values.hpp"
#include "output/parquet_writer.hpp"
#include "platform/job_lock.hpp"

namespace rankfold::columnar {
namespace {

void written(const arrow::Status& status) {
  if (status.IsOutOfMemory()) throw std::bad_alloc();
  if (!status.ok()) fail("cannot write Parquet: {}", status.message());
}

template <class T>
T written(arrow::Result<T> result) {
  written(result.status());
  return std::move(result).ValueUnsafe();
}

/// Counts are signed, because Spark has no type for unsigned ones.
std::shared_ptr<arrow::RecordBatch> to_arrow(const TableBatch& batch, const Path& path) {
  arrow::FieldVector fields;
  arrow::ArrayVector arrays;
  for (const TableBatch::Column& column : batch.columns) {
    if (const auto* texts = std::get_if<TableBatch::Texts>(&column.values)) {
      arrow::StringBuilder builder(arrow::system_memory_pool());
      for (const std::string_view text : *texts) {
        if (!is_utf8(text)) {
          refuse("{}: id {} is not UTF-8, which Parquet requires; write a .tsv file instead",
                 path.string(), shown(text));
        }
        written(builder.Append(text));
      }
      arrays.push_back(written(builder.Finish()));
    } else if (const auto* numbers = std::get_if<TableBatch::Numbers>(&column.values)) {
      arrow::FloatBuilder builder(arrow::system_memory_pool());
      written(builder.AppendValues(*numbers));
      arrays.push_back(written(builder.Finish()));
    } else {
      const auto& integers = std::get<TableBatch::Integers>(column.values);
      arrow::Int64Builder builder(arrow::system_memory_pool());
      written(builder.AppendValues(integers.begin(), integers.end()));
      arrays.push_back(written(builder.Finish()));
    }
    fields.push_back(arrow::field(column.name, arrays.back()->type()));
  }
  return arrow::RecordBatch::Make(arrow::schema(fields), static_cast<std::int64_t>(batch.size()),
                                  arrays);
}

/// A file that is written in pieces, and that knows whether it gives them back.
class Pieces {
 public:
  explicit Pieces(File file) : file_(std::move(file)) {}

  void add(std::string_view bytes) {
    file_.write_at(size_, bytes);
    size_ += bytes.size();
    pieces_.emplace_back(bytes.size(), hash_bytes(bytes));
  }

  /// Empty after the last.
  std::string next() {
    if (next_ == pieces_.size()) return {};
    std::string bytes(pieces_[next_].first, '\0');
    read_ += file_.read_at(read_, bytes);
    if (hash_bytes(bytes) != pieces_[next_++].second)
      fail("{}: cannot write: the file system gave back other bytes than it was given",
           file_.name());
    return bytes;
  }

  void sync() const { file_.sync(); }

 private:
  File file_;
  std::vector<std::pair<std::size_t, std::uint64_t>> pieces_;
  std::size_t next_ = 0;
  Count size_ = 0;
  Count read_ = 0;
};

/// Holds what Arrow writes until it is taken, so that a full disk is met outside Arrow.
struct HeldBytes final : arrow::io::OutputStream {
  using OutputStream::Write;

  arrow::Status Write(const void* data, std::int64_t size) override {  // NOLINT(*-naming)
    bytes.append(static_cast<const char*>(data), size);
    total += size;
    return {};
  }
  arrow::Status Close() override { return {}; }  // NOLINT(*-naming)
  [[nodiscard]] arrow::Result<std::int64_t> Tell() const override {
    return total;
  }  // NOLINT(*-naming)
  [[nodiscard]] bool closed() const override { return false; }

  std::string bytes;
  std::int64_t total = 0;
};

/// Cuts the lines into row groups of one size, however they came.
class Encoder {
 public:
  Encoder(File file, std::shared_ptr<arrow::Schema> schema)
      : file_(std::move(file)),
        schema_(std::move(schema)),
        group_rows_(std::max(1024, (1 << 21) / schema_->num_fields())),
        writer_(
            written(parquet::arrow::FileWriter::Open(*schema_, arrow::system_memory_pool(), held_,
                                                     parquet::WriterProperties::Builder()
                                                         .memory_pool(arrow::system_memory_pool())
                                                         ->compression(parquet::Compression::SNAPPY)
                                                         ->enable_page_checksum()
                                                         ->build()))) {}

  void add(const std::shared_ptr<arrow::RecordBatch>& batch) {
    for (std::int64_t done = 0; done < batch->num_rows();) {
      waiting_.push_back(batch->Slice(done, group_rows_ - rows_));
      done += waiting_.back()->num_rows();
      rows_ += waiting_.back()->num_rows();
      if (rows_ == group_rows_) write_group();
    }
  }

  void finish() {
    if (rows_ > 0) write_group();
    written(writer_->Close());
    file_.add(held_->bytes);
    file_.sync();
    while (!file_.next().empty()) {
    }
  }

 private:
  void write_group() {
    const auto table =
        written(arrow::Table::FromRecordBatches(schema_, std::exchange(waiting_, {})));
    written(writer_->WriteTable(*written(table->CombineChunks(arrow::system_memory_pool())),
                                group_rows_));
    file_.add(std::exchange(held_->bytes, {}));
    rows_ = 0;
  }

  Pieces file_;
  std::shared_ptr<arrow::Schema> schema_;
  std::int64_t group_rows_;
  std::shared_ptr<HeldBytes> held_ = std::make_shared<HeldBytes>();
  std::unique_ptr<parquet::arrow::FileWriter> writer_;
  arrow::RecordBatchVector waiting_;
  std::int64_t rows_ = 0;
};

/// Rank 0 encodes its lines as they come. The others keep theirs on the disk until it is their
/// turn.
class ParquetWriter final : public Sink {
 public:
  ParquetWriter(const Communicator& comm, const Destination& destination, const TableBatch& empty)
      : comm_(comm),
        lock_(comm, destination.path),
        output_(comm, destination),
        schema_(to_arrow(empty, {})->schema()) {
    comm.agree([&] {
      if (comm.is_root())
        encoder_.emplace(File(output_.temporary(), O_RDWR, output_.name()), schema_);
      if (!comm.is_root()) spool_.emplace(File::scratch_beside(output_.name()));
    });
  }

  void add(const TableBatch& batch) override {
    const auto lines = to_arrow(batch, output_.name());
    if (encoder_) encoder_->add(lines);
    if (spool_)
      spool_->add(std::string_view(
          *written(arrow::ipc::SerializeRecordBatch(*lines, arrow::ipc::IpcWriteOptions()))));
  }

  void end() override {
    comm_.funnel([&] { return spool_ ? spool_->next() : std::string(); },
                 [&](std::string_view bytes) {
                   arrow::io::BufferReader message(arrow::Buffer::FromString(std::string(bytes)));
                   const auto lines =
                       written(arrow::ipc::ReadRecordBatch(schema_, nullptr, {}, &message));
                   if (encoder_) encoder_->add(lines);
                 });
    comm_.agree([&] {
      if (encoder_) encoder_->finish();
    });
    output_.publish();
  }

 private:
  Communicator comm_;
  JobLock lock_;
  AtomicFile output_;
  std::shared_ptr<arrow::Schema> schema_;
  std::optional<Encoder> encoder_;
  std::optional<Pieces> spool_;
};

}  // namespace
}  // namespace rankfold::columnar

namespace rankfold {

std::unique_ptr<Sink> parquet_writer(const Communicator& comm, const Destination& destination,
                                     const TableBatch& empty) {
  check_destination(comm, destination);
  return std::make_unique<columnar::ParquetWriter>(comm, destination, empty);
}

}  // namespace rankfold
