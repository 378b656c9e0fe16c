#include "ingest/load_ratings.hpp"

#include "core/error.hpp"
#include "core/units.hpp"
#include "data/newest_ratings.hpp"
#include "data/suspects.hpp"
#include "data/times.hpp"
#include "ingest/input_parts.hpp"
#include "ingest/sources/values.hpp"
#include "platform/resources.hpp"
#include "rankfold/options/data.hpp"
#include "rankfold/options/training.hpp"

namespace rankfold {
namespace {

/// Joins the parts of an input in order, and keeps the tallies that the builder knows nothing of.
class InputJoiner {
 public:
  InputJoiner(const Communicator& comm, const LoadOptions& options, bool keeps_times)
      : comm_(comm),
        options_(options),
        builder_(comm, keeps_times),
        bytes_per_rating_(RatingsBuilder::peak_bytes_per_rating +
                          (keeps_times ? RatingsBuilder::peak_bytes_per_time : 0)) {}

  [[nodiscard]] bool has_period() const {
    return std::isfinite(options_.from) || std::isfinite(options_.until);
  }

  void add(BatchSource& part, const ReadOptions& reading) {
    const InputFacts& facts = part.facts();
    std::string sample;
    part.for_each_batch([&](const RatingBatch& batch) {
      check_room(ratings_ + comm_.sum(part.ratings_at_least()));
      if (sample.empty() && !batch.entries.empty()) sample = first_line_of(batch, facts);
      untimed_ += std::ranges::count_if(batch.times, [](double time) { return std::isnan(time); });
      if (!has_period()) return builder_.add(batch);
      builder_.add(batch.filtered([&](std::size_t i) {
        return options_.from <= batch.times[i] && batch.times[i] < options_.until;
      }));
    });
    builder_.next_source();
    all_.id_types = facts.id_types;
    const Tally tally = part.total();
    ratings_ += tally.kept;
    has_dates_ = has_dates_ || facts.has_dates;
    if (sample_.empty()) sample_ = first_text(comm_, sample);
    if (first_bad_line_.empty()) first_bad_line_ = tally.first_bad.cause;
    // Each part has heeded the limit on its own.
    bad_lines_ += tally.bad;
    if (bad_lines_ > reading.rules.most_bad_lines)
      throw BadLines(first_bad_line_, reading.rules.most_bad_lines);
    note({.missing = tally.missing,
          .comments = tally.comments,
          .bad_lines = tally.bad,
          .has_values = facts.has_values,
          .count_name = facts.count_name,
          .are_counts = !facts.count_name.empty() && reading.columns.empty()},
         facts.description);
  }

  void add(const LoadedRatings& ratings) {
    check_room(ratings_ += ratings.summary.ratings);
    builder_.add(ratings);
    note(ratings.summary, ratings.description);
  }

  LoadedRatings finish(std::vector<std::uint64_t>* contested) && {
    const bool adds = options_.feedback == Feedback::counts || !all_.has_values ||
                      (options_.feedback == Feedback::either && !all_.count_name.empty());
    LoadedRatings ratings{
        std::move(builder_).finish(adds ? Repeats::add_up : Repeats::last_stands, contested),
        description_, sample_, first_bad_line_};
    ratings.newest_stands = ratings.summary.has_times();
    if (const Count untimed = comm_.sum(untimed_); untimed > 0) {
      ratings.warnings.push_back(fmt::format(
          "no time is kept for {}, because it is not a number or a date such as 2024-01-31",
          plural(untimed, "line")));
    }
    if (const double latest = ratings.summary.times.latest;
        has_dates_ && ratings.summary.has_times() && is_bare_number(latest)) {
      ratings.warnings.push_back(
          fmt::format("the dates are numbers up to {}, perhaps of days, and count as seconds; "
                      "write them as in 2024-01-31",
                      latest));
    }
    add_tallies(all_, ratings.summary);
    ratings.summary.has_values = all_.has_values;
    ratings.summary.id_types = all_.id_types;
    return ratings;
  }

  static void add_tallies(const RatingSummary& part, RatingSummary& all) {
    all.repeats += part.repeats;
    all.missing += part.missing;
    all.comments += part.comments;
    all.bad_lines += part.bad_lines;
    all.cancelled += part.cancelled;
    all.are_counts = all.are_counts || part.are_counts;
    if (all.count_name.empty()) all.count_name = part.count_name;
  }

 private:
  static std::string first_line_of(const RatingBatch& batch, const InputFacts& facts) {
    const Entry& entry = batch.entries[0];
    return fmt::format(
        "user {}, item {}{}", shown(batch.ids.users[entry.row]),
        shown(batch.ids.items[entry.column]),
        facts.has_values
            ? fmt::format(", {} {}", facts.count_name.empty() ? "rating" : "count", entry.value)
            : "");
  }

