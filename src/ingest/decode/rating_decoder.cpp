#include "ingest/decode/rating_decoder.hpp"

#include "core/error.hpp"
#include "core/parallel.hpp"
#include "core/units.hpp"
#include "ingest/decode/id_numbers.hpp"
#include "ingest/plan/dates.hpp"
#include "ingest/plan/events.hpp"
#include "ingest/plan/guess.hpp"
#include "rankfold/options/data.hpp"

namespace rankfold::ingest {
namespace {

/// A number, or a text without the spaces around it.
template <class Value>
[[gnu::always_inline]] inline auto bare(const Value& value, bool is_trimmed) {
  if constexpr (std::is_arithmetic_v<Value>) {
    return value;
  } else {
    return is_trimmed ? std::string_view(value) : trimmed(value);
  }
}

/// Calls take(line, cell) with a number or a text for each cell, and lack(line) for each that is
/// marked as missing.
void for_each_cell(const ColumnBatch& batch, const FrameColumn& column, auto take, auto lack) {
  const bool is_trimmed = batch.is_trimmed;
  std::visit(
      [&]<class Value>(std::span<const Value> values) {
        const auto cell = [&](std::size_t at) { return bare(values[at], is_trimmed); };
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
void number_cells(const ColumnBatch& batch, const FrameColumn& column, std::string_view noun,
                  IdNumbers& ids, auto take) {
  if (column.width != 1) refuse("the {} has several values on each line", noun);
  const auto number_of = [&]<class Cell>(Cell id) {
    if constexpr (std::floating_point<Cell>) {
      if (may_be_rounded(id)) {
        refuse(
            "the {} id {} has been rounded: it is too large for a {}-bit float, so that different "
            "ids may look alike; keep ids as integers or as text",
            noun, id, 8 * sizeof id);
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
  // Only the first line with a code has to look at its cell.
  std::vector<RowNumber> by_code(column.size(), no_row);
  std::visit(
      [&]<class Value>(std::span<const Value> values) {
        for (Count line = 0; line < batch.size; ++line) {
          const std::optional<std::size_t> at = cell_at(column, line);
          if (at && by_code[*at] == no_row)
            by_code[*at] = number_of(bare(values[*at], batch.is_trimmed));
          at ? take(line, by_code[*at]) : lack(line);
        }
      },
      column.values);
}

void number_ids(const ColumnBatch& batch, const TablePlan& plan, Side side, IdNumbers& ids,
                auto take) {
  number_cells(batch, single_cells(batch, plan, role_of(side)), name_of(role_of(side)), ids, take);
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

  std::set<std::string> kinds;  ///< Of the events so far.
  Count weightless = 0;         ///< Those of them that were left out for their weight of zero.

  void decode(Task& task, RatingBatch& batch) {
    batch.entries.clear();
    batch.times.clear();
    batch.file = narrow<std::uint32_t>(task.file);
    places_.clear();
    faults_ = {};
    kind_of_line_.clear();
    for (const Side side : both_sides) {
      if (options_.wants(side)) ids_[side].expect(task.plan.size);
    }
    Count first_row = 0;
    task.read([&](const ColumnBatch& lines) {
      if (batch.entries.empty()) first_row = lines.first;
      places_.insert(places_.end(), lines.places.begin(), lines.places.end());
      add(lines, task.plan, batch);
      return faults_.of_values.size() <= options_.rules.bad_lines_to_read();
    });
    for (const Side side : both_sides) batch.ids[side] = ids_[side].take();
    if (task.plan.columns.kinds != no_column) weigh(batch);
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
    if (plan.columns.kinds != no_column) {
      kind_of_line_.resize(first + lines.size);
      number_cells(lines, lines.columns[plan.columns.kinds], "event", kind_numbers_,
                   [&](Count line, RowNumber kind) { kind_of_line_[first + line] = kind; });
    }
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
    const TimeForm form{plan.facts.has_dates, plan.order_of_dates(plan.columns[Role::time]),
                        options_.time_format};
    // A log has long runs of one date.
    std::string_view last_text;
    double last_number = NAN;
    double last_time = NAN;
    const auto take = [&]<class Cell>(Count line, Cell cell) {
      if constexpr (std::is_arithmetic_v<Cell>) {
        const auto number = static_cast<double>(cell);
        if (std::exchange(last_number, number) != number)
          last_time = column.are_dates ? number : form.read(number);
      } else {
        if (ending_of(cell) != ending_of(last_text) || cell != last_text)
          last_time = form.read(cell);
        last_text = cell;
        if (std::isnan(last_time)) note_no_time(cell, form, first + line);
      }
      times[line] = last_time;
    };
    for_each_cell(lines, column, take, [](Count) {});
  }

  void note_no_time(std::string_view cell, const TimeForm& form, Count line) {
    if (!form.format.empty() && !is_missing(cell))
      refuse("the time {} does not have {}", shown(cell), option::time_format(form.format));
    if (form.order && needs_order(cell)) {
      refuse(
          "the date {} is not written as the others of its column; write them all in one form, or "
          "give {}",
          shown(cell), option::time_format);
    }
    if (options_.times == Times::required) faults_.times[line] = cell;
  }

  /// An event counts its kind's weight, times its quantity if it has one. One that has no kind, or
  /// no weight, is left to be skipped.
  void weigh(RatingBatch& batch) {
    constexpr std::size_t most_kinds = 200;
    const IdList names = kind_numbers_.take();
    const EventWeights all(options_.rules.events);
    std::vector<std::optional<float>> weights(names.size());
    for (std::size_t line = 0; line < batch.entries.size(); ++line) {
      Entry& entry = batch.entries[line];
      // The kinds of lines without an item, such as the start of a session, need no weight.
      if (faults_.of_values.contains(line) || is_missing_id(batch.ids.users[entry.row]) ||
          is_missing_id(batch.ids.items[entry.column])) {
        continue;
      }
      std::optional<float>& weight = weights[kind_of_line_[line]];
      if (!weight) {
        const std::string_view cell = names[kind_of_line_[line]];
        const std::string kind = is_missing(cell) ? "" : kind_name(cell);
        weight = kind.empty() ? NAN : all.find(kind).value_or(NAN);
        kinds.insert(kind);
        if (kinds.size() > most_kinds) {
          refuse(
              "there are over {} kinds of event; to count every line 1, name the user and the item "
              "with {}",
              most_kinds, option::columns);
        }
      }
      const float quantity = std::isnan(entry.value) ? 1 : entry.value;
      entry.value = *weight == 0 ? NAN : *weight * (*weight < 0 ? std::abs(quantity) : quantity);
      weightless += *weight == 0 ? 1 : 0;
    }
  }

  const ReadOptions& options_;
  PerSide<IdNumbers> ids_;
  std::vector<Count> places_;
  Faults faults_;
  IdNumbers kind_numbers_;
  std::vector<RowNumber> kind_of_line_;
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
    // Whoever has chosen the columns, and no time among them, has not asked for one.
    const bool is_unasked = !asked.columns.empty() && std::ranges::count(asked.columns, ',') < 3;
    reader_.settle_dates([](const std::string&) { return std::nullopt; },
                         asked.times == Times::required || !is_unasked);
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
      return true;
    });
    std::erase(decoders, nullptr);
    settle_events(decoders);
    check_missing();
  }

  [[nodiscard]] Count ratings_at_least() const override {
    return static_cast<Count>(static_cast<double>(tally.kept) * reader_.growth());
  }

 private:
  [[nodiscard]] std::string place_of(const Tally::Fault& fault) const override {
    return reader_.place_of(fault);
  }

  void settle_events(std::span<const std::unique_ptr<RatingDecoder>> decoders) {
    const auto has_kinds = [](const TablePlan& plan) { return plan.columns.kinds != no_column; };
    if (std::ranges::none_of(reader_.plans(), has_kinds)) return;
    std::string mine;
    for (const auto& decoder : decoders) {
      for (const std::string& kind : decoder->kinds) mine += kind + ',';
      tally.missing -= decoder->weightless;
    }
    std::set<std::string> kinds;
    for (const std::string& list : all_texts(ranks, mine)) {
      for (std::string& kind : split(list, ',')) kinds.insert(std::move(kind));
    }
    kinds.erase("");
    try {
      found.events = EventWeights(asked.rules.events).with(kinds);
    } catch (const Error& error) {
      refuse("{}: {}", reader_.name(), error.what());
    }
  }

  /// Nobody means to use only a small part of a table, unless they have said what is missing.
  void check_missing() const {
    constexpr Count by_chance = 20;
    if (asked.is_list() || !asked.rules.missing.empty()) return;
    const Count missing = ranks.sum(tally.missing);
    if (missing < by_chance || missing <= asked.rules.most_bad_lines) return;
    if (const Count kept = ranks.sum(tally.kept); missing > kept) {
      refuse(
          "{}: {} of {} lack a value or an id ({}); if those are the wrong columns, choose with "
          "{}, and if such lines are to be left out, give {}",
          reader_.name(), format_count(missing), plural(missing + kept, "line"), found.description,
          option::columns, option::skip_bad_lines(missing));
    }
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
