#include "ingest/rating_tables.hpp"

#include <cmath>

#include "data/building/ratings_builder.hpp"
#include "data/dates/times.hpp"
#include "data/merge.hpp"
#include "data/suspects.hpp"
#include "ingest/sources/values.hpp"
#include "output/table_builder.hpp"
#include "rankfold/options/data.hpp"

namespace rankfold {
namespace {

/// The table for each fate but the last.
constexpr std::array<std::string_view, 3> fate_names{"train", "test", "fold-in"};

/// One table of a split.
struct SplitTable {
  std::string name;
  Fate fate;
  Count fold;
};

std::vector<SplitTable> parts_for(const SplitOptions& options) {
  const std::size_t fates = options.protocol == SplitOptions::Protocol::strong ? 3 : 2;
  std::vector<SplitTable> parts;
  for (Count fold = 0; fold < options.folds; ++fold) {
    for (std::size_t fate = 0; fate < fates; ++fate) {
      const std::string number = options.folds > 1 ? fmt::format("-{}", fold + 1) : "";
      parts.push_back({std::string(fate_names[fate]) + number, static_cast<Fate>(fate), fold});
    }
  }
  return parts;
}

bool is_part_name(std::string_view name) {
  const std::size_t dash = name.rfind('-');
  if (dash != name.npos && is_digits(name.substr(dash + 1))) name = name.substr(0, dash);
  return std::ranges::count(fate_names, name) > 0;
}

class Splitter {
 public:
  Splitter(const Runtime& runtime, RatingsSource& source, const SplitOptions& options)
      : options_(options),
        name_(source.name()),
        ratings_(
            source.get(runtime.comm, options.needs_times() ? Times::required : Times::if_any)) {
    note_input(runtime.notify, *ratings_);
    const Communicator& comm = runtime.comm;
    check_repeats(comm);
    if (options.protocol != SplitOptions::Protocol::time) return;
    std::shared_ptr<const Ratings> lines;
    options_.settle_period(comm, provenance().zone, [&]() -> const Ratings& {
      return *(lines = lines ? lines : lines_of(comm, source));
    });
    lines.reset();
    const TimeSummary& times = summary().times;
    // A pair may recur after the cutoff, and its past must not depend on that.
    if (options_.cutoff <= times.latest && provenance().repeats > 0 &&
        !is_prepared(comm, source.input().value_or(Frame()))) {
      periods_ = {source.between(comm, {.until = options_.cutoff}),
                  source.between(comm, {options_.cutoff, options_.until})};
    }
    if (periods_[0] == nullptr &&
        (options_.cutoff <= times.earliest || options_.cutoff > times.latest)) {
      refuse("{} is {}, but the times in {} are from {} to {}; one part would be empty",
             option::cutoff, format_time(options_.cutoff), name_, format_time(times.earliest),
             format_time(times.latest));
    }
  }

  [[nodiscard]] const RatingSummary& summary() const { return ratings_->summary; }

  [[nodiscard]] const Provenance& provenance() const { return ratings_->provenance; }

  /// Plain clicks stay without values, so that they cannot be taken for ratings.
  [[nodiscard]] bool has_values() const {
    return provenance().has_values || provenance().repeats > 0;
  }

  [[nodiscard]] std::string value_name() const {
    if (!provenance().count_name.empty()) return provenance().count_name;
    return provenance().repeats_added ? "count" : "rating";
  }

  [[nodiscard]] bool has_whole_times() const {
    const auto is_whole = [](const std::shared_ptr<const LoadedRatings>& ratings) {
      if (!ratings) return true;
      const TimeSummary& times = ratings->summary.times;
      return times.known == ratings->summary.ratings && times.per_second == 1 &&
             times.earliest >= 0;
    };
    return is_whole(ratings_) && std::ranges::all_of(periods_, is_whole);
  }

  /// The ratings that a table is drawn from, and which of them it has.
  std::pair<const Ratings&, RatingMask> choose(const Communicator& comm, const SplitTable& table) {
    if (const auto& period = periods_[std::min<std::size_t>(std::size_t(table.fate), 1)])
      return {*period, RatingMask(period->by_user.size(), true)};
    if (fold_ != table.fold) fates_ = decide_fates(comm, *ratings_, options_, table.fold, name_);
    fold_ = table.fold;
    return {*ratings_, ratings_->by_user.where(
                           [&](const Entry&, Count at) { return fates_[at] == table.fate; })};
  }

 private:
  /// The ratings with each of their repeats, where those can be read again.
  std::shared_ptr<const Ratings> lines_of(const Communicator& comm, RatingsSource& source) const {
    if (provenance().repeats == 0) return ratings_;
    auto lines =
        source.lines(comm, provenance().repeats_added ? Feedback::counts : Feedback::ratings, {},
                     provenance().events);
    if (!ratings_->cut) return lines;
    return std::make_shared<Ratings>(ratings_->cut.apply(comm, *lines));
  }

  /// Of a pair's counts all would have to be kept, and of its ratings only the last.
  void check_repeats(const Communicator& comm) const {
    const Provenance& known = provenance();
    if (known.repeats == 0 || known.repeats_added || known.has_stated_scale) return;
    if (!known.is_vague && !are_plain_counts(levels_of(comm, *ratings_))) return;
    refuse(
        "{} has {}, whose values may be counts, which add up, or ratings, of which the last "
        "stands; give {} for counts, or {} for ratings",
        name_, plural(known.repeats, "repeated pair"), option::implicit,
        Setting(option::range.name, std::array{summary().lowest, summary().highest}));
  }

