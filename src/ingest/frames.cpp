#include "ingest/frames.hpp"

#include <cmath>

#include "core/error.hpp"
#include "ingest/columns/id_numbers.hpp"
#include "ingest/columns/values.hpp"
#include "ingest/text/positions.hpp"
#include "rankfold/options/data.hpp"

namespace rankfold {
namespace {

using Use = FrameReader::Use;

constexpr std::array uses_of_roles{Use::users, Use::items, Use::values, Use::times};

std::size_t count_values(const FrameColumn& column) {
  return std::visit([](auto values) { return values.size(); }, column.values);
}

std::string name_in(const FrameReader::Head& head, std::size_t index) {
  return head.names.empty() ? fmt::format("column {}", index + 1) : head.names[index];
}

/// A column of which every line can be read.
FrameColumn fetch(FrameReader& frame, const FrameReader::Head& head, std::size_t index, Use use) {
  FrameColumn column = frame.column(index, use);
  const std::size_t values = count_values(column);
  const auto is_beyond = [&](std::int32_t code) { return std::cmp_greater_equal(code, values); };
  if (column.width != 1 && use != Use::features)
    refuse("{} has several numbers on each line", shown(name_in(head, index)));
  if (lines_of(column) != head.lines * column.width) {
    refuse("{} has {} values for {} lines; the columns must be equally long",
           shown(name_in(head, index)), lines_of(column), head.lines);
  }
  if (std::ranges::any_of(column.codes, is_beyond) ||
      (!column.is_missing.empty() && column.is_missing.size() != values))
    refuse("the codes or marks of {} do not fit its values", shown(name_in(head, index)));
  return column;
}

struct FrameChoice {
  std::size_t width = 0;
  std::vector<std::string> names;
  Columns columns;
  InputFacts facts;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & width & names & columns & facts;
  }
};

void choose_by_name(FrameReader& frame, const ReadOptions& options, FrameChoice& choice) {
  const TableHead head(choice.names, true, {}, options);
  choice.columns = head.find_typed([&](int column) { return frame.has_numbers(column); });
  choice.facts = head.facts(choice.columns);
}

void choose_by_position(FrameReader& frame, const FrameReader::Head& given,
                        const ReadOptions& options, FrameChoice& choice) {
  constexpr std::size_t most_lines = 200;
  constexpr std::size_t most_columns = 24;
  const bool is_plain = given.width == 1 || !options.columns.empty();
  std::vector<text::Row> rows(std::min(given.lines, is_plain ? 1 : most_lines));
  const std::size_t width = is_plain ? given.width : std::min(given.width, most_columns);
  std::string room;
  for (std::size_t index = 0; index < width; ++index) {
    const FrameColumn column = fetch(frame, given, index, Use::sample);
    for (std::size_t line = 0; line < rows.size(); ++line)
      rows[line].cells.emplace_back(text_at(column, line, room));
  }
  const TableHead head(rows[0].cells, false, {}, options);
  if (width == 1 && !options.is_list()) head.refuse_columns("a user and an item are needed");
  choice.columns = text::find_columns(head, rows, {.width = width}, {}, options);
  choice.facts = head.facts(choice.columns);
}

FrameChoice choose(FrameReader& frame, const FrameReader::Head& head, const ReadOptions& options) {
  FrameChoice choice{.width = head.width, .names = head.names, .facts = {.has_values = true}};
  if (!head.names.empty()) {
    choose_by_name(frame, options, choice);
  } else if (head.lines > 0) {
    choose_by_position(frame, head, options, choice);
  }
  choice.facts.description.insert(0, "in memory; ");
  return choice;
}

}  // namespace

std::size_t lines_of(const FrameColumn& column) {
  return column.codes.empty() ? count_values(column) : column.codes.size();
}

std::string_view text_at(const FrameColumn& column, Count line, std::string& room) {
  const std::optional<std::size_t> at = cell_at(column, line);
  if (!at) return {};
  return std::visit(
      [&]<class Value>(std::span<const Value> values) -> std::string_view {
        if constexpr (std::integral<Value>) {
          return room = std::to_string(values[*at]);
        } else if constexpr (std::floating_point<Value>) {
          return room = spell_real(values[*at]);
        } else {
          return values[*at];
        }
      },
      column.values);
}

