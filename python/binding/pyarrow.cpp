// Parquet in a build without Arrow, through rankfold/_parquet.py. These definitions take the place
// of the library's, which only refuse.

#include "core/error.hpp"
#include "ingest/sources/frame/arrow.hpp"
#include "ingest/sources/parquet/parquet.hpp"
#include "output/joined_file.hpp"
#include "output/table_writer.hpp"
#include "results.hpp"

namespace rankfold {
namespace {

namespace py = pybind11;

/// An object of rankfold._parquet, which any thread may use and let go of.
class Helper {
 public:
  Helper(const char* type, Path path, const char* trouble)
      : path_(std::move(path)), trouble_(trouble) {
    use([&](py::object& object) {
      object = py::module_::import("rankfold._parquet").attr(type)(py::bytes(path_.string()));
    });
  }
  Helper(const Helper&) = delete;
  Helper& operator=(const Helper&) = delete;

  ~Helper() {
    const PyGILState_STATE before = PyGILState_Ensure();
    Py_XDECREF(object_.release().ptr());
    PyGILState_Release(before);
  }

  void use(const std::function<void(py::object&)>& work) {
    const py::gil_scoped_acquire locked;
    try {
      work(object_);
    } catch (const py::error_already_set& error) {
      const std::string cause = py::str(error.value());
      if (error.matches(PyExc_MemoryError)) throw std::bad_alloc();
      if (error.matches(PyExc_KeyboardInterrupt)) {
        PyErr_SetInterrupt();  // For the caller, once the call has ended.
        throw Error(ExitCode::stopped, "interrupted");
      }
      if (error.matches(PyExc_ImportError)) {
        refuse("{}: Parquet needs pyarrow 15 or later ({}); install it, or use CSV", path_.string(),
               cause);
      }
      refuse("{}: {}: {}", path_.string(), trouble_, cause);
    }
  }

 private:
  Path path_;
  const char* trouble_;
  py::object object_;
};

/// Takes over the struct in a capsule of Arrow's interface.
template <class Part>
void take(const py::capsule& capsule, ingest::Owned<Part>& owner) {
  static_cast<Part&>(owner) = std::exchange(*capsule.get_pointer<Part>(), {});
}

class PyarrowSource final : public ingest::Source {
 public:
  explicit PyarrowSource(const std::string& path)
      : reader_("Reader", path, "the Parquet file is cut off, damaged or unusual") {}

  ingest::Sample sample(std::string_view /*separator*/) override {
    std::vector<std::string> names;
    std::string kinds;
    reader_.use([&](const py::object& reader) {
      for (const py::handle name : reader.attr("names")) names.push_back(name.cast<std::string>());
      kinds = reader.attr("kinds").cast<std::string>();
    });
    return {"Parquet", names, [kinds](int at) { return kinds[at] == 'n'; },
            [kinds](int at) { return kinds[at] == 't'; }};
  }

  ingest::Pieces read(const ingest::Layout& layout, Range own) override {
    for (const auto& wanted : layout.wanted) columns_.push_back(wanted.column);
    std::ranges::sort(columns_);
    reader_.use([&](const py::object& reader) {
      py::list columns;
      for (const int column : columns_) columns.append(column);
      const py::tuple rows =
          reader.attr("start")(columns, layout.batch_lines, own.begin, own.end, layout.size);
      next_row_ = rows[0].cast<Count>();
      bytes_per_row_ = layout.size / std::max<Count>(rows[1].cast<Count>(), 1);
    });
    return [this] { return next_piece(); };
  }

 private:
  struct Batch {
    ingest::Owned<ArrowSchema> schema;
    ingest::Owned<ArrowArray> array;
  };

  std::optional<ingest::Piece> next_piece() {
    const auto rows = std::make_shared<Batch>();
    reader_.use([&](const py::object& reader) {
      if (const py::tuple capsules = reader.attr("next")(); !capsules.empty()) {
        take(capsules[0], rows->schema);
        take(capsules[1], rows->array);
      }
    });
    if (rows->array.release == nullptr) return std::nullopt;
    const auto size = static_cast<Count>(rows->array.length);
    const Count first = std::exchange(next_row_, next_row_ + size);
    const auto give = [this, rows, size, first](ingest::Receiver& receiver) {
      ingest::Arena arena;
      ingest::ColumnBatch batch{.size = size, .first = first};
      for (int field = 0; field < rows->array.n_children; ++field) {
        batch.columns.resize(columns_[field] + 1);
        batch.columns.back() = arrow_cells(rows->schema, rows->array, field, {0, size}, arena);
      }
      receiver.take(batch);
    };
    return ingest::Piece{give, size * bytes_per_row_};
  }

  Helper reader_;
  std::vector<int> columns_;
  Count next_row_ = 0;
  Count bytes_per_row_ = 0;
};

/// Only the command writes tables, and only that of a build without MPI runs in Python.
class PyarrowWriter final : public TableWriter {
 public:
  PyarrowWriter(const Communicator& comm, const Destination& destination, TableBatch empty)
      : path_(destination.path),
        empty_(std::move(empty)),
        file_(comm, destination),
        writer_("Writer", path_, "cannot write Parquet") {
    RANKFOLD_ASSERT(comm.size() == 1);
  }

  void add(std::span<const TableBatch> batches) override { write(batches, false); }

  Count finish() override {
    write({}, true);
    file_.publish();
    return 0;
  }

 private:
  void write(std::span<const TableBatch> batches, bool is_last) {
    python::KeptTables lines;
    lines.begin(empty_);
    for (const TableBatch& batch : batches) {
      for (const TableBatch::Column& column : batch.columns) {
        if (const auto* texts = std::get_if<TableBatch::Texts>(&column.values))
          require_utf8(*texts, path_);
      }
      lines.add(batch);
    }
    std::string bytes;
    writer_.use([&](const py::object& writer) {
      bytes = writer.attr("add")(lines.take(), is_last).cast<std::string>();
    });
    if (!bytes.empty()) file_.append(std::array{std::string_view(bytes)});
  }

  Path path_;
  TableBatch empty_;
  JoinedFile file_;
  Helper writer_;
};

}  // namespace

void require_parquet(const Path& path) { const Helper imported("Writer", path, ""); }

std::unique_ptr<TableWriter> parquet_writer(const Communicator& comm,
                                            const Destination& destination,
                                            const TableBatch& empty) {
  return std::make_unique<PyarrowWriter>(comm, destination, empty);
}

ingest::SourceKind ingest::parquet_source() {
  return {"parquet", is_parquet_file, [](const std::string& path) -> std::unique_ptr<Source> {
            if (file_starts_with(path, encrypted_parquet)) refuse_encrypted(path);
            return std::make_unique<PyarrowSource>(path);
          }};
}

}  // namespace rankfold
