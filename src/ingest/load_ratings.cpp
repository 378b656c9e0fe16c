#include "ingest/load_ratings.hpp"

#include "core/error.hpp"
#include "core/units.hpp"
#include "data/building/ratings_builder.hpp"
#include "data/dates/times.hpp"
#include "data/merge.hpp"
#include "data/suspects.hpp"
#include "ingest/input_parts.hpp"
#include "ingest/sources/values.hpp"
#include "rankfold/options/data.hpp"
#include "rankfold/options/training.hpp"

namespace rankfold {
namespace {

/// The values that stored ratings had. They passed the checks of a scale when they were read.
struct Accepted {
  double lowest = HUGE_VAL;
  double highest = -HUGE_VAL;
};

struct Joined : LoadedRatings {
  Accepted accepted{};
};

Ratings merge_parts(const Communicator& comm, std::vector<InputPart>& parts, const PartRules& rules,
                    const std::string& name) {
  if (parts.empty()) return RatingsBuilder(comm).finish(Repeats::keep);
  Provenance all{.has_values = false};
  std::vector<const Ratings*> each;
  for (const InputPart& part : parts) all.add(each.emplace_back(&part)->provenance);
  const bool adds = rules.adds(all);
  if (parts.size() == 1 && (parts[0].is_merged || rules.known != nullptr))
    return std::move(parts[0]);
  for (const InputPart& old : parts) {
    for (const InputPart& lines : parts) {
      if (adds && old.is_stored && !lines.is_stored)
        check_no_repeated_events(comm, old, lines, name);
    }
  }
  const Repeats repeats = adds ? Repeats::add_up : Repeats::last_stands;
  return merge(comm, each, {rules.known != nullptr ? Repeats::keep : repeats});
}

Joined join(const Communicator& comm, const Input& input, const PartRules& rules,
            const Preview& preview) {
  Joined joined;
  std::vector<InputPart> parts = read_parts(comm, input, rules, preview, joined.replays);
  for (const InputPart& part : parts) {
    joined.description += (joined.description.empty() ? "" : "; ") + part.description;
    if (joined.sample.empty()) joined.sample = part.sample;
    if (joined.first_bad_line.empty()) joined.first_bad_line = part.first_bad_line;
    std::ranges::copy(part.warnings, std::back_inserter(joined.warnings));
    if (!part.is_stored) continue;
    joined.accepted = {std::min(joined.accepted.lowest, part.summary.lowest),
                       std::max(joined.accepted.highest, part.summary.highest)};
  }
  static_cast<Ratings&>(joined) = merge_parts(comm, parts, rules, name_of(input));
  return joined;
}

/// Values outside the plausible ones are bad lines: reads the input again to skip or to show them.
Joined without_outliers(const Communicator& comm, const Input& input, PartRules rules,
                        std::span<const Level> levels, Range plausible) {
  const LineRules::Scale scale{levels[plausible.begin].low, levels[plausible.end - 1].high};
  rules.reading.rules.scale = scale;
  try {
    return join(comm, input, rules, {});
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

void check_ids(const Communicator& comm, const Input& input, PartRules rules,
               const Ratings& ratings) {
  for (const Side side : both_sides) {
    if (const std::optional<std::string> list = listed_ids(comm, ratings.ids[side])) {
      refuse(
          "{}: the {} {} is a list of others; give each pair a line of its own (explode in pandas)",
          name_of(input), side == Side::users ? "user" : "item", shown(*list));
    }
    const std::optional<Doubles> doubles = doubled_ids(comm, ratings.ids[side]);
    if (!doubles) continue;
    std::string line = name_of(input) + ": " + shown(doubles->padded);
    rules.reading.rules.wanted_id = doubles->padded;
    rules.reading.rules.most_bad_lines = 0;
    try {
      if (ratings.provenance.bad_lines == 0) join(comm, input, rules, {});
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
  const Count chunks_with_text = parallel_sum(ids.size(), task_length, [&](Range chunk) {
    for (Count i = chunk.begin; i < chunk.end; ++i) {
      if (!whole_id(ids[i])) return Count{1};
    }
    return Count{0};
  });
  return !comm.any(chunks_with_text > 0);
}

/// Refuses or skips values that cannot be ratings.
void check_values(const Communicator& comm, const Input& input, const PartRules& rules,
                  Joined& ratings) {
  const std::vector<Level> levels = levels_of(comm, ratings);
  Range plausible = plausible_levels(levels);
  for (std::size_t i = 0; i < levels.size(); ++i) {
    if (levels[i].high >= ratings.accepted.lowest && levels[i].low <= ratings.accepted.highest)
      plausible = {std::min(plausible.begin, i), std::max(plausible.end, i + 1)};
  }
  const RatingSummary& summary = ratings.summary;
  const bool is_new = ratings.accepted.lowest > 0 && !ratings.provenance.has_stated_scale;
  if (is_new && has_unrated_zeros(std::span(levels).first(plausible.end))) {
    refuse(
        "{}: 0 is {:.0f}% of the ratings, and far commoner than {:g}. If it means \"not rated\", "
        "give {}; if it is a rating, {}",
        name_of(input),
        100.0 * static_cast<double>(levels[0].count) / static_cast<double>(summary.ratings),
        levels[1].low, Setting(option::missing.name, 0),
        Setting(option::range.name, std::array{0.0F, levels[plausible.end - 1].high}));
  }
  // Training refuses counts for what they are, and their tail is no error.
  if (rules.feedback == Feedback::ratings && rules.known == nullptr &&
      are_plain_counts(std::span(levels).first(plausible.end)))
    return;
  if (plausible.size() < levels.size()) {
    ratings = {};
    ratings = without_outliers(comm, input, rules, levels, plausible);
  } else if (levels.size() > 2 && levels[0].high <= 0 && levels[0].count > summary.ratings / 2 &&
             !ratings.provenance.has_stated_scale) {
    ratings.warnings.push_back(fmt::format(
        "the lowest level, {:g}, holds {:.0f}% of the ratings; if it means \"not rated\", give {}",
        summary.lowest,
        100.0 * static_cast<double>(levels[0].count) / static_cast<double>(summary.ratings),
        Setting(option::missing.name, levels[0].low)));
  }
}

/// The checked ratings of a period.
Joined load_period(const Communicator& comm, const Input& input, const LoadOptions& options,
                   Period period, const Preview& preview) {
  const PartRules rules(input, options, period);
  Joined ratings = join(comm, input, rules, preview);
  if (ratings.summary.ratings == 0) return ratings;
  if (!std::isfinite(ratings.summary.highest) || !std::isfinite(ratings.summary.lowest))
    refuse("{}: the counts of a pair overflow", name_of(input));
  check_ids(comm, input, rules, ratings);
  if (rules.reading.rules.scale) {
    ratings.provenance.has_stated_scale = true;
  } else if (!rules.adds(ratings.provenance) && ratings.provenance.count_name.empty()) {
    check_values(comm, input, rules, ratings);
  }
  return ratings;
}

}  // namespace

void check_suits(const RatingSummary& summary, const Provenance& provenance, Feedback feedback,
                 Times times, const std::string& name, bool is_model) {
  if (times == Times::required && !summary.has_times())
    refuse("times are needed, but {} keeps none; read an input that has a time column", name);
  if (times == Times::required && summary.times.known < summary.ratings) {
    refuse("times are needed, but {} has {} without one", name,
           plural(summary.ratings - summary.times.known, "rating"));
  }
  if (feedback == Feedback::ratings && !provenance.has_values)
    refuse("{} has users and items but no ratings; use {}", name, option::model("implicit"));
  if (feedback == Feedback::ratings && provenance.are_counts) {
    refuse(
        "{} has counts from the column {}, not ratings; use {}, or name that column with {} if "
        "they are ratings",
        name, shown(provenance.count_name), option::model("implicit"), option::columns);
  }
  const bool should_add = feedback == Feedback::counts;
  if (feedback == Feedback::either || provenance.repeats == 0 ||
      provenance.repeats_added == should_add)
    return;
  const std::string pairs = plural(provenance.repeats, "repeated pair");
  if (is_model || (!should_add && !provenance.count_name.empty())) {
    refuse("{} keeps {}, which changes its {}; read the original input instead", name,
           should_add ? "ratings and not counts" : "counts and not ratings", pairs);
  }
  refuse("{} was prepared {} {}, which changes its {}; prepare it again {}", name,
         should_add ? "without" : "with", option::implicit, pairs,
         should_add ? fmt::format("with {}", option::implicit) : "without");
}

void check_no_repeated_events(const Communicator& comm, const Ratings& old, const Ratings& lines,
                              const std::string& name) {
  const Count repeated = repeated_events(comm, old, lines);
  if (repeated == 0) return;
  refuse(
      "{} of {} repeat events up to {} that are among the ratings already, and would count twice; "
      "add only the later lines, or train afresh on all",
      plural(repeated, "line"), name, format_time(old.summary.times.latest));
}

LoadedRatings load_ratings(const Communicator& comm, const Input& input, const LoadOptions& options,
                           const Preview& preview) {
  const Selection& selection = options.selection;
  const auto load = [&](const Cut& cut) -> LoadedRatings {
    const Period period{std::max(cut.period.from, options.period.from), options.period.until};
    return load_period(comm, input, options, period, selection ? Preview() : preview);
  };
  Cut cut = selection.cut(comm);
  LoadedRatings ratings = load(cut);
  if (selection.is_relative() || (selection.needs_times() && !ratings.provenance.zone.empty())) {
    // Counts have been added up, so only the lines can tell how much of a sum is recent.
    cut = selection.cut(comm, ratings.summary.times, ratings.provenance.zone);
    if (!selection.is_relative() || cut.period.from > ratings.summary.times.earliest) {
      ratings = {};
      ratings = load(cut);
    }
  }
  if (cut.forgotten) {
    const Count users = ratings.ids.users.size();
    static_cast<Ratings&>(ratings) = cut.apply(comm, ratings);
    ratings.forgotten = users - ratings.ids.users.size();
  }
  const RatingSummary& summary = ratings.summary;
  if (summary.ratings == 0 && (options.known == nullptr || ratings.replays.empty())) {
    const double until = options.period.until;
    refuse("{} holds no ratings{}{}", name_of(input),
           std::isfinite(until) ? " before " + format_time(until) : "",
           cut ? fmt::format(" that {} leaves",
                             spell_option(cut.forgotten ? option::forget.name : option::since.name))
               : "");
  }
  if (selection.needs_times() && !summary.has_times())
    refuse("{} needs times, but {} has none", option::since, name_of(input));
  ratings.cut = std::move(cut);
  for (const Side side : both_sides) {
    std::string& type = ratings.provenance.id_types[side];
    if (type.empty() && are_digits(comm, ratings.ids[side].own_ids())) type = "digits";
  }
  return ratings;
}

}  // namespace rankfold
