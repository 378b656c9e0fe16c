#include "ingest/feature_table.hpp"

#include "comm/router.hpp"
#include "core/error.hpp"
#include "core/id_table.hpp"
#include "core/parallel.hpp"
#include "core/units.hpp"
#include "data/building/ratings_builder.hpp"
#include "ingest/decode/cell_lists.hpp"
#include "ingest/decode/feature_cells.hpp"
#include "ingest/sources/values.hpp"
#include "rankfold/options/data.hpp"

namespace rankfold {
namespace {

using ingest::CellColumn;
using Kind = FeatureSchema::Kind;

/// A feature that every line has once, so that every id gets a row and a repeated one shows.
constexpr std::string_view line_mark = "=";

/// Longer text is no category.
constexpr std::size_t longest_tag = 256;

/// Turns runs of rows into a batch.
class FeatureBatch {
 public:
  void add(const IdList& ids, std::span<const CellColumn> columns, const FeatureSchema& schema,
           bool needs_all_columns) {
    rows_.assign(ids.size(), no_row);
    for (std::size_t row = 0; row < ids.size(); ++row) {
      if (ids[row].empty()) continue;
      rows_[row] = ids_.intern(ids[row]);
      entries_.push_back({rows_[row], features_.intern(line_mark), 1});
    }
    std::map<std::string_view, const CellColumn*> by_name;
    for (const CellColumn& column : columns) by_name[column.name] = &column;
    for (const FeatureSchema::Column& column : schema.columns()) {
      if (column.kind == Kind::ignored) continue;
      const auto found = by_name.find(column.name);
      if (found == by_name.end()) {
        // An embedding that is missing from all of these rows has no places.
        if (!needs_all_columns || column.name.ends_with(']')) continue;
        refuse(
            "the table lacks {}, a column of the features that the model was trained with; give it "
            "the same columns and header, with empty fields for what is not known",
            shown(column.name));
      } else if (column.kind == Kind::category) {
        add_tags(column, *found->second);
      } else {
        add_numbers(column, *found->second);
      }
    }
  }

  RatingBatch take() { return {{ids_.take(), features_.take()}, std::exchange(entries_, {})}; }

 private:
  void add_numbers(const FeatureSchema::Column& column, const CellColumn& cells) {
    RowNumber feature = no_row;
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      const double number = cells.at(row).number;
      const float value = std::isnan(number) ? 0 : column.standardised(number);
      if (value == 0 || rows_[row] == no_row) continue;
      if (feature == no_row) feature = features_.intern(column.name);
      entries_.push_back({rows_[row], feature, value});
    }
  }

  void add_tags(const FeatureSchema::Column& column, const CellColumn& cells) {
    std::string name = column.name + '=';
    std::vector<RowNumber> own;
    std::vector<std::string_view> tags;
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      const ingest::FeatureCell cell = cells.at(row);
      if (cell.is_missing() || rows_[row] == no_row) continue;
      // 7, 7.0 and "7" are one category. Longer numbers are codes, which a double may not hold.
      const bool is_number =
          cell.text.empty() ||
          (cell.text.size() < 16 && rankfold::is_number(cell.text) && !std::isnan(cell.number));
      const std::string spelled = is_number ? fmt::format("{}", cell.number + 0.0) : "";
      own.clear();
      ingest::split_cell(is_number ? spelled : cell.text, tags, cells.has_words);
      for (const std::string_view tag : tags) {
        if (tag.size() > longest_tag) continue;
        name.resize(column.name.size() + 1);
        name += tag;
        std::ranges::replace_if(name, [](unsigned char byte) { return byte < ' '; }, ' ');
        own.push_back(features_.intern(name));
      }
      std::ranges::sort(own);
      own.erase(std::ranges::unique(own).begin(), own.end());
      for (const RowNumber feature : own) entries_.push_back({rows_[row], feature, 1});
    }
  }

  std::vector<RowNumber> rows_;
  IdTable ids_;
  IdTable features_;
  std::vector<Entry> entries_;
};

void check_no_repeats(const Communicator& comm, const Ratings& table, const std::string& name) {
  if (table.provenance.repeats == 0) return;
  IdList mark;
  mark.push_back(line_mark);
  const RowNumber marked = table.ids.items.find(comm, mark)[0];
  const RatingMatrix repeated = table.by_user.filtered(
      [&](const Entry& entry, Count) { return entry.column == marked && entry.value > 1; });
  std::string example;
  if (repeated.size() > 0)
    example =
        shown(table.ids.users.own_ids()[repeated.entries({0, 1})[0].row - repeated.rows.begin]);
  example = first_text(comm, example);
  const Count others = comm.sum(repeated.size()) - 1;
  refuse(
      "{}: the id {} is on more than one line{}; give each id one line, and join its tags with |",
      name, example, others > 0 ? fmt::format(", and so are {} more", format_count(others)) : "");
}

std::optional<DateOrder> stated_order(const Input& input) {
  return order_of(OptionReader(format_of(input)).get(option::time_format));
}

