#include "formats/text/block_reader.hpp"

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

/// Starts a byte early within the data: the line that holds that byte is another reader's.
Range with_lead_in(Range bytes, Count data_start) {
  return {bytes.begin > data_start ? bytes.begin - 1 : data_start, bytes.end};
}

}  // namespace

BlockReader::BlockReader(const InputFile& file, Range bytes)
    : file_(file), left_(with_lead_in(bytes, file.layout.data_start)), stream_(file, left_.begin) {
  if (bytes.begin <= file.layout.data_start) return;
  std::string foreign_line;
  cut(foreign_line, 1);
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

/// Moves the next `size` bytes, and the rest of the line that the last of them is in, to `text`.
void BlockReader::cut(std::string& text, std::size_t size) {
  constexpr std::size_t step = 4096;
  text = ahead_;
  // Growing steps keep a small gzip file, whose length is unknown, from claiming a whole block.
  bool more = true;
  while (more && text.size() < size) {
    more = stream_.append_to(text, std::min(size - text.size(), 4 * text.size()) + step);
  }
  std::size_t end = std::min(size - 1, text.size());
  while (true) {
    end += first_line(std::string_view(text).substr(end)).size();
    if (end < text.size()) break;
    if (!more || end > size + max_line_bytes) {
      left_.begin += text.size();
      left_.end = left_.begin;
      return;
    }
    more = stream_.append_to(text, step);
  }
  ahead_.assign(text, end + 1);
  text.resize(end + 1);
  left_.begin += text.size();
}

}  // namespace rankfold::text