  void check_room(Count ratings) const {
    const auto needed = static_cast<Count>(static_cast<double>(ratings) * bytes_per_rating_);
    if (needed <= memory_) return;
    fail(
        "the input has at least {}, which take {} of memory to sort, and the ranks have {} "
        "together; run it on at least {} times as many nodes",
        plural(ratings, "rating"), format_size(static_cast<double>(needed)),
        format_size(static_cast<double>(memory_)), divide_up(needed, memory_));
  }

  void note(const RatingSummary& part, const std::string& description) {
    add_tallies(part, all_);
    all_.has_values = all_.has_values || part.has_values;
    description_ += (description_.empty() ? "" : "; ") + description;
  }

  Communicator comm_;
  const LoadOptions& options_;
  RatingsBuilder builder_;
  double bytes_per_rating_;
  Count memory_ = memory_per_rank(comm_) * comm_.size();
  Count ratings_ = 0;
  Count bad_lines_ = 0;
  Count untimed_ = 0;  ///< This rank's lines whose time column has none.
  bool has_dates_ = false;
  RatingSummary all_{.has_values = false};
  std::string description_;
  std::string sample_;
  std::string first_bad_line_;
};

void let_newest_stand(const Communicator& comm, const InputParts& parts,
                      std::vector<std::uint64_t> contested, LoadedRatings& ratings) {
  NewestRatings newest(comm, ratings, std::move(contested));
  parts.for_each(Times::if_any, [&](BatchSource& part) {
    part.for_each_batch([&](const RatingBatch& batch) { newest.add(batch); });
    newest.next_source();
  });
  ratings.newest_stands = std::move(newest).finish();
  if (ratings.newest_stands) return;
  ratings.warnings.emplace_back(
      "some repeated pairs have no time that reads as a number or a date such as 2024-01-31, so "
      "their last line stands");
}

/// A pair whose counts come to zero or less, as after a return, was never observed.
void drop_cancelled(const Communicator& comm, LoadedRatings& ratings) {
  RatingsBuilder builder(comm, ratings.summary.has_times());
  ratings.for_each_batch(
      comm, [&](Count at) { return ratings.by_user.values[at] > 0; },
      [&](const RatingBatch& batch) { builder.add(batch); });
  const RatingSummary before = ratings.summary;
  static_cast<Ratings&>(ratings) = {};
  static_cast<Ratings&>(ratings) = std::move(builder).finish(Repeats::add_up);
  InputJoiner::add_tallies(before, ratings.summary);
  ratings.summary.id_types = before.id_types;
  ratings.summary.cancelled += before.ratings - ratings.summary.ratings;
}

LoadedRatings join(const Communicator& comm, const InputParts& parts, const LoadOptions& options,
                   const Preview& preview) {
  InputJoiner joiner(comm, options, options.times != Times::none && parts.has_times());
  std::optional<LoadedRatings> only;
  std::function<void(LoadedRatings)> take_whole;
  if (!joiner.has_period()) {
    take_whole = [&](LoadedRatings part) {
      if (!parts.is_one_file()) return joiner.add(part);
      only = std::move(part);
    };
  }
  parts.for_each(
      options.times, [&](BatchSource& part) { joiner.add(part, parts.reading); }, take_whole,
      parts.is_one_file() ? preview : Preview());
  if (only) return *std::move(only);

  std::vector<std::uint64_t> contested;
  LoadedRatings ratings =
      std::move(joiner).finish(options.times == Times::none ? &contested : nullptr);
  if (comm.any(!contested.empty()) && parts.has_times())
    let_newest_stand(comm, parts, std::move(contested), ratings);
  return ratings;
}

/// Values outside the plausible ones are bad lines: reads the input again to skip or to show them.
LoadedRatings without_outliers(const Communicator& comm, InputParts parts,
                               const LoadOptions& options, std::span<const Level> levels,
                               Range plausible) {
  const LineRules::Scale scale{levels[plausible.begin].low, levels[plausible.end - 1].high};
  parts.reading.rules.scale = scale;
  try {
    return join(comm, parts, options, {});
  } catch (const BadLines& error) {
    Count count = 0;
    std::vector<float> marks;
    for (std::size_t i = 0; i < levels.size(); ++i) {
      if (plausible.contains(i)) continue;
      count += levels[i].count;
      if (marks.size() < 3) marks.push_back(levels[i].low);
    }
    const auto range = [](float lowest, float highest) {
      return Setting(option::range.name, std::array{lowest, highest});
    };
    refuse(
        "{}, where all but {} lie. If such values mean \"not rated\", give {}; if they are errors, "
        "{} {}; if they are ratings, {}",
        error.line(), plural(count, "rating"), Setting(option::missing.name, marks),
        range(scale.lowest, scale.highest), option::skip_bad_lines(count),
        range(levels.front().low, levels.back().high));
  }
}

void check_ids(const Communicator& comm, InputParts parts, const Ratings& ratings,
               const std::string& name) {
  for (const Side side : both_sides) {
    const std::optional<Doubles> doubles = doubled_ids(comm, ratings.ids[side]);
    if (!doubles) continue;
    std::string line = name + ": " + shown(doubles->padded);
    parts.reading.rules.wanted_id = doubles->padded;
    parts.reading.rules.most_bad_lines = 0;
    try {
      if (ratings.summary.bad_lines == 0)
        parts.for_each(Times::none,
                       [](BatchSource& part) { part.for_each_batch([](const auto&) {}); });
    } catch (const BadLines& error) {
      line = error.line();
    }
    refuse(
        "{} is also written {}, and so each of {} {} would count as two; write the ids in one "
        "form, "
        "as whole numbers or as text",
        line, shown(doubles->plain), format_count(doubles->count), name_of(side));
  }
}

bool are_digits(const Communicator& comm, const IdList& ids) {
  std::size_t whole = 0;
  while (whole < ids.size() && whole_id(ids[whole])) ++whole;
  return !comm.any(whole < ids.size());
}

}  // namespace

void check_suits(const RatingSummary& summary, Feedback feedback, Times times,
                 const std::string& name, bool is_model) {
  if (times == Times::required && !summary.has_times())
    refuse("times are needed, but {} keeps none; read an input that has a time column", name);
  if (times == Times::required && summary.times.known < summary.ratings) {
    refuse("times are needed, but {} has {} without one", name,
           plural(summary.ratings - summary.times.known, "rating"));
  }
  if (feedback == Feedback::ratings && !summary.has_values)
    refuse("{} has users and items but no ratings; use {}", name, option::model("implicit"));
  if (feedback == Feedback::ratings && summary.are_counts) {
    refuse(
        "{} has counts from the column {}, not ratings; use {}, or name that column with {} if "
        "they are ratings",
        name, shown(summary.count_name), option::model("implicit"), option::columns);
  }
  const bool should_add = feedback == Feedback::counts;
  if (feedback == Feedback::either || summary.repeats == 0 || summary.repeats_added == should_add)
    return;
  const std::string pairs = plural(summary.repeats, "repeated pair");
  if (is_model || (!should_add && !summary.count_name.empty())) {
    refuse("{} keeps {}, which changes its {}; read the original input instead", name,
           should_add ? "ratings and not counts" : "counts and not ratings", pairs);
  }
  refuse("{} was prepared {} {}, which changes its {}; prepare it again {}", name,
         should_add ? "without" : "with", option::implicit, pairs,
         should_add ? fmt::format("with {}", option::implicit) : "without");
}

LoadedRatings load_ratings(const Communicator& comm, const Input& input, const LoadOptions& options,
                           const Preview& preview) {
  const InputParts parts(comm, input, options);
  LoadedRatings ratings = join(comm, parts, options, preview);
  RatingSummary& summary = ratings.summary;
  const bool are_counts = options.feedback == Feedback::counts ||
                          (options.feedback == Feedback::either && summary.repeats_added);
  if (are_counts && summary.ratings > 0 && summary.lowest <= 0) drop_cancelled(comm, ratings);
  if (summary.ratings == 0) {
    refuse("{} holds no ratings{}", name_of(input),
           std::isfinite(options.until) ? " before " + format_time(options.until) : "");
  }
  if (!std::isfinite(summary.highest)) refuse("{}: the counts of a pair overflow", name_of(input));
  check_ids(comm, parts, ratings, name_of(input));
  for (const Side side : both_sides) {
    if (summary.id_types[side].empty() && are_digits(comm, ratings.ids[side].own_ids()))
      summary.id_types[side] = "digits";
  }

  summary.has_stated_scale = summary.has_stated_scale || parts.reading.rules.scale;
  if (are_counts || summary.has_stated_scale || !summary.count_name.empty()) return ratings;
  const std::vector<Level> levels = levels_of(comm, ratings);
  if (const Range plausible = plausible_levels(levels); plausible.size() < levels.size()) {
    ratings = {};
    return without_outliers(comm, parts, options, levels, plausible);
  }
  if (levels.size() > 2 && levels[0].high <= 0 && levels[0].count > summary.ratings / 2) {
    ratings.warnings.push_back(fmt::format(
        "the lowest level, {:g}, holds {:.0f}% of the ratings; if it means \"not rated\", give {}",
        summary.lowest,
        100.0 * static_cast<double>(levels[0].count) / static_cast<double>(summary.ratings),
        Setting(option::missing.name, levels[0].low)));
  }
  return ratings;
}

}  // namespace rankfold
