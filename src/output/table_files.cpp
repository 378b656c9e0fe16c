#include "output/table_files.hpp"

#include "core/error.hpp"
#include "core/units.hpp"
#include "ingest/sources/parquet/parquet.hpp"
#include "output/table_writer.hpp"
#include "platform/file_set.hpp"
#include "platform/output_names.hpp"

namespace rankfold {
namespace {

/// Writes each table to the file that destination_of() names.
class WritingSink : public Sink {
 public:
  WritingSink(std::shared_ptr<const Runtime> ranks, Path path, bool overwrite)
      : runtime(std::move(ranks)), path_(std::move(path)), overwrite_(overwrite) {}

  void announce(const TableSet& tables) override {
    abandon_table();
    if (is_parquet()) require_parquet(path_);
    destination = runtime->made_from(tables.origins).destination(path_, overwrite_, tables.sources);
  }

  void begin(const TableBatch& empty) final {
    writer_ = (is_parquet() ? parquet_writer : text_writer)(runtime->comm,
                                                            destination_of(empty.name), empty);
  }

  void add(const TableBatch& batch) final { writer_->add({&batch, 1}); }
  void add_several(std::span<const TableBatch> batches) final { writer_->add(batches); }

  void end() final {
    const Count guarded = std::exchange(writer_, nullptr)->finish();
    if (guarded == 0) return;
    runtime->notify.warn(
        "{} that a spreadsheet would run as a formula got a leading ' and stay text; "
        "write .tsv for exact ids",
        plural(guarded, "id"));
  }

 protected:
  [[nodiscard]] virtual Destination destination_of(const std::string& table) const = 0;

  [[nodiscard]] bool is_parquet() const { return format_named(path_) == NamedFormat::parquet; }

  void abandon_table() { writer_.reset(); }

  std::shared_ptr<const Runtime> runtime;
  Destination destination;

 private:
  Path path_;
  bool overwrite_;
  std::unique_ptr<TableWriter> writer_;
};

class FileSink final : public WritingSink {
 public:
  using WritingSink::WritingSink;

  void announce(const TableSet& tables) override {
    WritingSink::announce(tables);
    if (tables.names.size() == 1) return;
    refuse("{} gives {}, and a file holds one; write them to a folder", tables.call,
           plural(tables.names.size(), "table"));
  }

 private:
  [[nodiscard]] Destination destination_of(const std::string& /*table*/) const override {
    return destination;
  }
};

class FolderSink final : public WritingSink {
 public:
  using WritingSink::WritingSink;
  ~FolderSink() override { abandon_table(); }  // The set then clears up after it.

  void announce(const TableSet& tables) override {
    WritingSink::announce(tables);
    const NamedFormat named = format_named(destination.path);
    if (!is_parquet() && named != NamedFormat::none && named != NamedFormat::tsv) {
      refuse(
          "{}: {} writes a folder of .tsv files, or of Parquet files if its name ends in .parquet",
          destination.path.string(), tables.call);
    }
    const std::string extension = this->extension();
    std::vector<std::string> names = tables.names;
    for (std::string& name : names) name += extension;
    const auto has_name = [names, extension,
                           is_related = tables.is_related](const std::string& name) {
      if (!is_related) return std::ranges::count(names, name) > 0;
      return name.ends_with(extension) && is_related(Path(name).stem().string());
    };
    std::vector<std::string> headers(tables.first_columns.size());
    std::ranges::transform(tables.first_columns, headers.begin(), [](const auto& columns) {
      return fmt::format("{}", fmt::join(columns, "\t"));
    });
    files_.reset();
    files_ = std::make_unique<FileSet>(
        runtime->comm, destination,
        FileSet::Kind{.name = tables.call,
                      .has_name = has_name,
                      .headers = is_parquet() ? std::vector<std::string>{"PAR1"} : headers},
        names);
  }

  void finish() override { std::exchange(files_, nullptr)->publish(); }

 private:
  [[nodiscard]] std::string extension() const { return is_parquet() ? ".parquet" : ".tsv"; }

  [[nodiscard]] Destination destination_of(const std::string& table) const override {
    return files_->member(table + extension());
  }

  std::unique_ptr<FileSet> files_;
};

}  // namespace

std::unique_ptr<Sink> sink_to_file(std::shared_ptr<const Runtime> runtime, const Path& path,
                                   bool overwrite) {
  return std::make_unique<FileSink>(std::move(runtime), path, overwrite);
}

std::unique_ptr<Sink> sink_to_folder(std::shared_ptr<const Runtime> runtime, const Path& folder,
                                     bool overwrite) {
  return std::make_unique<FolderSink>(std::move(runtime), folder, overwrite);
}

}  // namespace rankfold
