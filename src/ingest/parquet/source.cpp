#include "core/error.hpp"
#include "core/parallel.hpp"
#include "ingest/columns/id_numbers.hpp"
#include "ingest/columns/roles.hpp"
#include "ingest/columns/values.hpp"
#include "ingest/parquet/arrow_file.hpp"
#include "ingest/parquet/parquet.hpp"

namespace rankfold::columnar {
namespace {

/// The rows that are decoded at a time, so as to stay in cache. A batch has a whole number of them.
constexpr Count piece_rows = Count{1} << 15U;

/// Each batch costs time for each of its distinct ids, so a large one is faster. Ratings that are
/// still to come will need their memory, and until then a batch can borrow it.
Count batch_rows(Count rows_to_come, bool are_kept) {
  const Count pieces = are_kept ? rows_to_come / 8 / piece_rows : 0;
  return std::clamp<Count>(pieces, 4, 64) * piece_rows;
}

struct FileLayout {
  Columns columns;
  int width = 0;  ///< Columns from here on are those of the file's folders.
  std::vector<Count> group_sizes;
  InputFacts facts;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & columns & width & group_sizes & facts;
  }
};

FileLayout layout_of(const DataFile& file, const ReadOptions& options) {
  const ArrowFile opened(file.path);
  const arrow::Schema& schema = opened.schema();
  FileLayout layout{.width = schema.num_fields(), .group_sizes = opened.group_sizes()};
  const auto type_of = [&](int column) -> const arrow::DataType& {
    return *schema.field(column)->type();
  };
  try {
    const TableHead head(schema.field_names(), true, file.keys, options);
    layout.columns = head.find_typed([&](int column) {
      return holds_numbers(type_of(column)) && !is_dated(type_of(column)) &&
             type_of(column).id() != arrow::Type::BOOL;
    });
    for (const Role role : all_roles) {
      const int column = layout.columns[role];
      if (column == no_column || column >= layout.width) continue;
      if (arrow::is_nested(type_of(column).id()) ||
          (role != Role::time && is_dated(type_of(column)))) {
        head.refuse_columns(fmt::format("{} is of type {}, and cannot be the {}",
                                        shown(schema.field(column)->name()),
                                        type_of(column).ToString(), name_of(role)));
      }
    }
    layout.facts = head.facts(layout.columns);
  } catch (const Error& error) {
    refuse("{}: {}", file.path, error.what());
  }
  layout.facts.description.insert(0, "Parquet; ");
  return layout;
}

/// Numbers the ids of one side. Within a batch they are all integers or all text.
class IdColumn {
 public:
  void add(const arrow::Array& array, Entry* entries, RowNumber Entry::* field) {
    const bool is_whole = visit_integers(array, [&](const auto& typed) {
      const auto* values = typed.raw_values();
      const bool has_nulls = array.null_count() > 0;
      for (std::int64_t i = 0, length = array.length(); i < length; ++i)
        entries[i].*field =
            has_nulls && array.IsNull(i) ? whole_.none() : whole_.number(+values[i]);
    });
    if (is_whole) return;
    std::string room;
    RowNumber last = no_row;  // Files are often sorted by one side.
    const auto number_at = [&](std::int64_t i) {
      const std::string_view id = text_at(array, i, room);
      return last != no_row && table_.ids()[last] == id ? last : last = table_.intern(id);
    };
    if (array.type_id() != arrow::Type::DICTIONARY) {
      for (std::int64_t i = 0; i < array.length(); ++i) entries[i].*field = number_at(i);
      return;
    }
    const auto& coded = static_cast<const arrow::DictionaryArray&>(array);
    if (!begins_with_last_dictionary(*coded.dictionary())) numbers_.clear();
    dictionary_ = coded.dictionary();
    numbers_.resize(dictionary_->length(), no_row);
    const std::span numbers(numbers_);
    visit_integers(*coded.indices(), [&](const auto& codes) {
      const bool has_nulls = codes.null_count() > 0;
      for (std::int64_t i = 0, length = array.length(); i < length; ++i) {
        const auto code = static_cast<std::size_t>(+codes.Value(i));
        if ((has_nulls && codes.IsNull(i)) || code >= numbers.size()) {
          entries[i].*field = number_at(i);
        } else {
          if (numbers[code] == no_row) numbers[code] = number_at(i);
          entries[i].*field = numbers[code];
        }
      }
    });
  }

