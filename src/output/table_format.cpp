#include "output/table_format.hpp"

#include <fmt/compile.h>

#include <cmath>

#include "core/error.hpp"
#include "ingest/sources/text/json.hpp"
#include "ingest/sources/text/lines.hpp"
#include "platform/output_names.hpp"

namespace rankfold::text {
namespace {

using ingest::byte_order_mark;
using ingest::is_line_end;
using ingest::is_plain_comment;
using ingest::json_string;
using ingest::starts_as_comment;

/// Whether a spreadsheet would run the text. Ids such as -5 and @name are harmless.
bool is_formula(std::string_view text) {
  return text.starts_with('=') ||
         ((text.starts_with('+') || text.starts_with('-') || text.starts_with('@')) &&
          text.find_first_of("(|!") != std::string_view::npos);
}

/// Whether the reader could take a line that starts with this cell for a comment, or strip it.
bool is_unsafe_line_start(std::string_view text) {
  return is_plain_comment(text) || (starts_as_comment(text) && is_digits(text.substr(1))) ||
         text.starts_with(byte_order_mark);
}

}  // namespace

TableFormatter::TableFormatter(const Path& path, std::vector<std::string> columns)
    : columns_(std::move(columns)) {
  const NamedFormat named = format_named(path);
  if (named == NamedFormat::hdf5 || named == NamedFormat::parquet || named == NamedFormat::other) {
    refuse("{}: a table cannot be written as {}; name a .tsv, .csv, .jsonl or .parquet file",
           path.string(), path.extension().string());
  }
  if (named == NamedFormat::csv) {
    style_ = Style::csv;
    separator_ = ',';
  } else if (named == NamedFormat::json_lines) {
    style_ = Style::json_lines;
    separator_ = ',';
    for (const std::string& column : columns_) {
      json_keys_.push_back(fmt::format("{}\"{}\":", json_keys_.empty() ? "{" : "", column));
    }
  }
}

inline void TableFormatter::append(std::string_view bytes) {
  const std::size_t start = bytes_.size();
  bytes_.resize(start + bytes.size());
  std::ranges::copy(bytes, bytes_.data() + start);
}

inline void TableFormatter::append_number(auto value) {
  std::array<char, 32> digits{};
  append({digits.data(), fmt::format_to(digits.data(), FMT_COMPILE("{}"), value)});
}

inline void TableFormatter::begin_cell() {
  if (style_ == Style::json_lines) append(json_keys_[column_]);
}

inline void TableFormatter::end_cell() {
  if (++column_ < columns_.size()) {
    bytes_.push_back(separator_);
    return;
  }
  if (style_ == Style::json_lines) bytes_.push_back('}');
  bytes_.push_back('\n');
  column_ = 0;
}

inline bool TableFormatter::needs_quotes(std::string_view text) const {
  if (text.empty()) return false;
  if (text.front() == '"' || is_blank(text.front()) || is_blank(text.back())) return true;
  if (column_ == 0 && is_unsafe_line_start(text)) return true;
  // Spreadsheets may split a CSV line at semicolons and tabs too, and then run what follows.
  return std::ranges::any_of(text, [&](char byte) {
    return byte == '\t' || is_line_end(byte) ||
           (style_ == Style::csv && (byte == ',' || byte == '"' || byte == ';'));
  });
}

inline void TableFormatter::append_separated(std::string_view text) {
  const bool quoted = needs_quotes(text);
  if (quoted) bytes_.push_back('"');
  if (style_ == Style::csv && is_formula(text)) {
    bytes_.push_back('\'');
    ++guarded_;
  }
  if (!quoted) {
    append(text);
    return;
  }
  for (const char byte : text) {
    if (byte == '"') bytes_.push_back('"');
    bytes_.push_back(byte);
  }
  bytes_.push_back('"');
}

void TableFormatter::append_json(std::string_view text) {
  const auto is_plain = [](unsigned char byte) {
    return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
  };
  if (std::ranges::all_of(text, is_plain)) {
    bytes_.push_back('"');
    append(text);
    bytes_.push_back('"');
  } else if (const std::optional<std::string> escaped = json_string(text)) {
    append(*escaped);
  } else if (!unwritable_) {
    unwritable_ = text;
  }
}

void TableFormatter::header() {
  if (style_ == Style::json_lines) return;
  for (const std::string& column : columns_) text(column);
}

void TableFormatter::text(std::string_view text) {
  begin_cell();
  if (style_ == Style::json_lines) {
    append_json(text);
  } else {
    append_separated(text);
  }
  end_cell();
}

void TableFormatter::number(float value) {
  begin_cell();
  if (style_ == Style::json_lines && !std::isfinite(value)) {
    append("null");
  } else if (value >= 1 && value <= 100 && value == static_cast<float>(static_cast<int>(value))) {
    append_number(static_cast<int>(value));  // As most ratings are, and several times as fast.
  } else {
    append_number(value);
  }
  end_cell();
}

void TableFormatter::integer(Count value) {
  begin_cell();
  append_number(value);
  end_cell();
}

void TableFormatter::line(const TableBatch& batch, std::size_t index) {
  for (const TableBatch::Column& column : batch.columns) {
    if (const auto* texts = std::get_if<TableBatch::Texts>(&column.values)) {
      text((*texts)[index]);
    } else if (const auto* numbers = std::get_if<TableBatch::Numbers>(&column.values)) {
      number((*numbers)[index]);
    } else {
      integer(std::get<TableBatch::Integers>(column.values)[index]);
    }
  }
}

}  // namespace rankfold::text
