#include "core/error.hpp"
#include "ingest/text/block_reader.hpp"
#include "ingest/text/record_cutter.hpp"
#include "ingest/text/separator.hpp"
#include "ingest/text/sniff.hpp"
#include "ingest/text/text_reader.hpp"

namespace rankfold::text {
namespace {

/// Whether the first row names its ids, or has a word above a column of numbers.
bool starts_with_names(Rows rows, Side side) {
  const std::vector<std::string>& cells = rows[0].cells;
  if (cells[0].empty() || column_named(cells, "id") != no_column ||
      fit(cells[id_column(cells, side)], role_of(side)) == Fit::certain) {
    return true;
  }
  for (std::size_t column = 0; column < cells.size(); ++column) {
    const auto is_text = [](std::string_view cell) {
      return !is_number(cell) && !is_missing(cell);
    };
    if (is_text(cells[column]) && any_in_column(rows.subspan(1), column, is_number) &&
        !any_in_column(rows.subspan(1), column, is_text)) {
      return true;
    }
  }
  return fit(cells[0], role_of(side)) >= Fit::likely;
}

Layout sniff_features(Rows sample, Side side, const ReadOptions& options) {
  const std::vector<Row> lines = without_comments(sample);
  if (lines.empty()) return {};
  Layout layout{.facts = {.description = "features"}};
  if (is_json(lines)) {
    layout.format = Format::json_lines;
    json_rows(lines, layout.keys, false);
  } else {
    layout.separator = parse_separator(options.separator);
    if (layout.separator.empty()) layout.separator = guess_any_separator(lines);
    const std::vector<Row> rows = split_rows(lines, layout.separator);
    if (rows.empty() || layout.separator.empty())
      refuse("expected an id and then its features, in fields with a usual separator");
    layout.keys = rows[0].cells;
    if (starts_with_names(rows, side)) {
      layout.header = rows[0].line;
      layout.data_start = rows[0].end;
    } else {
      for (std::size_t i = 0; i < layout.keys.size(); ++i)
        layout.keys[i] = fmt::format("column {}", i + 1);
    }
    layout.numeric_ids = all_in_column(Rows(rows).subspan(1), 0, is_digits);
    const std::string& id = layout.keys[id_column(layout.keys, side)];
    if (layout.numeric_ids && (id.empty() || id == "Unnamed: 0")) {
      refuse(
          "the first column has no name, and may only number the lines; name the column of the ids "
          "\"id\"");
    }
    layout.min_width = layout.keys.size();
  }
  layout.width = layout.keys.size();
  return layout;
}

/// The cells of a block, column by column.
class FeatureBlock {
 public:
  void parse(const Block& block, Side side) {
    const InputFile& file = *block.file;
    std::vector<std::string> names = file.layout.keys;
    names.insert(names.end(), file.keys.begin(), file.keys.end());
    cells_.assign(names.size(), {});
    id_ = id_column(names, side);
    RecordCutter cutter(file.layout, true);
    for (std::size_t at = 0; at < block.text().size(); ++at) {
      try {
        const std::string_view record =
            cutter.record_at(block.text().substr(at), block.offset + at);
        if (!cutter.is_comment(without_mark(record))) add(cutter.cut(without_mark(record)), file);
        at += record.size();
      } catch (const Error& error) {
        throw BadLine(block.offset + at, error.what());
      }
    }
    views_.assign(names.size(), {});
    for (std::size_t column = 0; column < names.size(); ++column) {
      for (std::size_t i = 0; i < cells_[column].size(); ++i)
        views_[column].push_back(cells_[column][i]);
      if (column != id_)
        table.columns.push_back({names[column], std::span<const std::string_view>(views_[column])});
    }
    table.ids = views_[id_];
  }

  FeatureColumns table;

 private:
  void add(Cells cells, const InputFile& file) {
    const std::size_t width = file.layout.width;
    for (std::size_t column = 0; !cells.empty() && column < cells_.size(); ++column) {
      IdList& own = cells_[column];
      const std::string_view cell = column < width ? cells[column] : file.values[column - width];
      own.push_back(cell);
      // Between semicolons, a comma is the decimal mark.
      if (column != id_ && file.layout.separator == ";" && may_group_thousands(cell, ','))
        own.bytes[own.bytes.size() - 4] = '.';
    }
  }

  std::size_t id_ = 0;
  std::vector<IdList> cells_;
  std::vector<std::vector<std::string_view>> views_;
};

}  // namespace
}  // namespace rankfold::text

namespace rankfold {

void read_text_features(const Communicator& comm, std::span<const DataFile> files, Side side,
                        const ReadOptions& options, const FeatureVisitor& visit) {
  FileWatch watch;
  const auto found = examine_all(comm, files, watch, [&](const DataFile& file) {
    return text::sniff(file, options, [&](text::Rows sample) {
      return text::sniff_features(sample, side, options);
    });
  });
  text::ShareBlocks blocks(found, comm.share_of(text::total_size(found)));
  for (text::Block block;;) {
    text::FeatureBlock parsed;
    bool has_block = false;
    agree_on_reading(comm, watch, [&] {
      has_block = blocks.next(block, text::max_line_bytes);
      try {
        if (has_block) parsed.parse(block, side);
      } catch (const text::BadLine& fault) {
        text::refuse_line(*block.file, fault);
      }
    });
    if (!comm.any(has_block)) break;
    visit(parsed.table);
  }
  comm.agree([&] { watch.check(); });
}

}  // namespace rankfold