  IdList take() {
    numbers_.clear();
    return table_.ids().size() > 0 ? table_.take() : whole_.take();
  }

 private:
  /// Each piece brings its own copy, which within a row group can only grow.
  [[nodiscard]] bool begins_with_last_dictionary(const arrow::Array& next) const {
    return dictionary_ != nullptr && next.length() >= dictionary_->length() &&
           dictionary_->RangeEquals(0, dictionary_->length(), 0, next);
  }

  WholeIdNumbers whole_{piece_rows};
  IdTable table_;
  std::shared_ptr<arrow::Array> dictionary_;
  std::vector<RowNumber> numbers_;  ///< For each of its entries; no_row until it occurs.
};

/// Reads a run of row groups, each column on a thread of its own.
class RunReader {
 public:
  RunReader(const DataFile& file, const FileLayout& layout, const GroupRun& run)
      : file_(file), layout_(layout), opened_(file.path), left_(run.rows) {
    for (std::size_t role = 0; role < all_roles.size(); ++role) {
      const int column = layout.columns.positions[role];
      if (column != no_column && column < layout.width)
        readers_[role] = opened_.read(run.groups, {column}, piece_rows);
    }
  }

  [[nodiscard]] Range left() const { return left_; }

  Faults next(Count rows, RatingBatch& batch, PerSide<IdColumn>& ids, float default_value) {
    const Count size = std::min(left_.size(), rows);
    left_.begin += size;
    if (batch.entries.capacity() > 2 * rows) batch = {};
    batch.entries.assign(size, {.value = default_value});
    batch.times.resize(layout_.columns.has(Role::time) ? size : 0);
    Faults faults;
    parallel_for(all_roles.size(), [&](std::size_t index, int) {
      const Role role = all_roles[index];
      if (!layout_.columns.has(role)) return;
      if (readers_[index] == nullptr) return fill_from_folder(role, batch, faults);
      std::vector<double> numbers;
      for (Count done = 0; done < size;) {
        const auto piece = opened_.next(*readers_[index]);
        if (piece == nullptr || done + piece->num_rows() > size)
          refuse("{}: the Parquet file is damaged: its columns differ in length", file_.path);
        const auto array = piece->column(0);
        if (role == Role::user) ids.users.add(*array, &batch.entries[done], &Entry::row);
        if (role == Role::item) ids.items.add(*array, &batch.entries[done], &Entry::column);
        if (role == Role::value) fill_values(*array, numbers, done, batch, faults);
        if (role == Role::time) fill_times(*array, numbers, &batch.times[done]);
        done += piece->num_rows();
      }
      if (role == Role::user) batch.ids.users = ids.users.take();
      if (role == Role::item) batch.ids.items = ids.items.take();
    });
    return faults;
  }

 private:
  static float rating_of(std::string_view text, Count line, Faults& faults) {
    try {
      return parse_rating(text, false);
    } catch (const Error& error) {
      faults[line] = error.what();
      return NAN;
    }
  }

  static void fill_values(const arrow::Array& array, std::vector<double>& numbers, Count first,
                          RatingBatch& batch, Faults& faults) {
    Entry* entries = &batch.entries[first];
    if (holds_numbers(*array.type())) {
      to_numbers(array, numbers);
      // Adding zero turns −0 into 0.
      for (std::size_t i = 0; i < numbers.size(); ++i)
        entries[i].value = static_cast<float>(numbers[i]) + 0.0F;
      return;
    }
    std::string room;
    for (std::int64_t i = 0; i < array.length(); ++i)
      entries[i].value = rating_of(text_at(array, i, room), first + i, faults);
  }

