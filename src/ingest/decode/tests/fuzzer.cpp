// Any bytes must either be refused with an Error or give valid ratings or features, and the same
// ones wherever the boundaries of ranks and blocks fall and whether or not lines take the fast
// path.

#include <sys/mman.h>
#include <unistd.h>

#include <cmath>
#include <cstdlib>
#include <optional>
#include <tuple>

#include "core/error.hpp"
#include "ingest/decode/feature_cells.hpp"
#include "ingest/decode/rating_decoder.hpp"
#include "ingest/sources/text/block_cutter.hpp"
#include "ingest/sources/text/cells.hpp"
#include "ingest/sources/text/plain_line.hpp"

namespace rankfold::ingest {
namespace {

using Ratings = std::vector<std::tuple<std::string, std::string, float, double>>;

void require(bool condition) {
  if (!condition) std::abort();
}

Path store(std::string_view bytes) {
  static const int descriptor = memfd_create("input", 0);
  require(ftruncate(descriptor, 0) == 0 &&
          pwrite(descriptor, bytes.data(), bytes.size(), 0) == std::ssize(bytes));
  return fmt::format("/proc/self/fd/{}", descriptor);
}

ReadOptions options_from(unsigned bits, unsigned more_bits) {
  constexpr std::array columns{"", "", "", "2,1,3", "a,b,c,d", "1,2,4,3"};
  return {.fields = static_cast<Fields>(bits % 5),
          .times = bits % 5 < 3 ? static_cast<Times>(bits / 5 % 4 % 3) : Times::none,
          .columns = columns[bits / 20 % columns.size()],
          .separator = bits >= 240 ? "," : "",
          .is_adjacency = more_bits % 16 == 15,
          // With a mark for what is missing, a share of mostly such lines is not refused.
          .rules = {.missing = {99}, .most_bad_lines = more_bits % 2 == 0 ? 0 : ~Count{0}},
          .time_format = more_bits % 11 == 10 ? "%d/%m/%Y" : ""};
}

std::string id_of(const IdList& ids, RowNumber number) {
  if (ids.size() == 0) return {};
  std::string id(ids[number]);
  require(!id.empty() && id.size() <= max_id_bytes && first_line(id) == id &&
          id.find('\0') == std::string::npos);
  return id;
}

/// What two ranks read when their shares meet at `cut`; nothing if either refuses.
std::optional<Ratings> read(TableReader table, const ReadOptions& options, Count cut) try {
  Ratings ratings;
  Tally tally;
  const Count size = table.share.size();
  table.settle_dates([](const std::string&) { return std::nullopt; });
  // A rank that is alone would miss the other's entries.
  const bool is_whole = table.plans()[0].format == Format::matrix_market;
  for (const Range share : {Range{0, is_whole ? size : cut}, Range{cut, size}}) {
    table.share = share;
    const auto source = decode_ratings(Communicator::alone(), table, options);
    source->for_each_batch([&](const RatingBatch& batch) {
      for (std::size_t i = 0; i < batch.entries.size(); ++i) {
        const Entry& entry = batch.entries[i];
        require(std::isfinite(entry.value));
        ratings.emplace_back(
            id_of(batch.ids.users, entry.row), id_of(batch.ids.items, entry.column), entry.value,
            batch.times.empty() || std::isnan(batch.times.at(i)) ? 0 : batch.times[i]);
      }
    });
    tally += source->total();
    if (is_whole) break;
  }
  ratings.emplace_back(std::to_string(tally.missing), std::to_string(tally.comments), 0, tally.bad);
  return ratings;
} catch (const Error&) {
  return std::nullopt;
}

/// The same for a table of features.
std::optional<Ratings> read_features(TableReader table, Count cut) try {
  Ratings cells;
  const auto take = [&](std::size_t, const IdList& ids, std::span<const CellColumn> columns) {
    for (std::size_t row = 0; row < ids.size(); ++row) {
      if (ids[row].empty()) continue;
      cells.emplace_back(id_of(ids, row), "", 0, 0);
      for (const CellColumn& column : columns) {
        const FeatureCell cell = column.at(row);
        require(!std::isinf(cell.number));
        if (!std::isnan(cell.number)) cells.emplace_back(ids[row], column.name, 0, cell.number);
      }
    }
  };
  table.settle_dates([](const std::string&) { return std::nullopt; });
  for (const Range share : {Range{0, cut}, Range{cut, table.share.size()}}) {
    table.share = share;
    read_feature_cells(Communicator::alone(), table, Side::items, take, [](std::size_t) {});
  }
  return cells;
} catch (const Error&) {
  return std::nullopt;
}

void check_fast_path(std::string_view bytes, const Layout& layout) {
  if (layout.separator.empty() || layout.width < 2) return;
  const std::string padded = std::string(bytes).append(TextBlock::padding, '\n');
  std::vector<std::string_view> cells(layout.width);
  CellSplitter splitter(layout.separator);
  for (std::size_t start = 0; start < bytes.size();) {
    const std::string_view line = first_line(bytes.substr(start));
    if (split_plain_line(&padded[start], layout.separator, cells) != nullptr) {
      require(splitter.split(line) && std::ranges::equal(cells, splitter.cells()));
    }
    start += line.size() + 1;
  }
}

/// The first two bytes choose the options and the boundaries.
void check(std::string_view input) try {
  const auto boundaries = static_cast<unsigned char>(input[1]);
  ReadOptions options = options_from(static_cast<unsigned char>(input[0]), boundaries);
  options.are_features = options.fields == Fields::items && boundaries % 4 != 3;
  const auto read_at = [&](const TableReader& table, Count cut) {
    return options.are_features ? read_features(table, cut) : read(table, options, cut);
  };
  DataFile named{store(input.substr(2))};
  if (boundaries % 7 == 6) {
    named.keys = {"user_id", "date"};
    named.values = {"7", "2024-01-31"};
  }
  const TableReader table(Communicator::alone(), {&named, 1}, options);
  const Count size = input.size() - 2;
  check_fast_path(input.substr(2), table.plans()[0]);
  piece_bytes = max_line_bytes;
  const std::optional<Ratings> whole = read_at(table, 0);
  piece_bytes = 1 + boundaries % 61 + size / 16;
  const std::optional<Ratings> parts = read_at(table, size * boundaries / 255);
  // Whether a cell is an embedding depends on those around it.
  const bool may_have_lists = options.are_features && (input.find_first_of("[|") != input.npos ||
                                                       input.find("_seq") != input.npos);
  require(whole == parts || may_have_lists);
} catch (const Error& error) {
  require(error.code() == ExitCode::bad_input);
}

}  // namespace
}  // namespace rankfold::ingest

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size >= 2) rankfold::ingest::check({reinterpret_cast<const char*>(data), size});
  return 0;
}
