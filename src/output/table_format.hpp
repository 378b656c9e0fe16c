#pragma once

#include <fmt/format.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "platform/files.hpp"
#include "rankfold/table.hpp"

namespace rankfold::text {

/// Turns cells into the bytes of a TSV, CSV or JSON Lines table.
class TableFormatter {
 public:
  /// The format follows the extension. Refuses one that promises something other than text.
  TableFormatter(const Path& path, std::vector<std::string> columns);

  void header();
  void text(std::string_view text);
  void number(float value);
  void integer(Count value);
  void line(const TableBatch& batch, std::size_t index);

  /// The bytes since the last clear().
  [[nodiscard]] std::string_view bytes() const { return {bytes_.data(), bytes_.size()}; }
  void clear() { bytes_.clear(); }

  /// The number of cells that were marked so that a spreadsheet does not run them.
  [[nodiscard]] Count guarded() const { return guarded_; }

  /// The first text that the format cannot hold, if there was one.
  [[nodiscard]] const std::optional<std::string>& unwritable() const { return unwritable_; }

 private:
  enum class Style { tsv, csv, json_lines };

  void append(std::string_view bytes);
  void append_number(auto value);
  void append_separated(std::string_view text);
  void append_json(std::string_view text);
  [[nodiscard]] bool needs_quotes(std::string_view text) const;
  void begin_cell();
  void end_cell();

  Style style_ = Style::tsv;
  char separator_ = '\t';
  std::vector<std::string> columns_;
  std::vector<std::string> json_keys_;  ///< With the punctuation around them.
  std::size_t column_ = 0;
  fmt::memory_buffer bytes_;
  Count guarded_ = 0;
  std::optional<std::string> unwritable_;
};

}  // namespace rankfold::text
