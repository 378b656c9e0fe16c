#include "ingest/feature_cells.hpp"

#include <nlohmann/json.hpp>
#include <set>

#include "comm/router.hpp"
#include "core/error.hpp"
#include "data/times.hpp"
#include "ingest/cell_lists.hpp"
#include "ingest/columns/values.hpp"
#include "ingest/frames.hpp"
#include "ingest/input_files.hpp"
#include "ingest/memory_source.hpp"
#include "ingest/parquet/parquet.hpp"
#include "ingest/text/text_reader.hpp"

namespace rankfold {
namespace {

/// A name that can begin the name of a feature, and that JSON can hold.
std::string tidy_name(const std::string& name) {
  constexpr std::size_t longest = 200;
  using Json = nlohmann::json;
  auto tidy =
      Json::parse(
          Json(name.substr(0, longest)).dump(-1, ' ', false, Json::error_handler_t::replace))
          .get<std::string>();
  std::ranges::replace_if(tidy, [](unsigned char byte) { return byte == '=' || byte < ' '; }, '_');
  return tidy;
}

/// Such as $1,250.50 or 15%.
std::optional<double> to_amount(std::string_view text) {
  for (const std::string_view sign : {"$", "£", "€", "%"}) {
    const bool leads = text.starts_with(sign);
    if (!leads && !text.ends_with(sign)) continue;
    std::string rest(text.substr(leads ? sign.size() : 0, text.size() - sign.size()));
    if (sign == "$" || sign == "£") std::erase(rest, ',');
    return may_group_thousands(trimmed(rest), ',') ? std::nullopt : to_number(trimmed(rest));
  }
  return std::nullopt;
}

/// An ISO date, or one such as 01-Jan-1995.
std::optional<double> to_date(std::string_view text) {
  constexpr std::string_view months = "JanFebMarAprMayJunJulAugSepOctNovDec";
  if (text.size() != 11 || text[2] != '-' || text[6] != '-') return parse_date(text);
  return parse_date(fmt::format("{}-{:02}-{}", text.substr(7),
                                months.find(text.substr(3, 3)) / 3 + 1, text.substr(0, 2)));
}

FeatureCell cell_of(std::string_view text) {
  // 1,234 could be either of two numbers, so it is neither.
  if (may_group_thousands(text, ',')) return {NAN, text};
  if (const auto number = to_number(text)) return {*number, text};
  if (is_missing(text)) return {};
  if (text == "true" || text == "True" || text == "TRUE") return {1};
  if (text == "false" || text == "False" || text == "FALSE") return {0};
  if (const auto amount = to_amount(text)) return {*amount};
  return {to_date(text).value_or(NAN), text};
}

/// Leaves out the row numbers of pandas and R.
std::vector<CellColumn> cell_columns(const FeatureColumns& table) {
  std::vector<CellColumn> columns;
  std::set<std::string> taken;
  for (const FeatureColumn& column : table.columns) {
    const std::string& given = column.name;
    if (given.empty() || given.starts_with("Unnamed: ") || given.starts_with("__index_level_"))
      continue;
    const std::string name = tidy_name(given);
    for (std::size_t place = 0; place < column.width; ++place) {
      columns.push_back(
          {column.width == 1 ? name : fmt::format("{}[{}]", name, place), &column, place});
      if (!taken.insert(columns.back().name).second)
        refuse("more than one column is named {}", shown(columns.back().name));
    }
  }
  return columns;
}

IdList checked_ids(const Ids& ids, Side side) {
  IdList list;
  std::visit(
      [&](auto values) {
        for (const auto& value : values) {
          const std::string id = fmt::format("{}", value);
          list.push_back(check_id(id, side, {}) ? id : "");
        }
      },
      ids.values);
  return list;
}

void read_memory_features(const Communicator& comm, const FeatureColumns& table,
                          const FeatureVisitor& visit) {
  const std::size_t rows = size_of(table.ids);
  Count width = 1;
  comm.agree([&] {
    for (const FeatureColumn& column : table.columns) {
      const std::size_t size = std::visit([](auto values) { return values.size(); }, column.values);
      if (size != rows * column.width) {
        refuse("rank {} passed {} ids and {} values of {}; expected {}", comm.rank(), rows, size,
               shown(column.name), rows * column.width);
      }
      width += column.width;
    }
  });
  in_rounds(comm, rows, divide_up(4 * round_length(comm), width), [&](Range chunk) {
    FeatureColumns run = table;
    std::visit([&](auto& ids) { ids = ids.subspan(chunk.begin, chunk.size()); }, run.ids.values);
    for (FeatureColumn& column : run.columns) {
      std::visit(
          [&](auto& values) {
            values = values.subspan(chunk.begin * column.width, chunk.size() * column.width);
          },
          column.values);
    }
    visit(run);
  });
}

}  // namespace

FeatureCell CellColumn::at(std::size_t row) const {
  FeatureCell cell;
  std::visit(
      [&]<class Value>(std::span<const Value> values) {
        const Value& value = values[row * source->width + place];
        if constexpr (std::is_arithmetic_v<Value>) {
          cell.number = value;
        } else {
          cell = cell_of(trimmed(value));
        }
      },
      source->values);
  return std::isinf(cell.number) ? FeatureCell() : cell;
}

void for_each_feature_run(const Communicator& comm, const FeatureInput& input, Side side,
                          const CellVisitor& visit) {
  const auto take = [&](const FeatureColumns& run) {
    IdList ids;
    std::deque<std::vector<float>> numbers;
    FeatureColumns cells;
    std::vector<CellColumn> columns;
    comm.agree([&] {
      try {
        ids = checked_ids(run.ids, side);
        cells = with_embeddings(run, numbers);
        if (ids.size() > 0) columns = cell_columns(cells);
      } catch (const Error& error) {
        refuse("{}: {}", name_of(input), error.what());
      }
    });
    visit(ids, columns);
  };
  if (const auto* frame = std::get_if<Frame>(&input)) {
    std::unique_ptr<FrameFeatures> features;
    comm.agree([&] { features = std::make_unique<FrameFeatures>(*frame->reader, side); });
    return read_memory_features(comm, features->table, take);
  }
  const auto* named = std::get_if<Files>(&input);
  if (named == nullptr) return read_memory_features(comm, std::get<FeatureColumns>(input), take);
  ReadOptions options{.fields = side == Side::users ? Fields::users : Fields::items};
  options.read(named->format);
  const std::vector<DataFile> files = list_input_files(comm, named->paths);
  if (are_parquet(files)) return read_parquet_features(comm, files, side, take);
  read_text_features(comm, files, side, options, take);
}

std::string name_of(const FeatureInput& input) {
  const auto* files = std::get_if<Files>(&input);
  return files != nullptr ? name_of(Input(*files)) : "the table of features in memory";
}

std::vector<Path> paths_of(const FeatureInput& input) {
  const auto* files = std::get_if<Files>(&input);
  return files != nullptr ? files->paths : std::vector<Path>();
}

void add_paths(const PerSide<std::optional<FeatureInput>>& tables, std::vector<Path>& paths) {
  for (const Side side : both_sides) {
    if (const auto& table = tables[side])
      std::ranges::copy(paths_of(*table), std::back_inserter(paths));
  }
}

}  // namespace rankfold
