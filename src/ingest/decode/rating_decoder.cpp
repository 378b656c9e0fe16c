#include "ingest/decode/rating_decoder.hpp"

#include "core/error.hpp"
#include "core/parallel.hpp"
#include "ingest/decode/id_numbers.hpp"
#include "ingest/plan/dates.hpp"
#include "ingest/plan/guess.hpp"

namespace rankfold::ingest {
namespace {

/// Calls take(line, cell) with a number or a text for each cell, and lack(line) for each that is
/// marked as missing.
void for_each_cell(const ColumnBatch& batch, const FrameColumn& column, auto take, auto lack) {
  std::visit(
      [&]<class Value>(std::span<const Value> values) {
        const auto cell = [&, is_trimmed = batch.is_trimmed](std::size_t at) {
          if constexpr (std::is_arithmetic_v<Value>) {
            return values[at];
          } else {
            return is_trimmed ? std::string_view(values[at]) : trimmed(values[at]);
          }
        };
        const Count size = batch.size;
        if (column.codes.empty() && column.is_missing.empty()) {
          for (Count line = 0; line < size; ++line) take(line, cell(line));
          return;
        }
        for (Count line = 0; line < size; ++line) {
          const std::optional<std::size_t> at = cell_at(column, line);
          at ? take(line, cell(*at)) : lack(line);
        }
      },
      column.values);
}

/// The column of an id or a rating.
const FrameColumn& single_cells(const ColumnBatch& batch, const TablePlan& plan, Role role) {
  const FrameColumn& column = batch.columns[plan.columns[role]];
  const bool has_lists = column.type == list_type || column.width != 1;
  if (!column.are_dates && !has_lists && column.type != other_type) return column;
  const std::string& name = plan.names[plan.columns[role]];
  refuse("{} holds {}, and cannot be the {}",
         name.empty() ? fmt::format("column {}", plan.columns[role] + 1) : shown(name),
         column.are_dates ? "dates"
         : has_lists      ? "several values on each line"
                          : "neither numbers nor text",
         name_of(role));
}

/// Calls take(line, number) for each line, with the number of the empty id for a missing one.
void number_ids(const ColumnBatch& batch, const TablePlan& plan, Side side, IdNumbers& ids,
                auto take) {
  const FrameColumn& column = single_cells(batch, plan, role_of(side));
  const auto number_of = [&]<class Cell>(Cell id) {
    if constexpr (std::floating_point<Cell>) {
      if (may_be_rounded(id)) {
        refuse(
            "the {} id {} has been rounded: it is too large for a {}-bit float, so that different "
            "ids may look alike; keep ids as integers or as text",
            name_of(role_of(side)), id, 8 * sizeof id);
      }
      return id == std::floor(id) ? ids.number(static_cast<std::int64_t>(id))
                                  : ids.number(spell_real(id));
    } else {
      return ids.number(id);
    }
  };
  const auto lack = [&](Count line) { take(line, ids.number(std::string_view())); };
  if (column.codes.empty() || column.size() > 4 * batch.size) {
    return for_each_cell(
        batch, column, [&](Count line, auto id) { take(line, number_of(id)); }, lack);
  }
  std::vector<RowNumber> by_code(column.size(), no_row);
  for_each_cell(
      batch, column,
      [&](Count line, auto id) {
        RowNumber& number = by_code[column.codes[line]];
        take(line, number != no_row ? number : number = number_of(id));
      },
      lack);
}

/// NaN if it is missing. Throws an Error with the cause if it is no rating.
float parse_rating(std::string_view cell, bool decimal_comma) {
  cell = trimmed(cell);
  const std::optional<float> number = to_float(cell);
  if (!number) {
    if (is_missing(cell)) return NAN;
    const bool grouped = std::ranges::any_of(cell, is_digit) &&
                         cell.find_first_not_of("0123456789+-.,' ") == std::string_view::npos &&
                         cell.find_first_of(",' ") != std::string_view::npos;
    refuse("rating {} is not a number{}", shown(cell),
           grouped ? "; write it without thousands separators" : "");
  }
  if (may_group_thousands(cell, decimal_comma ? '.' : ',')) {
    refuse("rating {} is ambiguous; write decimals with a point, and no thousands separators",
           shown(cell));
  }
  return *number + 0.0F;  // Turns −0 into 0.
}

/// Makes a batch of ratings of a piece. Each thread has its own.
class RatingDecoder {
 public:
  explicit RatingDecoder(const ReadOptions& options) : options_(options) {}

  void decode(Task& task, RatingBatch& batch) {
    batch.entries.clear();
    batch.times.clear();
    batch.file = narrow<std::uint32_t>(task.file);
    places_.clear();
    faults_ = {};
    for (const Side side : both_sides) {
      if (options_.wants(side)) ids_[side].expect(task.plan.size);
    }
    Count first_row = 0;
    task.read([&](const ColumnBatch& lines) {
      if (batch.entries.empty()) first_row = lines.first;
      places_.insert(places_.end(), lines.places.begin(), lines.places.end());
      add(lines, task.plan, batch);
      return faults_.of_values.size() <= options_.rules.most_bad_lines;
    });
    for (const Side side : both_sides) batch.ids[side] = ids_[side].take();
    screen(batch, options_, faults_, task.tally,
           [&](std::size_t i) { return places_.empty() ? first_row + i : places_[i]; });
  }