  SplitOptions options_;
  std::string name_;
  std::shared_ptr<const LoadedRatings> ratings_;
  std::array<std::shared_ptr<const LoadedRatings>, 2> periods_;
  std::optional<Count> fold_;  ///< That of the fates.
  Buffer<Fate> fates_;
};

enum class TimeColumn { none, whole, text };

void write_lines(Cells& cells, const RatingBatch& batch, Range lines, bool has_values,
                 TimeColumn times = TimeColumn::none) {
  for (Count i = lines.begin; i < lines.end; ++i) {
    const Entry& entry = batch.entries[i];
    cells.text(batch.ids.users[entry.row]).text(batch.ids.items[entry.column]);
    if (has_values) cells.number(entry.value);
    if (times == TimeColumn::whole) cells.integer(static_cast<Count>(batch.times[i]));
    if (times == TimeColumn::text)
      cells.kept_text(std::isnan(batch.times[i]) ? "" : fmt::format("{}", batch.times[i]));
  }
}

}  // namespace

Report split_to_tables(const Runtime& runtime, RatingsSource& source, const SplitOptions& options,
                       Sink& sink) {
  const Communicator& comm = runtime.comm;
  const std::vector<SplitTable> parts = parts_for(options);
  TableSet tables{.call = "split",
                  .sources = source.paths(),
                  .is_related = is_part_name,
                  .first_columns = {std::vector<std::string>{"user", "item"}}};
  std::ranges::transform(parts, std::back_inserter(tables.names), &SplitTable::name);
  sink.announce(tables);

  Splitter splitter(runtime, source, options);
  std::vector columns{text_column("user"), text_column("item")};
  if (splitter.has_values()) columns.push_back(number_column(splitter.value_name()));
  TimeColumn times = TimeColumn::none;
  if (splitter.summary().has_times()) {
    times = splitter.has_whole_times() ? TimeColumn::whole : TimeColumn::text;
    columns.push_back((times == TimeColumn::whole ? integer_column : text_column)("timestamp"));
  }

  Report sizes;
  for (const SplitTable& part : parts) {
    TableBuilder table(runtime.notify, sink, part.name, columns);
    Count size = 0;
    const auto [ratings, chosen] = splitter.choose(comm, part);
    ratings.for_each_round(comm, &chosen, [&](std::span<const RatingBatch> batches) {
      const Count before = size;
      for (const RatingBatch& batch : batches) size += batch.entries.size();
      if (size == before) return;
      table.add(
          batches.size(), divide_up(size - before, batches.size()), [&](Range some, Cells& cells) {
            for (const RatingBatch& batch : batches.subspan(some.begin, some.size()))
              write_lines(cells, batch, {0, batch.entries.size()}, splitter.has_values(), times);
          });
    });
    table.end();
    sizes.set(part.name, comm.sum(size));
  }
  sink.finish();
  return sizes;
}

std::vector<RatingsSource> split_to_ratings(const Runtime& runtime, RatingsSource& source,
                                            const SplitOptions& options) {
  const auto splitter = std::make_shared<Splitter>(runtime, source, options);
  std::vector<RatingsSource> sources;
  for (const SplitTable& part : parts_for(options)) {
    const std::string name = fmt::format("the {} part of {}", part.name, source.name());
    sources.emplace_back(name, [splitter, part, name](const Communicator& comm) {
      const auto [whole, chosen] = splitter->choose(comm, part);
      LoadedRatings ratings{sample_of(comm, whole, chosen), name};
      if (ratings.summary.ratings == 0) refuse("{} holds no ratings", name);
      ratings.provenance.has_values = splitter->has_values();
      return ratings;
    });
    if (options.folds == 1) sources.back().fix(runtime.comm);
  }
  return sources;
}

Report generate_table(const Runtime& runtime, const GenerateOptions& options, Sink& sink) {
  sink.announce({.call = "generate", .names = {"ratings"}});
  std::vector columns{text_column("user"), text_column("item"), number_column("rating")};
  const TimeColumn times = options.days > 0 ? TimeColumn::whole : TimeColumn::none;
  if (options.days > 0) columns.push_back(integer_column("timestamp"));
  TableBuilder table(runtime.notify, sink, "ratings", columns);
  generate_ratings(runtime.comm, options, [&](std::span<const RatingBatch> batches) {
    for (const RatingBatch& batch : batches) {
      table.add(batch.entries.size(), 1,
                [&](Range lines, Cells& cells) { write_lines(cells, batch, lines, true, times); });
    }
  });
  table.end();
  sink.finish();
  return Report::Fields{{"ratings", options.ratings}};
}

RatingsSource generated_ratings(const GenerateOptions& options) {
  return {"the generated data", [options](const Communicator& comm) {
            RatingsBuilder builder(comm);
            generate_ratings(comm, options,
                             [&](std::span<const RatingBatch> batches) { builder.add(batches); });
            LoadedRatings ratings{std::move(builder).finish(Repeats::last_stands)};
            ratings.provenance.ledger.entries = {entry_for(ratings.summary)};
            return ratings;
          }};
}

}  // namespace rankfold
