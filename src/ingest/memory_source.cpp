#include "ingest/memory_source.hpp"

#include "comm/router.hpp"
#include "core/error.hpp"
#include "core/parallel.hpp"
#include "ingest/columns/id_numbers.hpp"
#include "ingest/columns/values.hpp"
#include "ingest/frames.hpp"
#include "rankfold/options/training.hpp"

namespace rankfold {
namespace {

/// Numbers the ids of one side, chunk by chunk.
class ChunkIds {
 public:
  ChunkIds(const FrameColumn& column, Count lines) : column_(column), whole_(lines) {
    std::visit(
        [&]<class Value>(std::span<const Value> values) {
          if (!column.codes.empty()) by_code_.assign(values.size(), no_row);
          if constexpr (std::floating_point<Value>) {
            are_whole_ = std::ranges::all_of(values, [](Value value) {
              return std::isnan(value) ||
                     (value == std::floor(value) && !is_too_large_for_an_id(value));
            });
          } else {
            are_whole_ = std::integral<Value>;
          }
        },
        column.values);
  }

  IdList fill(Range chunk, Entry* entries, RowNumber Entry::* field) {
    std::visit(
        [&](auto values) {
          for (Count line = chunk.begin; line < chunk.end; ++line) {
            const std::optional<std::size_t> at = cell_at(column_, line);
            RowNumber& place = entries[line - chunk.begin].*field;
            if (!at) {
              place = none();
            } else if (by_code_.empty()) {
              place = number(values[*at]);
            } else {
              if (by_code_[*at] == no_row) by_code_[coded_.emplace_back(*at)] = number(values[*at]);
              place = by_code_[*at];
            }
          }
        },
        column_.values);
    for (const std::size_t code : std::exchange(coded_, {})) by_code_[code] = no_row;
    last_ = no_row;
    return are_whole_ ? whole_.take() : texts_.take();
  }

 private:
  RowNumber none() { return are_whole_ ? whole_.none() : texts_.intern(""); }

  RowNumber number(std::integral auto id) { return whole_.number(id); }

  RowNumber number(std::floating_point auto id) {
    if (std::isnan(id)) return none();
    return are_whole_ ? whole_.number(static_cast<std::int64_t>(id))
                      : texts_.intern(spell_real(id));
  }

  /// Tables are often sorted by one side.
  RowNumber number(std::string_view id) {
    if (last_ == no_row || id != last_text_) last_ = texts_.intern(last_text_ = id);
    return last_;
  }

  const FrameColumn& column_;
  bool are_whole_ = false;
  WholeIdNumbers whole_;
  IdTable texts_;
  std::string_view last_text_;
  RowNumber last_ = no_row;
  std::vector<RowNumber> by_code_;
  std::vector<std::size_t> coded_;  ///< The codes that this chunk has used.
};

/// Calls take(place in the chunk, cell) for the cells that are not marked as missing.
void for_each_cell(const FrameColumn& column, Range chunk, auto take) {
  std::visit(
      [&]<class Value>(std::span<const Value> values) {
        using Cell = std::conditional_t<std::is_arithmetic_v<Value>, double, std::string_view>;
        for (Count line = chunk.begin; line < chunk.end; ++line) {
          if (const auto at = cell_at(column, line))
            take(line - chunk.begin, static_cast<Cell>(values[*at]));
        }
      },
      column.values);
}

FrameColumn column_of(const Ids& ids) {
  return std::visit([](auto values) { return FrameColumn{values}; }, ids.values);
}

class MemorySource final : public BatchSource {
 public:
  MemorySource(const Communicator& comm, const Input& input, const ReadOptions& options)
      : BatchSource(comm, options) {
    if (const auto* frame = std::get_if<Frame>(&input)) {
      columns_ = choose_columns(comm, *frame->reader, options);
      found = columns_.facts;
      size_ = std::max(lines_of(columns_[Role::user]), lines_of(columns_[Role::item]));
      return;
    }
    if (const auto* given = std::get_if<RatingColumns>(&input)) {
      columns_.columns = {column_of(given->users), column_of(given->items),
                          FrameColumn{given->values}, FrameColumn{given->times}};
    } else {
      lines_ = std::get<std::span<const Rating>>(input);
    }
    size_ = lines_.size() + lines_of(columns_[Role::user]);
    // A rank without lines cannot tell which columns there are.
    std::array<Count, 3> sizes{size_, lines_.size() + lines_of(columns_[Role::value]),
                               lines_of(columns_[Role::time])};
    comm.max_in_place(sizes);
    found = {.description = "the program's memory",
             .has_values = sizes[1] > 0 || sizes[0] == 0,
             .has_times = options.times != Times::none && sizes[2] > 0};
    comm.agree([&] { check_columns(); });
  }