/// With every feature that occurs, and the line mark.
Ratings read_table(const Communicator& comm, ingest::TableReader& reader, const std::string& name,
                   Side side, const FeatureSchema& schema, bool needs_all_columns, Count& totals) {
  RatingsBuilder builder(comm);
  std::vector<FeatureBatch> batches(comm.max(static_cast<Count>(thread_count())));
  totals = ingest::read_feature_cells(
      comm, reader, side,
      [&](std::size_t slot, const IdList& ids, auto columns) {
        batches[slot].add(ids, columns, schema, needs_all_columns);
      },
      [&](std::size_t slots) {
        for (FeatureBatch& batch : std::span(batches).first(slots)) builder.add(batch.take());
      });
  Ratings table = std::move(builder).finish(Repeats::add_up);
  if (table.ids.users.size() == 0) refuse("{} holds no ids", name);
  check_no_repeats(comm, table, name);
  return table;
}

/// Keeps the features for which keep(name, number of ids) holds, and all ids.
void select_features(const Communicator& comm, Ratings& table,
                     const std::function<bool(std::string_view, Count)>& keep) {
  const Dictionary& all = table.ids.items;
  IdList names;
  std::vector<Count> counts;
  std::vector<RowNumber> numbers(all.own().size(), no_row);
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if (all.own_ids()[i] == line_mark || !keep(all.own_ids()[i], all.own_counts()[i])) continue;
    numbers[i] = names.size();
    names.push_back(all.own_ids()[i]);
    counts.push_back(all.own_counts()[i]);
  }
  const Count first = comm.partition_of(names.size()).range(comm.rank()).begin;
  for (RowNumber& number : numbers) number += number == no_row ? 0 : first;

  RatingMatrix& matrix = table.by_user;
  in_rounds(comm, matrix.size(), round_length(comm), [&](Range chunk) {
    std::ranges::copy(look_up(comm, all.rows(), numbers, matrix.columns_at(chunk)),
                      matrix.columns.data() + chunk.begin);
  });
  matrix = matrix.filtered([](const Entry& entry, Count) { return entry.column != no_row; });
  table.ids.items = Dictionary(comm, names, counts);
  for (std::size_t i = 0; i < matrix.rows.size(); ++i)
    table.ids.users.own_counts()[i] = matrix.positions(i).size();
  table.summarise(comm);
}

}  // namespace

FeatureTable load_features(const Communicator& comm, const Input& input, Side side) {
  ingest::TableReader reader = open_features(comm, input, side);
  reader.settle_dates([&](const std::string&) { return stated_order(input); });
  Count totals = 0;
  const FeatureSchema first = infer_schema(comm, reader, side);
  Ratings table = read_table(comm, reader, name_of(input), side, first, false, totals);
  const auto is_useful = [&, ids = table.ids.users.size()](std::string_view name, Count count) {
    return name.find('=') == name.npos || (count > 1 && count < ids);
  };

  // For each group: its useful features, the uses of those, and the uses of all.
  std::vector<FeatureSchema::Group> groups = first.groups();
  std::vector<Count> tallies(3 * groups.size());
  const Dictionary& features = table.ids.items;
  for (std::size_t i = 0; i < features.own().size(); ++i) {
    const std::string_view name = features.own_ids()[i];
    if (name == line_mark) continue;
    const Count count = features.own_counts()[i];
    Count* tally = &tallies[3 * first.group_of(name)];
    tally[0] += is_useful(name, count) ? 1 : 0;
    tally[1] += is_useful(name, count) ? count : 0;
    tally[2] += count;
  }
  comm.sum_in_place(tallies);
  for (std::size_t group = 0; group < groups.size(); ++group) {
    // Titles and addresses, or their pieces, recur now and then by accident.
    const Count lone = tallies[3 * group + 2] - tallies[3 * group + 1];
    const bool is_ignored = 15 * tallies[3 * group] <= lone && 2 * tallies[3 * group + 1] <= lone;
    groups[group].features = is_ignored ? 0 : tallies[3 * group];
    if (is_ignored) groups[group].kind = Kind::ignored;
  }
  select_features(comm, table, [&](std::string_view name, Count count) {
    return is_useful(name, count) && groups[first.group_of(name)].kind != Kind::ignored;
  });
  std::vector<FeatureSchema::Column> columns = first.columns();
  for (FeatureSchema::Column& column : columns) {
    if (groups[column.group].kind == Kind::ignored) column.kind = Kind::ignored;
  }
  FeatureSchema schema(std::move(columns), std::move(groups));
  for (const ingest::TablePlan& plan : reader.plans()) {
    for (const auto& [column, order] : plan.date_orders) {
      if (is_utf8(plan.names[column])) schema.date_orders[plan.names[column]] = order;
    }
  }
  return {std::move(table), std::move(schema), totals};
}

FeatureTable load_features(const Communicator& comm, const Input& input, Side side,
                           const FeatureSchema& schema) {
  ingest::TableReader reader = open_features(comm, input, side);
  reader.settle_dates([&](const std::string& name) {
    const auto stored = schema.date_orders.find(name);
    return stored == schema.date_orders.end() || stated_order(input) ? stated_order(input)
                                                                     : stored->second;
  });
  Count totals = 0;
  Ratings table = read_table(comm, reader, name_of(input), side, schema, true, totals);
  select_features(comm, table, [](std::string_view, Count) { return true; });
  return {std::move(table), schema, totals};
}

}  // namespace rankfold
