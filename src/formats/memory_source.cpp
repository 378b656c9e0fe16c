#include "formats/memory_source.hpp"

#include "comm/router.hpp"
#include "core/error.hpp"
#include "formats/columns/id_numbers.hpp"
#include "formats/columns/values.hpp"
#include "rankfold/options/training.hpp"

namespace rankfold {
namespace {

class MemorySource final : public BatchSource {
 public:
  MemorySource(const Communicator& comm, const Input& input, const ReadOptions& options)
      : BatchSource(comm, options) {
    if (const auto* columns = std::get_if<RatingColumns>(&input)) {
      columns_ = *columns;
    } else {
      lines_ = std::get<std::span<const Rating>>(input);
    }
    size_ = lines_.size() + size_of(columns_.users);
    // A rank without lines cannot tell which columns there are.
    std::array<Count, 3> sizes{size_, lines_.size() + columns_.values.size(),
                               columns_.times.size()};
    comm.max_in_place(sizes);
    found = {.description = "the program's memory",
             .has_values = sizes[1] > 0 || sizes[0] == 0,
             .has_times = options.times != Times::none && sizes[2] > 0};
    comm.agree([&] { check_columns(); });
  }

  void for_each_batch(const BatchVisitor& visit) override {
    PerSide<WholeIdNumbers> numbers{WholeIdNumbers(size_), WholeIdNumbers(size_)};
    PerSide<IdTable> texts;
    RatingBatch batch;
    in_rounds(ranks, size_, 4 * round_length(ranks), [&](Range chunk) {
      batch.entries.assign(chunk.size(), {.value = asked.default_value()});
      for (const Side side : both_sides) {
        if (asked.wants(side)) fill_ids(side, chunk, numbers[side], texts[side], batch);
      }
      for (Count i = 0; found.has_values && asked.wants_values() && i < chunk.size(); ++i) {
        const Count line = chunk.begin + i;
        // Adding zero turns −0 into 0.
        batch.entries[i].value =
            (lines_.empty() ? columns_.values[line] : lines_[line].value) + 0.0F;
      }
      batch.times.resize(found.has_times ? chunk.size() : 0);
      for (std::size_t i = 0; i < batch.times.size(); ++i)
        batch.times[i] = to_time(columns_.times[chunk.begin + i], false);
      tally += screen(batch, asked, 0, chunk.begin, unanswerable(batch));
      check_bad_lines();
      visit(batch);
    });
  }

  [[nodiscard]] Count ratings_at_least() const override {
    return size_ - tally.missing - tally.bad;
  }

 private:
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
    const auto expect = [&](std::string_view column, std::size_t size) {
      if (size == size_of(columns_.users)) return;
      refuse("rank {} passed {} users and {} {}; the columns must be equally long", ranks.rank(),
             size_of(columns_.users), size, column);
    };
    expect("items", size_of(columns_.items));
    if (found.has_values && asked.wants_values()) expect("values", columns_.values.size());
    if (found.has_times) expect("times", columns_.times.size());
  }

  void fill_ids(Side side, Range chunk, WholeIdNumbers& numbers, IdTable& texts,
                RatingBatch& batch) const {
    const bool is_users = side == Side::users;
    const auto field = is_users ? &Entry::row : &Entry::column;
    const auto fill = [&](auto number_at) {
      for (Count i = 0; i < chunk.size(); ++i) batch.entries[i].*field = number_at(chunk.begin + i);
    };
    const Ids& ids = is_users ? columns_.users : columns_.items;
    if (!lines_.empty()) {
      fill([&](Count line) {
        return texts.intern(is_users ? lines_[line].user : lines_[line].item);
      });
    }
    std::visit(
        [&]<class Id>(std::span<const Id> values) {
          if (values.empty()) return;
          if constexpr (std::integral<Id>) {
            fill([&](Count line) { return numbers.number(values[line]); });
          } else {
            fill([&](Count line) { return texts.intern(values[line]); });
          }
        },
        ids.values);
    batch.ids[side] = texts.ids().size() > 0 ? texts.take() : numbers.take();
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
  RatingColumns columns_;
  std::span<const Rating> lines_;
  Count size_ = 0;
};

}  // namespace

std::size_t size_of(const Ids& ids) {
  return std::visit([](auto values) { return values.size(); }, ids.values);
}

std::unique_ptr<BatchSource> open_memory(const Communicator& comm, const Input& input,
                                         const ReadOptions& options) {
  return std::make_unique<MemorySource>(comm, input, options);
}

}  // namespace rankfold