  void for_each_batch(const BatchVisitor& visit) override {
    PerSide<ChunkIds> ids{ChunkIds(columns_[Role::user], size_),
                          ChunkIds(columns_[Role::item], size_)};
    RatingBatch batch;
    in_rounds(ranks, size_, 4 * round_length(ranks), [&](Range chunk) {
      const float value = wants_values() ? NAN : asked.default_value();
      batch.entries.assign(chunk.size(), {.value = value});
      batch.times.assign(found.has_times ? chunk.size() : 0, NAN);
      Faults faults;
      if (lines_.empty()) {
        fill_from_columns(chunk, ids, batch, faults);
      } else {
        fill_from_lines(chunk, batch);
      }
      tally += screen(batch, asked, 0, chunk.begin, wants_values() ? faults : unanswerable(batch));
      check_bad_lines();
      visit(batch);
    });
  }

  [[nodiscard]] Count ratings_at_least() const override {
    return size_ - tally.missing - tally.bad;
  }

 private:
  [[nodiscard]] bool wants_values() const { return found.has_values && asked.wants_values(); }

  [[nodiscard]] std::string place_of(const Tally::Fault& fault) const override {
    return fmt::format("line {} of rank {}", fault.place, ranks.rank());
  }

  void check_columns() const {
    if (asked.fields == Fields::ratings && !found.has_values) {
      refuse("there are no ratings; to learn from user-item pairs alone, use {}",
             option::model("implicit"));
    }
    if (asked.times == Times::required && size_ > 0 && !found.has_times)
      refuse("the input in memory has no times");
    const auto expect = [&](std::string_view name, Role role) {
      const std::size_t users = lines_of(columns_[Role::user]);
      if (lines_of(columns_[role]) == users) return;
      refuse("rank {} passed {} users and {} {}; the columns must be equally long", ranks.rank(),
             users, lines_of(columns_[role]), name);
    };
    expect("items", Role::item);
    if (wants_values()) expect("values", Role::value);
    if (found.has_times) expect("times", Role::time);
  }

  // Adding zero to a value turns −0 into 0.

  void fill_from_lines(Range chunk, RatingBatch& batch) const {
    PerSide<IdTable> ids;
    for (Count i = 0; i < chunk.size(); ++i) {
      const Rating& line = lines_[chunk.begin + i];
      batch.entries[i] = {ids.users.intern(line.user), ids.items.intern(line.item),
                          wants_values() ? line.value + 0.0F : asked.default_value()};
    }
    batch.ids = {ids.users.take(), ids.items.take()};
  }

  void fill_from_columns(Range chunk, PerSide<ChunkIds>& ids, RatingBatch& batch,
                         Faults& faults) const {
    constexpr Count worth_threads = 4096;
    const ThreadCountScope threads(chunk.size() < worth_threads ? 1 : thread_count());
    Entry* entries = batch.entries.data();
    parallel_for(all_roles.size(), [&](std::size_t index, int) {
      const Role role = all_roles[index];
      if (role == Role::user && asked.wants(Side::users))
        batch.ids.users = ids.users.fill(chunk, entries, &Entry::row);
      if (role == Role::item && asked.wants(Side::items))
        batch.ids.items = ids.items.fill(chunk, entries, &Entry::column);
      if (role == Role::value && wants_values()) fill_values(chunk, entries, faults);
      if (role == Role::time && found.has_times) fill_times(chunk, batch.times);
    });
  }

  void fill_values(Range chunk, Entry* entries, Faults& faults) const {
    for_each_cell(columns_[Role::value], chunk, [&]<class Cell>(Count i, Cell cell) {
      if constexpr (std::is_arithmetic_v<Cell>) {
        entries[i].value = static_cast<float>(cell) + 0.0F;
      } else {
        try {
          entries[i].value = parse_rating(cell, false);
        } catch (const Error& error) {
          faults[i] = error.what();
        }
      }
    });
  }

  void fill_times(Range chunk, std::vector<double>& times) const {
    const FrameColumn& column = columns_[Role::time];
    for_each_cell(column, chunk, [&]<class Cell>(Count i, Cell cell) {
      if constexpr (std::is_arithmetic_v<Cell>) {
        times[i] = column.are_dates ? cell : to_time(cell, columns_.has_dates);
      } else {
        times[i] = to_time(cell, columns_.has_dates);
      }
    });
  }

  /// A rank's answers follow its questions line by line, so none may be skipped for an empty id.
  [[nodiscard]] Faults unanswerable(const RatingBatch& batch) const {
    for (std::size_t i = 0; !asked.wants_values() && i < batch.entries.size(); ++i) {
      for (const Side side : both_sides) {
        if (!asked.wants(side)) continue;
        const std::string_view id =
            batch.ids[side][side == Side::users ? batch.entries[i].row : batch.entries[i].column];
        if (id.empty() || id == "\\N") return {{i, "an id is missing"}};
      }
    }
    return {};
  }

  // At most one of these two is not empty.
  RoleColumns columns_;
  std::span<const Rating> lines_;
  Count size_ = 0;
};

}  // namespace

std::size_t size_of(const Ids& ids) { return lines_of(column_of(ids)); }

std::unique_ptr<BatchSource> open_memory(const Communicator& comm, const Input& input,
                                         const ReadOptions& options) {
  return std::make_unique<MemorySource>(comm, input, options);
}

}  // namespace rankfold