  void fill_times(const arrow::Array& array, std::vector<double>& numbers, double* times) const {
    const bool has_dates = layout_.columns.has_dates;
    if (holds_numbers(*array.type())) {
      to_numbers(array, numbers);
      std::ranges::transform(numbers, times,
                             [&, is_bare = !is_dated(*array.type())](double number) {
                               return is_bare ? to_time(number, has_dates) : number;
                             });
      return;
    }
    std::string room;
    for (std::int64_t i = 0; i < array.length(); ++i)
      times[i] = to_time(text_at(array, i, room), has_dates);
  }

  void fill_from_folder(Role role, RatingBatch& batch, Faults& faults) const {
    const std::string& text = file_.values[layout_.columns[role] - layout_.width];
    if (role == Role::time) {
      std::ranges::fill(batch.times, to_time(text, layout_.columns.has_dates));
    } else if (role == Role::value) {
      for (std::size_t i = 0; i < batch.entries.size(); ++i)
        batch.entries[i].value = rating_of(text, i, faults);
    } else {
      IdList& ids = batch.ids[role == Role::user ? Side::users : Side::items];
      ids.clear();
      ids.push_back(text);
    }
  }

  const DataFile& file_;
  const FileLayout& layout_;
  ArrowFile opened_;
  Range left_;
  std::array<std::unique_ptr<arrow::RecordBatchReader>, all_roles.size()> readers_;
};

class ParquetSource final : public BatchSource {
 public:
  ParquetSource(const Communicator& comm, std::span<const DataFile> files,
                const ReadOptions& options)
      : BatchSource(comm, options),
        files_(files.begin(), files.end()),
        layouts_(examine_all(comm, files, watch,
                             [&](const DataFile& file) { return layout_of(file, options); })) {
    std::vector<InputFacts> each;
    std::vector<std::vector<Count>> sizes;
    for (const FileLayout& layout : layouts_) {
      each.push_back(layout.facts);
      sizes.push_back(layout.group_sizes);
    }
    found = joined(each);
    runs_ = own_groups(comm, sizes);
    for (const GroupRun& run : runs_) rows_ += run.rows.size();
    comm.agree([&] {
      for (const GroupRun& run : runs_) watch.add(files_[run.file].path);
    });
  }

  void for_each_batch(const BatchVisitor& visit) override {
    PerSide<IdColumn> ids;
    std::optional<RunReader> reader;
    auto run = runs_.begin();
    const auto next = [&](std::vector<RatingBatch>& batches) {
      batches.resize(run == runs_.end() ? 0 : 1);
      if (batches.empty()) return;
      if (!reader) reader.emplace(files_[run->file], layouts_[run->file], *run);
      const Count first = reader->left().begin;
      const Faults faults = reader->next(batch_rows(unread(), asked.wants_values()), batches[0],
                                         ids, asked.default_value());
      tally += screen(batches[0], asked, run->file, first, faults);
      batches[0].file = run->file;
      if (!reader->left().empty()) return;
      reader.reset();
      ++run;
    };
    read_in_rounds(next, visit);
  }

  /// Once some rows have been missing, all the rest may be.
  [[nodiscard]] Count ratings_at_least() const override {
    return tally.kept + (tally.missing > 0 ? 0 : unread());
  }

 private:
  [[nodiscard]] Count unread() const { return rows_ - tally.kept - tally.missing - tally.bad; }

  [[nodiscard]] std::string place_of(const Tally::Fault& fault) const override {
    return fmt::format("{}, row {}", files_[fault.file].path, fault.place + 1);
  }

  std::vector<DataFile> files_;
  std::vector<FileLayout> layouts_;
  std::vector<GroupRun> runs_;
  Count rows_ = 0;
};

}  // namespace
}  // namespace rankfold::columnar

namespace rankfold {

void require_parquet(const Path& /*path*/) {}

std::unique_ptr<BatchSource> open_parquet(const Communicator& comm, std::span<const DataFile> files,
                                          const ReadOptions& options) {
  return std::make_unique<columnar::ParquetSource>(comm, files, options);
}

}  // namespace rankfold
