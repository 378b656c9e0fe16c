#include "ingest/decode/feature_cells.hpp"

#include <nlohmann/json.hpp>
#include <set>

#include "core/error.hpp"
#include "ingest/decode/cell_lists.hpp"
#include "ingest/decode/rating_decoder.hpp"
#include "ingest/sources/values.hpp"

namespace rankfold::ingest {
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

FeatureCell cell_of(std::string_view text, bool decimal_comma, std::optional<DateOrder> order) {
  // 1,234 could be either of two numbers, so it is neither.
  if (!decimal_comma && may_group_thousands(text, ',')) return {NAN, text};
  if (const auto number = to_number(text)) return {*number, text};
  if (is_missing(text)) return {};
  if (text == "true" || text == "True" || text == "TRUE") return {1};
  if (text == "false" || text == "False" || text == "FALSE") return {0};
  if (const auto amount = to_amount(text)) return {*amount};
  return {TimeForm{.order = order}.read(text), text};
}

/// Leaves out the ids, and the row numbers of pandas and R. Text that holds lists of numbers
/// becomes an embedding.
std::vector<CellColumn> cell_columns(std::span<FrameColumn> table, Count rows,
                                     const TablePlan& plan, Arena& arena) {
  std::vector<CellColumn> columns;
  std::set<std::string> taken;
  for (int index = 0; index < std::ssize(table); ++index) {
    const std::string& given = plan.names[index];
    if (plan.columns.uses(index) || given.empty() || given.starts_with("Unnamed: ") ||
        given.starts_with("__index_level_")) {
      continue;
    }
    FrameColumn& column = table[index];
    read_embedding(column, rows, given, arena);
    const std::string name = tidy_name(given);
    for (std::size_t place = 0; place < column.width; ++place) {
      columns.push_back({column.width == 1 ? name : fmt::format("{}[{}]", name, place), &column,
                         place, plan.decimal_comma, plan.order_of_dates(index),
                         given.ends_with(":token_seq")});
      if (!taken.insert(columns.back().name).second)
        refuse("more than one column is named {}", shown(columns.back().name));
    }
  }
  return columns;
}

/// A row of totals has such a word for its id, and no other words.
IdList without_totals(const IdList& ids, std::span<const CellColumn> columns, Tally& tally) {
  IdList kept;
  for (std::size_t row = 0; row < ids.size(); ++row) {
    const auto is_no_word = [&](const CellColumn& column) {
      const FeatureCell cell = column.at(row);
      return cell.text.empty() || is_number(cell.text) || is_total(cell.text) || cell.text == "-";
    };
    const bool is_totals = is_total(ids[row]) && std::ranges::all_of(columns, is_no_word);
    tally.totals += is_totals ? 1 : 0;
    kept.push_back(is_totals ? "" : ids[row]);
  }
  return kept;
}

}  // namespace

FeatureCell CellColumn::at(std::size_t row) const {
  const std::optional<std::size_t> position = cell_at(*source, row * source->width + place);
  if (!position) return {};
  const FeatureCell cell = std::visit(
      [&]<class Value>(std::span<const Value> values) {
        if constexpr (std::is_arithmetic_v<Value>) {
          return FeatureCell{static_cast<double>(values[*position])};
        } else {
          return cell_of(trimmed(values[*position]), decimal_comma, date_order);
        }
      },
      source->values);
  return std::isinf(cell.number) ? FeatureCell() : cell;
}

Count read_feature_cells(const Communicator& comm, TableReader& table, Side side,
                         const CellVisitor& visit,
                         const std::function<void(std::size_t)>& deliver) {
  const auto decode = [&](Task& task) {
    task.read([&](const ColumnBatch& batch) {
      Arena arena;
      std::vector<FrameColumn> columns = batch.columns;
      const std::vector<CellColumn> cells = cell_columns(columns, batch.size, task.plan, arena);
      visit(task.slot, without_totals(decode_ids(batch, task.plan, side), cells, task.tally),
            cells);
      return true;
    });
    Tally::Fault& fault = task.tally.first_bad;
    fault.file = task.file;
    if (task.tally.bad > 0) refuse("{}: {}", table.place_of(fault), fault.cause);
  };
  Count totals = 0;
  table.read(decode, [&](std::span<const Tally> pieces) {
    for (const Tally& piece : pieces) totals += piece.totals;
    deliver(comm.max(Count{pieces.size()}));
    return true;
  });
  return comm.sum(totals);
}

}  // namespace rankfold::ingest
