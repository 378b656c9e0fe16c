#pragma once

#include <string>
#include <vector>

#include "ingest/columns/data_file.hpp"
#include "ingest/columns/roles.hpp"

namespace rankfold::text {

enum class Format { table, json_lines, matrix_market, netflix, adjacency };

enum class Compression { none, gzip, zstd };

/// The size line of a Matrix Market file.
struct MatrixSize {
  Count rows = 0;
  Count columns = 0;
  Count entries = 0;
};

/// All that is needed to parse any line of a file without having seen the lines before it.
struct Layout {
  Format format = Format::table;
  Count data_start = 0;   ///< The offset, after decompression, of the first line past the header.
  std::string separator;  ///< As CellSplitter takes it.
  std::string header;     ///< The line itself, which `cat` of several parts repeats.
  Columns columns;        ///< From `width` on, those of the file's folders.
  std::vector<std::string> keys;  ///< JSON Lines and features: the name of each cell.
  std::size_t min_width = 0;      ///< A line has at least this many cells,
  std::size_t width = 0;          ///< and any past this many are empty.
  bool decimal_comma = false;
  bool numeric_ids = false;  ///< Lines start with a whole number, so "#7,…" is commented out.
  bool symmetric = false;
  MatrixSize declared;
  InputFacts facts;  ///< Without a description for a file with no lines to go by.

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & format & data_start & separator & header & columns & keys & min_width & width;
    archive & decimal_comma & numeric_ids & symmetric & facts;
    archive & declared.rows & declared.columns & declared.entries;
  }
};

struct InputFile : DataFile {
  Count size = 0;  ///< On disk.
  Compression compression = Compression::none;
  Layout layout{};

  [[nodiscard]] bool is_compressed() const { return compression != Compression::none; }

  template <class Archive>
  void serialize(Archive& archive, unsigned version) {
    DataFile::serialize(archive, version);
    archive & size & compression & layout;
  }
};

}  // namespace rankfold::text
