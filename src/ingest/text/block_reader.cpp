#include "ingest/text/block_reader.hpp"

namespace rankfold::text {
namespace {

/// The last `item:` line's id in `lines`, or nothing.
std::string_view last_item(std::string_view lines) {
  for (std::size_t colon = 0; (colon = lines.rfind(':')) != std::string_view::npos;) {
    const std::size_t start = lines.find_last_of("\r\n", colon) + 1;
    const std::string_view item = netflix_item(first_line(lines.substr(start)));
    if (!item.empty()) return item;
    lines = lines.substr(0, start);
  }
  return {};
}

/// The item that the line at `offset` belongs to.
std::string item_before(const InputFile& file, Count offset) {
  while (offset > 0) {
    const Count start = offset - std::min<Count>(offset, 2 * max_line_bytes);
    std::string window;
    ByteStream(file, start).append_to(window, offset - start);
    const std::size_t partial = start == 0 ? 0 : first_line(window).size();
    const std::string_view item = last_item(std::string_view(window).substr(partial));
    if (!item.empty() || partial > max_line_bytes) return std::string(item);
    offset = start + partial;
  }
  return {};
}

/// Splits only what can have records of several lines.
CellSplitter splitter_for(const Layout& layout) {
  return CellSplitter(layout.format == Format::table ? layout.separator : "");
}

/// A place at or shortly before `offset` where a record starts for certain.
///
/// Records are limited in length, and where one ends depends only on where it starts. So a line
/// starts a record if no line within that limit before it would start one that covers it. In a file
/// that is made to have no such line, a rank has to pass over everything before its share.
Count record_start_before(const InputFile& file, Count offset) {
  const Layout& layout = file.layout;
  if (offset <= layout.data_start) return layout.data_start;
  const Count start = offset - std::min<Count>(offset - layout.data_start, 3 * max_line_bytes);
  std::string window;
  ByteStream(file, start).append_to(window, offset - start + max_line_bytes + 1);
  CellSplitter splitter = splitter_for(layout);
  std::size_t line = start == layout.data_start ? 0 : first_line(window).size() + 1;
  std::size_t covered = line == 0 ? 0 : line + max_line_bytes;
  Count found = layout.data_start;
  while (line < std::min<Count>(offset - start, window.size())) {
    const std::string_view rest = std::string_view(window).substr(line);
    if (line >= covered) found = start + line;
    covered = std::max(covered, line + splitter.record_at(rest, layout.width).size() + 1);
    line += first_line(rest).size() + 1;
  }
  return found;
}

}  // namespace

BlockReader::BlockReader(const InputFile& file, Range bytes)
    : file_(file),
      splitter_(splitter_for(file.layout)),
      left_{record_start_before(file, bytes.begin), bytes.end},
      stream_(file, left_.begin) {
  for (std::string foreign; left_.begin < std::min(bytes.begin, left_.end);)
    cut(foreign, std::min<Count>(bytes.begin - left_.begin, max_line_bytes));
  if (file.layout.format == Format::netflix) item_ = item_before(file, left_.begin);
}

bool BlockReader::next(Block& block, std::size_t size) {
  if (left_.begin >= left_.end) return false;
  block.file = &file_;
  block.offset = left_.begin;
  block.item = item_;
  cut(block.padded_text, std::min<Count>(size, left_.size()));
  block.padded_text.append(Block::padding, '\n');
  if (file_.layout.format == Format::netflix) {
    if (const std::string_view item = last_item(block.text()); !item.empty()) item_ = item;
  }
  return true;
}

/// Moves the next `size` bytes, and the rest of the record that the last of them is in, to `text`.
void BlockReader::cut(std::string& text, std::size_t size) {
  constexpr std::size_t step = 4096;
  text = ahead_;
  bool more = true;
  // Growing steps keep a small compressed file, of unknown length, from claiming a whole block.
  const auto read_up_to = [&](std::size_t length) {
    while (more && text.size() < length)
      more = stream_.append_to(text, std::min(length - text.size(), 4 * text.size()) + step);
  };
  read_up_to(size);
  std::size_t end = std::min(size - 1, text.size());
  while ((end += first_line(std::string_view(text).substr(end)).size()) == text.size() && more &&
         end <= size + max_line_bytes) {
    read_up_to(end + 1);
  }
  for (std::size_t at = 0; file_.layout.format == Format::table; ++at) {
    const std::size_t quote = std::string_view(text).substr(0, end).find('"', at);
    if (quote == std::string_view::npos) break;
    std::size_t start = quote;
    while (start > at && !is_line_end(text[start - 1])) --start;
    const std::string_view line = first_line(std::string_view(text).substr(start));
    at = start + line.size();
    if (!may_continue(line)) continue;
    read_up_to(start + max_line_bytes + 1);
    at = start +
         splitter_.record_at(std::string_view(text).substr(start), file_.layout.width).size();
    end = std::max(end, at);
  }
  if (end < text.size()) {
    ahead_.assign(text, end + 1);
    text.resize(end + 1);
  } else {
    left_.end = 0;
  }
  left_.begin += text.size();
}

bool ShareBlocks::next(Block& block, std::size_t size) {
  for (; !files_.empty(); file_start_ += files_[0].size, files_ = files_.subspan(1)) {
    const InputFile& file = files_[0];
    const Range mine = Range{file_start_, file_start_ + file.size}.within(share_);
    const bool is_mine =
        file.is_compressed() ? mine.contains(file_start_ + file.size / 2) : !mine.empty();
    if (!is_mine || file.layout.facts.description.empty()) continue;
    try {
      if (!reader_) {
        reader_.emplace(file, file.is_compressed()
                                  ? Range{0, std::numeric_limits<Count>::max()}
                                  : Range{mine.begin - file_start_, mine.end - file_start_});
      }
      if (reader_->next(block, size)) return true;
    } catch (const BadLine& fault) {
      refuse_line(file, fault);
    }
    reader_.reset();
  }
  return false;
}

Count total_size(std::span<const InputFile> files) {
  Count size = 0;
  for (const InputFile& file : files) size += file.size;
  return size;
}

}  // namespace rankfold::text