 private:
  void add(const ColumnBatch& lines, const TablePlan& plan, RatingBatch& batch) {
    const std::size_t first = batch.entries.size();
    batch.entries.resize(first + lines.size, {.value = options_.default_value()});
    Entry* const entries = &batch.entries[first];
    for (const Side side : both_sides) {
      if (!options_.wants(side)) continue;
      const auto field = side == Side::users ? &Entry::row : &Entry::column;
      number_ids(lines, plan, side, ids_[side],
                 [entries, field](Count line, RowNumber number) { entries[line].*field = number; });
    }
    if (plan.columns.has(Role::value)) add_values(lines, plan, entries, first);
    if (plan.columns.has(Role::time)) {
      batch.times.resize(first + lines.size, NAN);
      add_times(lines, plan, &batch.times[first], first);
    }
  }

  void add_values(const ColumnBatch& lines, const TablePlan& plan, Entry* entries, Count first) {
    const auto take = [&]<class Cell>(Count line, Cell cell) {
      float& value = entries[line].value;
      if constexpr (std::is_arithmetic_v<Cell>) {
        value = static_cast<float>(static_cast<double>(cell)) + 0.0F;
      } else if (cell.size() == 1 && is_digit(cell[0])) {
        value = static_cast<float>(cell[0] - '0');
      } else if (cell.size() == 3 && is_digit(cell[0]) && cell[1] == '.' && is_digit(cell[2])) {
        value = static_cast<float>((cell[0] - '0') * 10 + (cell[2] - '0')) / 10;
      } else {
        value = other_value(cell, plan, first + line);
      }
    };
    for_each_cell(lines, single_cells(lines, plan, Role::value), take,
                  [&](Count line) { entries[line].value = NAN; });
  }

  float other_value(std::string_view cell, const TablePlan& plan, Count line) {
    try {
      return parse_rating(cell, plan.decimal_comma);
    } catch (const Error& error) {
      faults_.of_values[line] = error.what();
      return NAN;
    }
  }

  void add_times(const ColumnBatch& lines, const TablePlan& plan, double* times, Count first) {
    const FrameColumn& column = lines.columns[plan.columns[Role::time]];
    if (column.width != 1) return;
    const bool has_dates = plan.facts.has_dates;
    const auto take = [&]<class Cell>(Count line, Cell cell) {
      if constexpr (std::is_arithmetic_v<Cell>) {
        const auto number = static_cast<double>(cell);
        times[line] = column.are_dates ? number : to_time(number, has_dates);
      } else {
        times[line] = to_time(cell, has_dates);
        if (std::isnan(times[line]) && options_.times == Times::required)
          faults_.times[first + line] = cell;
      }
    };
    for_each_cell(lines, column, take, [](Count) {});
  }

  const ReadOptions& options_;
  PerSide<IdNumbers> ids_;
  std::vector<Count> places_;
  Faults faults_;
};

class DecodedRatings final : public BatchSource {
 public:
  DecodedRatings(const Communicator& comm, TableReader reader, const ReadOptions& options)
      : BatchSource(comm, options), reader_(std::move(reader)) {
    found = joined(reader_.plans());
  }

  void for_each_round(const RoundVisitor& visit) override {
    const std::size_t slots = ranks.max(static_cast<Count>(thread_count()));
    std::vector<std::unique_ptr<RatingDecoder>> decoders(slots);
    std::vector<RatingBatch> batches(slots);
    const auto decode = [&](Task& task) {
      if (!decoders[task.slot]) decoders[task.slot] = std::make_unique<RatingDecoder>(asked);
      // Neighbours in the vector share cache lines.
      RatingBatch batch = std::move(batches[task.slot]);
      decoders[task.slot]->decode(task, batch);
      batches[task.slot] = std::move(batch);
    };
    reader_.read(decode, [&](std::span<const Tally> tallies) {
      for (const Tally& piece : tallies) tally += piece;
      check_bad_lines();
      const std::span round = std::span(batches).first(ranks.max(Count{tallies.size()}));
      std::ranges::fill(round.subspan(tallies.size()), RatingBatch());
      visit(round);
    });
  }

  [[nodiscard]] Count ratings_at_least() const override {
    return static_cast<Count>(static_cast<double>(tally.kept) * reader_.growth());
  }

 private:
  [[nodiscard]] std::string place_of(const Tally::Fault& fault) const override {
    return reader_.place_of(fault);
  }

  TableReader reader_;
};

}  // namespace

std::unique_ptr<BatchSource> decode_ratings(const Communicator& comm, TableReader reader,
                                            const ReadOptions& options) {
  return std::make_unique<DecodedRatings>(comm, std::move(reader), options);
}

IdList decode_ids(const ColumnBatch& batch, const TablePlan& plan, Side side) {
  IdNumbers numbers;
  std::vector<RowNumber> rows(batch.size);
  number_ids(batch, plan, side, numbers, [&](Count line, RowNumber row) { rows[line] = row; });
  const IdList distinct = numbers.take();
  IdList ids;
  for (const RowNumber row : rows)
    ids.push_back(check_id(distinct[row], side, {}) ? distinct[row] : "");
  return ids;
}

}  // namespace rankfold::ingest
