#include "formats/memory_source.hpp"

#include <cmath>

#include "comm/router.hpp"
#include "core/error.hpp"
#include "core/id_table.hpp"
#include "core/spelling.hpp"
#include "data/times.hpp"
#include "rankfold/options/training.hpp"

namespace rankfold {
namespace {

std::size_t size_of(const Ids& ids) {
  return std::visit([](auto values) { return values.size(); }, ids.values);
}

class MemorySource final : public BatchSource {
 public:
  MemorySource(const Communicator& comm, const Input& input, ReadOptions options)
      : comm_(comm), options_(std::move(options)) {
    if (const auto* columns = std::get_if<RatingColumns>(&input)) {
      columns_ = *columns;
    } else {
      lines_ = std::get<std::span<const Rating>>(input);
    }
    size_ = lines_.size() + size_of(columns_.users);
    // A rank without lines cannot tell which columns there are.
    has_values_ = comm.any(!lines_.empty() || !columns_.values.empty()) || !comm.any(size_ > 0);
    has_times_ = options_.times != Times::none && comm.any(!columns_.times.empty());
    comm.agree([&] { check_columns(); });
  }

  void for_each_batch(const BatchVisitor& visit) override {
    PerSide<IdTable> ids;
    in_rounds(comm_, size_, 4 * round_length(comm_), [&](Range chunk) {
      RatingBatch batch;
      comm_.agree([&] {
        for (Count line = chunk.begin; line < chunk.end; ++line) add_line(line, ids, batch);
      });
      missing_ += chunk.size() - batch.entries.size();
      batch.ids = {ids.users.take(), ids.items.take()};
      visit(batch);
    });
  }

  [[nodiscard]] std::string description() const override { return "the program's memory"; }
  [[nodiscard]] bool has_values() const override { return has_values_; }
  [[nodiscard]] bool has_times() const override { return has_times_; }
  [[nodiscard]] Count missing() const override { return missing_; }
  [[nodiscard]] Count ratings_at_least() const override { return size_ - missing_; }

 private:
  void check_columns() const {
    if (options_.fields == Fields::ratings && !has_values_) {
      refuse("there are no ratings; to learn from user-item pairs alone, use {}",
             option::model("implicit"));
    }
    if (options_.times == Times::required && size_ > 0 && columns_.times.empty())
      refuse("the input in memory has no times");
    const auto expect = [&](std::string_view column, std::size_t size) {
      if (size == size_of(columns_.users)) return;
      refuse("rank {} passed {} users and {} {}; the columns must be equally long", comm_.rank(),
             size_of(columns_.users), size, column);
    };
    expect("items", size_of(columns_.items));
    if (has_values_ && wants_values()) expect("values", columns_.values.size());
    if (has_times_) expect("times", columns_.times.size());
  }

  [[nodiscard]] bool wants_values() const {
    return options_.fields == Fields::ratings || options_.fields == Fields::counts;
  }

  [[nodiscard]] float value_at(Count line) const {
    if (!wants_values()) return 0;
    if (!has_values_) return 1;
    const float value = lines_.empty() ? columns_.values[line] : lines_[line].value;
    if (std::abs(value) > max_rating || (options_.nonnegative && value < 0))
      refuse("line {} of rank {}: the value {} is out of range", line, comm_.rank(), value);
    return value + 0.0F;  // This turns −0 into 0.
  }

  RowNumber intern(std::string_view id, Count line, IdTable& table) const {
    const std::size_t known = table.ids().size();
    const RowNumber number = table.intern(id);
    if (number < known) return number;
    using namespace std::string_view_literals;
    if (id.empty() || id.size() > max_id_bytes ||
        id.find_first_of("\r\n\0"sv) != std::string_view::npos) {
      refuse("line {} of rank {}: an id must be 1 to {} bytes without line breaks", line,
             comm_.rank(), max_id_bytes);
    }
    return number;
  }

  RowNumber intern(std::int64_t id, Count /*line*/, IdTable& table) const {
    const fmt::format_int digits(id);
    return table.intern({digits.data(), digits.size()});
  }

  RowNumber number_at(Count line, Side side, IdTable& table) const {
    if (options_.fields == (side == Side::users ? Fields::items : Fields::users)) return 0;
    if (!lines_.empty())
      return intern(side == Side::users ? lines_[line].user : lines_[line].item, line, table);
    return std::visit([&](auto values) { return intern(values[line], line, table); },
                      (side == Side::users ? columns_.users : columns_.items).values);
  }

  void add_line(Count line, PerSide<IdTable>& ids, RatingBatch& batch) const {
    const float value = value_at(line);
    if (std::isnan(value)) return;
    batch.entries.push_back({.row = number_at(line, Side::users, ids.users),
                             .column = number_at(line, Side::items, ids.items),
                             .value = value});
    if (!has_times_) return;
    const bool is_known = std::isfinite(columns_.times[line]);
    if (!is_known && options_.times == Times::required)
      refuse("line {} of rank {}: the time is not finite", line, comm_.rank());
    batch.times.push_back(is_known ? to_seconds(columns_.times[line]) : NAN);
  }

  Communicator comm_;
  ReadOptions options_;
  // At most one of these two is not empty.
  RatingColumns columns_;
  std::span<const Rating> lines_;
  Count size_ = 0;
  Count missing_ = 0;
  bool has_values_ = false;
  bool has_times_ = false;
};

}  // namespace

std::unique_ptr<BatchSource> open_memory(const Communicator& comm, const Input& input,
                                         const ReadOptions& options) {
  return std::make_unique<MemorySource>(comm, input, options);
}

}  // namespace rankfold