void check_exact(const FrameColumn& ids, Side side) {
  std::visit(
      [&]<class Value>(std::span<const Value> values) {
        if constexpr (std::floating_point<Value>) {
          for (std::size_t i = 0; i < values.size(); ++i) {
            if (!is_too_large_for_an_id(values[i]) ||
                (!ids.is_missing.empty() && ids.is_missing[i]))
              continue;
            refuse(
                "the {} id {} is too large for a {}-bit float, so that different ids may look "
                "alike; keep ids as integers or as text",
                name_of(role_of(side)), values[i], 8 * sizeof(Value));
          }
        }
      },
      ids.values);
}

RoleColumns choose_columns(const Communicator& comm, FrameReader& frame,
                           const ReadOptions& options) {
  if (options.is_adjacency) refuse("{} is for text files only", option::format("adjacency"));
  FrameReader::Head head;
  comm.agree([&] { head = frame.head(); });
  const Count ranks = comm.size();
  const Count place = head.lines > 0 ? 0 : head.width > 0 ? ranks : 2 * ranks;
  const int first = narrow<int>(comm.min(place + comm.rank()) % ranks);

  FrameChoice choice;
  RoleColumns chosen;
  const auto take = [&] {
    for (std::size_t i = 0; i < all_roles.size(); ++i) {
      const Role role = all_roles[i];
      if (!choice.columns.has(role)) continue;
      chosen[role] = fetch(frame, head, choice.columns[role], uses_of_roles[i]);
      if (chosen[role].are_dates && role != Role::time) {
        refuse("{} holds dates, and cannot be the {}", shown(name_in(head, choice.columns[role])),
               name_of(role));
      }
    }
    for (const Side side : both_sides) check_exact(chosen[role_of(side)], side);
  };
  comm.agree([&] {
    if (comm.rank() != first) return;
    choice = choose(frame, head, options);
    take();
    for (const Side side : both_sides) choice.facts.id_types[side] = chosen[role_of(side)].type;
  });
  if (ranks > 1) {
    std::string record = to_record(choice);
    comm.broadcast(record, first);
    choice = from_record<FrameChoice>(record);
    comm.agree([&] {
      if (comm.rank() == first || head.lines == 0) return;
      if (head.width != choice.width || head.names != choice.names)
        refuse("ranks {} and {} passed tables with different columns", first, comm.rank());
      take();
    });
  }
  chosen.has_dates = choice.columns.has_dates;
  chosen.facts = choice.facts;
  return chosen;
}

FrameFeatures::FrameFeatures(FrameReader& frame, Side side) {
  const FrameReader::Head head = frame.head();
  if (head.lines == 0) return;
  const std::size_t id = id_column(head.names, side);
  const FrameColumn ids = fetch(frame, head, id, side == Side::users ? Use::users : Use::items);
  check_exact(ids, side);
  std::string room;
  for (Count line = 0; line < head.lines; ++line) ids_.emplace_back(text_at(ids, line, room));
  table.ids = ids_;
  for (std::size_t index = 0; index < head.width; ++index) {
    if (index != id) add(name_in(head, index), fetch(frame, head, index, Use::features));
  }
}

void FrameFeatures::add(const std::string& name, const FrameColumn& column) {
  FeatureColumn& feature = table.columns.emplace_back(FeatureColumn{name, {}, column.width});
  const auto gather = [&]<class Cell>(auto values, std::vector<Cell>& cells, Cell missing) {
    cells.reserve(lines_of(column));
    for (Count line = 0, lines = lines_of(column); line < lines; ++line) {
      const std::optional<std::size_t> at = cell_at(column, line);
      cells.push_back(at ? static_cast<Cell>(values[*at]) : missing);
    }
    feature.values = std::span<const Cell>(cells);
  };
  std::visit(
      [&]<class Value>(std::span<const Value> values) {
        if constexpr (!std::integral<Value>) {
          feature.values = values;
          if (column.codes.empty() && column.is_missing.empty()) return;
        }
        if constexpr (std::is_arithmetic_v<Value>) {
          gather(values, numbers_.emplace_back(), double{NAN});
        } else {
          gather(values, texts_.emplace_back(), std::string_view());
        }
      },
      column.values);
}

}  // namespace rankfold
