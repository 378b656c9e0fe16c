#pragma once

#include <string_view>
#include <vector>

#include "ingest/sources/text/cells.hpp"
#include "ingest/sources/text/json.hpp"

namespace rankfold::ingest {

/// Cuts the records of a file into the cells that its layout has.
class RecordCutter {
 public:
  explicit RecordCutter(const Layout& layout)
      : layout_(layout), splitter_(layout.separator), second_splitter_(layout.separator) {}

  /// The record at the start of `text`. Throws BadLine, with `offset`, if it is too long.
  std::string_view record_at(std::string_view text, Count offset);

  /// Ids may start with '#' or '%', so a line that does is data if it has everything that data has.
  bool is_comment(std::string_view record);

  /// No cells for a record without data. They are valid until the next call. Throws an Error with
  /// the cause if the record is bad.
  Cells cut(std::string_view record);

 private:
  [[nodiscard]] bool fits(Cells cells) const;
  Cells cut_table(std::string_view record);

  const Layout& layout_;
  CellSplitter splitter_;
  CellSplitter second_splitter_;
  JsonSplitter json_;
};

}  // namespace rankfold::ingest
