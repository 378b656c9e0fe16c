#include <absl/strings/ascii.h>
#include <fmt/compile.h>

#include <cmath>

#include "core/error.hpp"
#include "core/parallel.hpp"
#include "ingest/sources/text/json.hpp"
#include "ingest/sources/text/lines.hpp"
#include "output/joined_file.hpp"
#include "output/table_writer.hpp"
#include "platform/output_names.hpp"

namespace rankfold {
namespace {

/// Whether a spreadsheet would run the text. Ids such as -5 and @name are harmless.
bool is_formula(std::string_view text) {
  return text.starts_with('=') ||
         ((text.starts_with('+') || text.starts_with('-') || text.starts_with('@')) &&
          text.find_first_of("(|!") != std::string_view::npos);
}

/// Whether the reader could take a line that starts with this cell for a comment, or strip it.
bool is_unsafe_line_start(std::string_view cell) {
  return ingest::is_plain_comment(cell) ||
         (ingest::starts_as_comment(cell) && is_digits(cell.substr(1))) ||
         cell.starts_with(ingest::byte_order_mark);
}

/// What lies between the cells of a table.
struct Punctuation {
  Path path;
  NamedFormat format = format_named(path);
  std::vector<std::string> before;  ///< Each column.
  std::string_view line_end = format == NamedFormat::json_lines ? "}\n" : "\n";

  Punctuation(Path of, const TableBatch& empty) : path(std::move(of)) {
    if (format == NamedFormat::hdf5 || format == NamedFormat::other) {
      refuse("{}: a table cannot be written as {}; name a .tsv, .csv, .jsonl or .parquet file",
             path.string(), path.extension().string());
    }
    for (const TableBatch::Column& column : empty.columns) {
      before.push_back(format == NamedFormat::json_lines
                           ? fmt::format("{}\"{}\":", before.empty() ? '{' : ',', column.name)
                       : before.empty()             ? ""
                       : format == NamedFormat::csv ? ","
                                                    : "\t");
    }
  }
};

/// Turns one batch at a time into bytes.
class alignas(128) Formatter {
 public:
  Count guarded = 0;  ///< The cells so far that a spreadsheet would have run.

  explicit Formatter(const Punctuation& marks)
      : marks_(marks),
        is_csv_(marks.format == NamedFormat::csv),
        is_json_(marks.format == NamedFormat::json_lines) {}

  /// Valid until the next call.
  std::string_view operator()(const TableBatch& batch) {
    bytes_.clear();
    for (std::size_t line = 0, lines = batch.size(); line < lines; ++line) {
      for (std::size_t c = 0; c < batch.columns.size(); ++c) {
        for (const char byte : marks_.before[c]) bytes_.push_back(byte);
        const auto& values = batch.columns[c].values;
        if (const auto* texts = std::get_if<TableBatch::Texts>(&values)) {
          is_json_ ? append_json((*texts)[line]) : append_separated((*texts)[line], c == 0);
        } else if (const auto* numbers = std::get_if<TableBatch::Numbers>(&values)) {
          append_float((*numbers)[line]);
        } else {
          append_number(std::get<TableBatch::Integers>(values)[line]);
        }
      }
      for (const char byte : marks_.line_end) bytes_.push_back(byte);
    }
    return {bytes_.data(), bytes_.size()};
  }

 private:
  void append(std::string_view bytes) {
    const std::size_t start = bytes_.size();
    bytes_.resize(start + bytes.size());
    std::ranges::copy(bytes, bytes_.data() + start);
  }

  void append_number(auto value) {
    constexpr std::size_t longest = 32;
    bytes_.reserve(bytes_.size() + longest);
    bytes_.resize(fmt::format_to(bytes_.end(), FMT_COMPILE("{}"), value) - bytes_.begin());
  }

  void append_float(float value) {
    if (is_json_ && !std::isfinite(value)) return append("null");
    // As most ratings are, and several times as fast.
    if (value >= 1 && value <= 100 && value == static_cast<float>(static_cast<int>(value)))
      return append_number(static_cast<int>(value));
    append_number(value);
  }

  [[nodiscard]] bool needs_quotes(std::string_view cell, bool is_first) const {
    if (cell.empty()) return false;
    if (cell.front() == '"' || is_blank(cell.front()) || is_blank(cell.back())) return true;
    if (is_first && is_unsafe_line_start(cell)) return true;
    // Spreadsheets may split a CSV line at semicolons and tabs too, and then run what follows.
    return std::ranges::any_of(cell, [&](char byte) {
      return byte == '\t' || ingest::is_line_end(byte) ||
             (is_csv_ && (byte == ',' || byte == '"' || byte == ';'));
    });
  }

  /// Copies a cell, and keeps it if it has only letters and digits, as most ids do.
  bool append_if_plain(std::string_view cell) {
    bytes_.reserve(bytes_.size() + cell.size());
    char* out = bytes_.end();
    for (const char byte : cell) {
      if (!absl::ascii_isalnum(byte)) return false;
      *out++ = byte;
    }
    bytes_.resize(out - bytes_.begin());
    return true;
  }

  void append_separated(std::string_view cell, bool is_first) {
    if (append_if_plain(cell)) return;
    const bool quoted = needs_quotes(cell, is_first);
    if (quoted) bytes_.push_back('"');
    if (is_csv_ && is_formula(cell)) {
      bytes_.push_back('\'');
      ++guarded;
    }
    if (!quoted) return append(cell);
    for (const char byte : cell) {
      if (byte == '"') bytes_.push_back('"');
      bytes_.push_back(byte);
    }
    bytes_.push_back('"');
  }

  void append_json(std::string_view cell) {
    const auto is_plain = [](unsigned char byte) {
      return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
    };
    if (std::ranges::all_of(cell, is_plain)) {
      bytes_.push_back('"');
      append(cell);
      bytes_.push_back('"');
    } else if (const std::optional<std::string> escaped = ingest::json_string(cell)) {
      append(*escaped);
    } else {
      refuse("{}: id {} is not UTF-8, which JSON requires; write a .tsv file instead",
             marks_.path.string(), shown(cell));
    }
  }

  const Punctuation& marks_;
  bool is_csv_;
  bool is_json_;
  fmt::memory_buffer bytes_;
};

class TextWriter final : public TableWriter {
 public:
  TextWriter(const Communicator& comm, const Destination& destination, const TableBatch& empty)
      : comm_(comm), marks_(destination.path, empty), file_(comm, destination) {
    if (!comm.is_root() || marks_.format == NamedFormat::json_lines) return;
    TableBatch header;
    for (const TableBatch::Column& column : empty.columns)
      header.columns.push_back({{}, TableBatch::Texts{column.name}});
    add({&header, 1});
  }

  void add(std::span<const TableBatch> batches) override {
    while (formatters_.size() < batches.size()) formatters_.emplace_back(marks_);
    std::vector<std::string_view> pieces(batches.size());
    parallel_for(batches.size(),
                 [&](std::size_t i, int) { pieces[i] = formatters_[i](batches[i]); });
    file_.append(pieces);
  }

  Count finish() override {
    file_.publish();
    Count guarded = 0;
    for (const Formatter& formatter : formatters_) guarded += formatter.guarded;
    return comm_.sum(guarded);
  }

 private:
  Communicator comm_;
  Punctuation marks_;
  JoinedFile file_;
  std::vector<Formatter> formatters_;
};

}  // namespace

std::unique_ptr<TableWriter> text_writer(const Communicator& comm, const Destination& destination,
                                         const TableBatch& empty) {
  return std::make_unique<TextWriter>(comm, destination, empty);
}

}  // namespace rankfold
