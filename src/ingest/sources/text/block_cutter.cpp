#include "ingest/sources/text/block_cutter.hpp"

#include <charconv>

#include "core/error.hpp"
#include "ingest/sources/text/plain_line.hpp"
#include "ingest/sources/text/record_cutter.hpp"

namespace rankfold::ingest {
namespace {

/// Few enough that their cells and their text stay in the nearest cache.
constexpr std::size_t lines_at_a_time = 512;

void check_index(std::string_view cell, std::string_view kind, Count limit) {
  Count index = 0;
  std::from_chars(cell.data(), cell.data() + cell.size(), index);
  if (!is_digits(cell) || index < 1 || index > limit) {
    refuse("{} {} is not between 1 and the declared {}", kind, shown(cell), limit);
  }
}

class BlockCutter {
 public:
  BlockCutter(const TextBlock& block, const Layout& layout, Receiver& receiver)
      : block_(block), layout_(layout), receiver_(receiver), cutter_(layout), cells_(layout.width) {
    if (layout.format == Format::netflix) cells_.push_back(block.item);
    for (const Layout::Wanted& wanted : layout.wanted) columns_.push_back({wanted.column});
  }

  Count run() {
    const std::span own_cells = std::span(cells_).first(layout_.width);
    const std::string_view separator = layout_.separator;
    const bool may_be_plain = layout_.width > 1 && !separator.empty();
    const std::string_view text = block_.text;
    const char* const stop = text.data() + size_without_totals();
    place_ = block_.offset;
    for (const char* line = text.data(); line < stop;) {
      place_ = block_.offset + (line - text.data());
      const char* end = may_be_plain ? split_plain_line(line, separator, own_cells) : nullptr;
      try {
        if (end != nullptr && std::cmp_less_equal(end - line, max_line_bytes) &&
            std::string_view(line, end) != layout_.header) {
          add_line();
        } else {
          end = line + cutter_.record_at(text.substr(line - text.data()), place_).size();
          add_record(without_mark({line, end}));
        }
      } catch (const Error& error) {
        receiver_.tally.add_bad({.place = place_, .cause = error.what()});
        if (receiver_.tally.bad > receiver_.most_bad_lines) break;
      }
      line = end + (end[0] == '\r' && end[1] == '\n' ? 2 : 1);
      if (size_ >= lines_at_a_time && !flush()) break;
    }
    flush();
    return place_;
  }

 private:
  struct Gathered {
    int position;
    std::vector<std::string_view> cells{};
  };

  /// A file's last line is a row of totals if it starts with such a word, and has no other words.
  std::size_t size_without_totals() {
    const std::string_view text = block_.text;
    if (layout_.format != Format::table || layout_.width < 2 ||
        text.size() > block_.size + max_line_bytes)
      return block_.size;
    const std::size_t last = text.find_last_not_of(" \t\r\n" + layout_.separator);
    const std::size_t start = text.find_last_of("\r\n", last) + 1;
    CellSplitter splitter(layout_.separator);
    if (last == text.npos || start >= block_.size ||
        !splitter.split(first_line(text.substr(start))))
      return block_.size;
    const auto is_no_word = [](std::string_view cell) {
      return is_number(cell) || is_missing(cell) || is_total(cell) || cell == "-";
    };
    if (!is_total(splitter.cells()[0]) || !std::ranges::all_of(splitter.cells(), is_no_word))
      return block_.size;
    ++receiver_.tally.totals;
    return start;
  }

  [[gnu::always_inline]] void gather() {
    if (size_ == places_.size()) {
      places_.resize(2 * size_ + 1);
      for (Gathered& column : columns_) column.cells.resize(places_.size());
    }
    const std::size_t line = size_++;
    places_[line] = place_;
    for (Gathered& column : columns_) column.cells[line] = cells_[column.position];
  }

  [[gnu::always_inline]] void add_line() {
    layout_.format == Format::matrix_market ? add_matrix_entry() : gather();
  }

  void add_matrix_entry() {
    ++receiver_.tally.records;
    check_index(cells_[0], "row", layout_.declared.rows);
    check_index(cells_[1], "column", layout_.declared.columns);
    gather();
    if (!layout_.symmetric || cells_[0] == cells_[1]) return;
    std::swap(cells_[0], cells_[1]);
    gather();
  }

  void add_record(std::string_view record) {
    if (record != layout_.header && cutter_.is_comment(record)) {
      ++receiver_.tally.comments;
      return;
    }
    if (layout_.format == Format::netflix && !netflix_item(record).empty()) {
      // Skipping the line would give its ratings to the item before.
      if (record.find('\0') != record.npos)
        throw BadLine(place_, "the item id contains a NUL byte");
      cells_[layout_.width] = netflix_item(record);
      return;
    }
    const Cells cells = cutter_.cut(record);
    if (cells.empty()) return;
    // The cutter reuses the memory of those that it had to rewrite.
    const auto lasting = [&](std::string_view cell) {
      const std::less<const char*> is_before;
      const bool is_in_record = !is_before(cell.data(), record.data()) &&
                                is_before(cell.data(), record.data() + record.size());
      return is_in_record ? cell : arena_.keep(cell);
    };
    if (layout_.format == Format::adjacency) {
      cells_[0] = lasting(cells[0]);
      for (const std::string_view item : cells.subspan(1)) {
        cells_[1] = lasting(item);
        if (!item.empty()) gather();
      }
      return;
    }
    for (std::size_t i = 0; i < layout_.width; ++i)
      cells_[i] = i < cells.size() && !cells[i].empty() ? lasting(cells[i]) : "";
    add_line();
  }

  bool flush() {
    if (size_ == 0) return true;
    batch_.size = std::exchange(size_, 0);
    batch_.places = std::span(places_).first(batch_.size);
    batch_.columns.resize(cells_.size());
    for (const Gathered& column : columns_)
      batch_.columns[column.position].values = std::span(column.cells).first(batch_.size);
    const bool wants_more = receiver_.take(batch_);
    arena_.clear();
    return wants_more;
  }

  const TextBlock& block_;
  const Layout& layout_;
  Receiver& receiver_;
  RecordCutter cutter_;
  std::vector<std::string_view> cells_;  ///< A line's own, and then the one that it shares.
  Count place_ = 0;
  std::vector<Gathered> columns_;
  std::vector<Count> places_;
  std::size_t size_ = 0;
  Arena arena_;
  ColumnBatch batch_{.is_trimmed = true};
};

}  // namespace

Count cut_block(const TextBlock& block, const Layout& layout, Receiver& receiver) {
  return BlockCutter(block, layout, receiver).run();
}

}  // namespace rankfold::ingest
