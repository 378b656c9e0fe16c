#include "ingest/sources/frame/frame.hpp"

#include <cstring>
#include <deque>

#include "core/error.hpp"
#include "core/parallel.hpp"
#include "ingest/sources/frame/arrow.hpp"
#include "ingest/sources/values.hpp"

namespace rankfold {

/// The batches of a stream, as they came.
class ArrowBatches final : public FrameReader {
 public:
  explicit ArrowBatches(ArrowArrayStream& stream) {
    const auto check = [&](int code) {
      if (code == 0) return;
      const char* cause = stream.get_last_error(&stream);
      refuse("the Arrow stream failed: {}", cause != nullptr ? cause : std::strerror(code));
    };
    if (stream.release == nullptr) refuse("the Arrow stream has been read already");
    check(stream.get_schema(&stream, &schema_));
    while (true) {
      check(stream.get_next(&stream, &batches_.emplace_back()));
      if (batches_.back().release == nullptr) break;
      starts_.push_back(starts_.back() + batches_.back().length);
    }
  }

  Head head() override {
    Head head{starts_.back(), is_table() ? static_cast<std::size_t>(schema_.n_children) : 1};
    for (std::size_t i = 0; is_table() && i < head.width; ++i)
      head.names.emplace_back(type(i).name != nullptr ? type(i).name : "");
    return head;
  }

  bool has_numbers(std::size_t index) override {
    return type(index).dictionary == nullptr &&
           std::strchr("cCsSiIlLefgd", type(index).format[0]) != nullptr;
  }

  FrameColumn column(std::size_t index, Use /*use*/) override {
    const std::string_view format = type(index).format;
    return {.type = std::string(ingest::arrow_type(type(index))),
            .zone = std::string(format.starts_with("ts") ? format.substr(4) : ""),
            .arrow = {this, index}};
  }

  /// The lines of the batch that has `line`.
  [[nodiscard]] Range lines_around(Count line) const {
    return {starts_[batch_of(line)], starts_[batch_of(line) + 1]};
  }

  /// Of some lines of one batch.
  FrameColumn cells(std::size_t index, Range lines, ingest::Arena& arena) const {
    const std::size_t batch = batch_of(lines.begin);
    return ingest::arrow_cells(schema_, batches_[batch],
                               is_table() ? static_cast<int>(index) : ingest::whole_array,
                               {lines.begin - starts_[batch], lines.end - starts_[batch]}, arena);
  }

  [[nodiscard]] const ArrowSchema& type(std::size_t index) const {
    if (is_table()) return *schema_.children[index];
    return schema_;
  }

 private:
  [[nodiscard]] bool is_table() const { return std::string_view(schema_.format) == "+s"; }

  [[nodiscard]] std::size_t batch_of(Count line) const {
    return std::ranges::upper_bound(starts_, line) - starts_.begin() - 1;
  }

  ingest::Owned<ArrowSchema> schema_;
  std::deque<ingest::Owned<ArrowArray>> batches_;
  std::vector<Count> starts_{0};
};

namespace ingest {
namespace {

FrameColumn slice(FrameColumn column, Range lines, Arena& arena) {
  if (column.arrow.batches != nullptr)
    return column.arrow.batches->cells(column.arrow.index, lines, arena);
  const auto cut = [&](auto& cells) {
    if (!cells.empty())
      cells = cells.subspan(lines.begin * column.width, lines.size() * column.width);
  };
  if (column.codes.empty()) {
    std::visit(cut, column.values);
    cut(column.is_missing);
    return column;
  }
  cut(column.codes);
  if (std::cmp_greater_equal(std::ranges::max(column.codes), column.size()))
    refuse("the codes of a column do not fit its values");
  return column;
}

/// Gives some lines in batches, which end wherever one of an Arrow column does.
void give(std::span<const FrameColumn> columns, Range left, Count batch_lines,
          const std::function<bool(ColumnBatch&)>& take) {
  while (!left.empty()) {
    Range lines = left.chunk(0, batch_lines);
    for (const FrameColumn& column : columns) {
      if (column.arrow.batches != nullptr)
        lines = lines.within(column.arrow.batches->lines_around(lines.begin));
    }
    Arena arena;
    ColumnBatch batch{.size = lines.size(), .first = lines.begin};
    for (const FrameColumn& column : columns) batch.columns.push_back(slice(column, lines, arena));
    if (!take(batch)) return;
    left.begin = lines.end;
  }
}

}  // namespace

FrameColumn FrameSource::fetch(std::size_t index, FrameReader::Use use) const {
  FrameColumn column = frame_.column(index, use);
  if (column.arrow.batches != nullptr) return column;
  const auto name = [&] {
    return head.names.empty() ? fmt::format("column {}", index + 1) : shown(head.names[index]);
  };
  const std::size_t cells = column.codes.empty() ? column.size() : column.codes.size();
  if (cells != head.lines * column.width) {
    refuse("{} has {} values for {} lines; the columns must be equally long", name(), cells,
           head.lines);
  }
  if (!column.is_missing.empty() && column.is_missing.size() != column.size())
    refuse("the marks of {} do not fit its values", name());
  return column;
}

Sample FrameSource::sample(std::string_view /*separator*/) {
  Sample sample{"in memory", head.names, [this](int column) { return frame_.has_numbers(column); }};
  sample.has_text = [this](int index) {
    const FrameColumn column = frame_.column(index, FrameReader::Use::sample);
    if (column.arrow.batches != nullptr)
      return ingest::arrow_type(column.arrow.batches->type(column.arrow.index)) == "str";
    return std::visit([]<class T>(std::span<const T>) { return !std::is_arithmetic_v<T>; },
                      column.values);
  };
  if (!head.names.empty() || head.lines == 0) return sample;
  constexpr std::size_t most_lines = 200;
  constexpr std::size_t most_columns = 24;
  std::vector<FrameColumn> columns(std::min(head.width, most_columns));
  for (std::size_t i = 0; i < columns.size(); ++i) columns[i] = fetch(i, FrameReader::Use::sample);
  const Count lines = std::min(head.lines, head.width == 1 ? 1 : most_lines);
  give(columns, {0, lines}, lines, [&](const ColumnBatch& batch) {
    for (Count line = 0; line < batch.size; ++line) {
      std::vector<std::string>& cells = sample.rows.emplace_back().cells;
      for (const FrameColumn& column : batch.columns) cells.push_back(text_at(column, line));
      cells.resize(head.width);
    }
    return true;
  });
  return sample;
}

Pieces FrameSource::read(const Layout& layout, Range own) {
  const auto columns = std::make_shared<std::vector<FrameColumn>>(head.width);
  for (const Layout::Wanted& wanted : layout.wanted)
    columns->at(wanted.column) = fetch(wanted.column, wanted.use);
  const Count most = layout.batch_lines;
  const Count length = std::clamp(divide_up(own.size(), thread_count()), most / 4, 4 * most);
  return [=, index = Count{0}]() mutable -> std::optional<Piece> {
    const Range lines = own.chunk(index++, length);
    if (lines.empty()) return std::nullopt;
    return Piece{[=](Receiver& receiver) { give(*columns, lines, length, receiver.take); },
                 lines.size()};
  };
}

std::string FrameSource::describe(Count place) const {
  return fmt::format("line {} of rank {}", place, rank_);
}

std::shared_ptr<FrameReader> read_whole_stream(ArrowArrayStream& stream) {
  return std::make_shared<ArrowBatches>(stream);
}

}  // namespace ingest
}  // namespace rankfold
