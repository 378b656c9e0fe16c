// A plain file is read in ranges of bytes, each of which holds the records that start in it. A
// compressed one cannot be entered midway: one thread at a time unpacks it, and all threads cut it.

#include <atomic>

#include "ingest/sources/text/block_cutter.hpp"
#include "ingest/sources/text/first_lines.hpp"

namespace rankfold::ingest {
namespace {

/// Enough to tell where any record ends.
constexpr Count look_ahead = max_line_bytes + 1;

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
std::string item_before(const TextFile& file, Count offset) {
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

/// The first place from `target` on where a record starts. Unless one is known to start the text,
/// that may be impossible to tell.
///
/// Records are limited in length, and where one ends depends only on where it starts. So a line
/// starts a record if no line within that limit before it would start one that covers it. From
/// there on, each record leads to the next.
std::optional<std::size_t> record_from(std::string_view text, std::size_t target, bool is_known,
                                       const Layout& layout) {
  if (target == 0) return 0;
  target = std::min(target, text.size());
  CellSplitter splitter(layout.separator);
  std::size_t covered = look_ahead;
  std::size_t next = 0;
  for (std::size_t at = 0; layout.format == Format::table;) {
    std::size_t start = text.substr(0, target + look_ahead).find('"', at);
    if (start == text.npos) break;
    while (start > at && !is_line_end(text[start - 1])) --start;
    if (start >= target) break;
    is_known = is_known || start >= covered;
    const std::size_t end = start + splitter.record_at(text.substr(start), layout.width).size() + 1;
    if (is_known) next = end;
    covered = std::max(covered, end);
    at = is_known ? end : start + first_line(text.substr(start)).size() + 1;
  }
  const std::size_t line = target + first_line(text.substr(target - (target > 0 ? 1 : 0))).size();
  if (!is_known && line < covered) return std::nullopt;
  return std::min(std::max(line, next), text.size());
}

class TextSource final : public Source {
 public:
  explicit TextSource(const std::string& path) : file_(examine(path)) {}

  Sample sample(std::string_view separator) override {
    constexpr std::array formats{"", "gzip", "zstd"};
    return {.format = formats[static_cast<std::size_t>(file_.compression)],
            .rows = first_lines(file_, separator),
            .is_text = true};
  }

  Pieces read(const Layout& layout, Range own) override {
    if (file_.compression != Compression::none) {
      if (own.contains(layout.size / 2)) stream_.emplace(file_, layout.data_start);
      return [&, offset = layout.data_start]() mutable { return unpack(layout, offset); };
    }
    known_start_ = layout.data_start;
    own = own.within({layout.data_start, layout.size});
    return [&, own, index = Count{0}]() mutable -> std::optional<Piece> {
      const Range bytes = own.chunk(index++, piece_bytes);
      if (bytes.empty()) return std::nullopt;
      return Piece{[&, bytes](Receiver& receiver) { cut(layout, bytes, receiver); }, bytes.size()};
    };
  }

  [[nodiscard]] std::string describe(Count place) const override {
    return fmt::format(":{}", line_at(file_, place));
  }

 private:
  /// In a file that is made to leave doubt everywhere, this goes back to the last finished piece.
  void cut(const Layout& layout, Range bytes, Receiver& receiver) {
    Count known = known_start_;
    if (known > bytes.begin) known = layout.data_start;
    for (Count back = look_ahead + look_ahead / 16;; back *= 4) {
      const Count start = bytes.begin - std::min(back, bytes.begin - known);
      const Count length = std::min(bytes.end + look_ahead, layout.size) - start;
      Buffer<char>& room = receiver.room;
      room.resize_for_overwrite(length + TextBlock::padding);
      const std::string_view text(room.data(),
                                  ByteStream(file_, start).read({room.data(), length}));
      std::fill_n(room.data() + text.size(), TextBlock::padding, '\n');
      const auto first = record_from(text, bytes.begin - start, start == known, layout);
      if (!first) continue;
      const Count end = std::min<Count>(bytes.end - start, text.size());
      if (*first >= end) return;
      const std::string item =
          layout.format == Format::netflix ? item_before(file_, start + *first) : "";
      known_start_ =
          cut_block({text.substr(*first), end - *first, start + *first, item}, layout, receiver);
      return;
    }
  }

  std::optional<Piece> unpack(const Layout& layout, Count& offset) {
    if (!stream_) return std::nullopt;
    auto text = std::make_shared<std::string>(std::move(ahead_));
    // Growing steps keep a small file from claiming a whole piece.
    const std::size_t length = piece_bytes + look_ahead;
    if (!text->empty()) text->reserve(length + TextBlock::padding);
    for (bool more = true; more && text->size() < length;)
      more = stream_->append_to(*text, std::min(length - text->size(), 16 * text->size() + 4096));
    const std::size_t size = record_from(*text, piece_bytes, true, layout).value_or(0);
    ahead_ = text->substr(size);
    if (text->size() < length && ahead_.empty()) stream_.reset();
    const TextBlock block{.size = size, .offset = std::exchange(offset, offset + size)};
    const std::string item = item_;
    if (layout.format == Format::netflix) {
      if (const auto last = last_item({text->data(), size}); !last.empty()) item_ = last;
    }
    text->append(TextBlock::padding, '\n');
    return Piece{[&layout, text, block, item](Receiver& receiver) {
      const std::string_view bare(text->data(), text->size() - TextBlock::padding);
      cut_block({bare, block.size, block.offset, item}, layout, receiver);
    }};
  }

  TextFile file_;
  std::atomic<Count> known_start_ = 0;  ///< Of a record of a plain file.
  std::optional<ByteStream> stream_;
  std::string ahead_;  ///< What has been unpacked past the last piece.
  std::string item_;
};

}  // namespace

SourceKind text_source() {
  return {"text", [](const std::string&) { return true; },
          [](const std::string& path) -> std::unique_ptr<Source> {
            return std::make_unique<TextSource>(path);
          }};
}

}  // namespace rankfold::ingest
