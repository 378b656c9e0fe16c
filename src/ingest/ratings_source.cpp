#include "ingest/ratings_source.hpp"

#include "core/error.hpp"
#include "core/units.hpp"
#include "data/building/ratings_builder.hpp"
#include "data/dates/times.hpp"
#include "data/suspects.hpp"
#include "ingest/input_parts.hpp"
#include "platform/file_kinds.hpp"
#include "rankfold/options/data.hpp"
#include "rankfold/options/training.hpp"

namespace rankfold {

bool is_prepared(const Communicator& comm, const Input& input) {
  const std::vector<Path> paths = paths_of(input);
  return comm.any(comm.is_root() && paths.size() == 1 && is_hdf5_file(paths[0]));
}

void check_varies(const Communicator& comm, const Ratings& ratings, Feedback feedback,
                  const std::string& name) {
  const RatingSummary& summary = ratings.summary;
  const auto is_whole = [](double value) { return value == std::floor(value); };
  if (feedback == Feedback::ratings && !ratings.provenance.has_stated_scale &&
      is_whole(summary.lowest) && is_whole(summary.highest) &&
      are_plain_counts(levels_of(comm, ratings))) {
    refuse(
        "the values in {} look like counts: whole numbers up to {}, of which {} is the commonest; "
        "use {}, or give {} if they are ratings",
        name, summary.highest, summary.lowest, option::model("implicit"),
        Setting(option::range.name, std::array{summary.lowest, summary.highest}));
  }
  if (feedback == Feedback::counts && summary.highest <= 0)
    refuse("{} holds no ratings: the counts of all its pairs come to zero or less", name);
  if (feedback == Feedback::counts || summary.ratings < 2 || summary.lowest < summary.highest)
    return;
  refuse(
      "all {} in {} are {:g}, so a rating model has nothing to learn; for likes, clicks or "
      "purchases, use {}",
      plural(summary.ratings, "rating"), name, summary.lowest, option::model("implicit"));
}

void note_replays(const Notifier& notify, std::span<const std::string> replays) {
  if (replays.empty()) return;
  const bool is_one = replays.size() == 1;
  notify.warn(
      "{}{} already among the ratings, and skipped", replays[0],
      is_one ? " is" : fmt::format(" and {} are", plural(replays.size() - 1, "other input")));
}

void note_unlisted(const Notifier& notify, const Ledger& ledger) {
  if (ledger.unlisted == 0) return;
  notify.field("Ledger",
               fmt::format("empty for {} from an earlier release, whose inputs it cannot recognise",
                           plural(ledger.unlisted, "rating")));
}

void note_cut(const Notifier& notify, const Cut& cut, Count forgotten, const RatingSummary& left) {
  if (cut.forgotten) {
    notify.field("Forgotten", fmt::format("{} of the {} listed", format_count(forgotten),
                                          plural(cut.forgotten->size(), "user")));
  }
  if (!std::isfinite(cut.period.from)) return;
  notify.field("Since", format_time(cut.period.from));
  if (const Count undated = left.ratings - left.times.known; undated > 0)
    notify.warn("{} keeps {} without a time", option::since, plural(undated, "rating"));
}

void note_input(const Notifier& notify, const LoadedRatings& ratings) {
  note_replays(notify, ratings.replays);
  if (ratings.description.empty()) return;
  const RatingSummary& data = ratings.summary;
  const Provenance& provenance = ratings.provenance;
  notify.field("Input", ratings.description);
  if (!ratings.sample.empty()) notify.field("Sample", ratings.sample);
  notify.field("Data", fmt::format("{} from {:g} to {:g} (mean {:.4g}) by {} of {}",
                                   plural(data.ratings, "rating"), data.lowest, data.highest,
                                   data.mean, plural(data.rows.users - data.unrated.users, "user"),
                                   plural(data.rows.items - data.unrated.items, "item")));
  if (!provenance.events.empty())
    notify.field("Events", fmt::to_string(fmt::join(split(provenance.events, ','), ", ")));
  if (data.has_times()) {
    const Count unknown = data.ratings - data.times.known;
    notify.field("Times",
                 fmt::format("from {} to {}{}", format_time(data.times.earliest),
                             format_time(data.times.latest),
                             unknown > 0 ? "; none for " + plural(unknown, "rating") : ""));
    if (data.times.start > data.times.earliest || data.times.present < data.times.latest) {
      notify.field(" ", fmt::format("nearly all from {} to {}", format_time(data.times.start),
                                    format_time(data.times.present)));
    }
  }
  if (provenance.repeats > 0) {
    notify.field("Repeats", fmt::format("{}; {}", plural(provenance.repeats, "repeated pair"),
                                        provenance.repeats_added ? "the values add up"
                                        : data.has_times()       ? "the newest rating stands"
                                                                 : "the last rating stands"));
  }
  if (provenance.repeats_added && data.cancelled > 0) {
    notify.field("Not liked", plural(data.cancelled, "pair") +
                                  " whose counts come to zero or less; they are never listed");
  }
  note_skipped(notify, {.missing = provenance.missing,
                        .comments = provenance.comments,
                        .bad = provenance.bad_lines,
                        .first_bad = {.cause = ratings.first_bad_line}});
  note_cut(notify, ratings.cut, ratings.forgotten, data);
  note_unlisted(notify, provenance.ledger);
  for (const std::string& warning : ratings.warnings) notify.warn("{}", warning);
}

RatingsSource::RatingsSource(Input input, Feedback usual, LineRules rules)
    : name_(name_of(input)),
      paths_(paths_of(input)),
      input_(std::move(input)),
      rules_(std::move(rules)),
      usual_(usual) {
  Options* format = nullptr;
  if (auto* files = std::get_if<Files>(&*input_)) format = &files->format;
  if (auto* frame = std::get_if<Frame>(&*input_)) format = &frame->format;
  if (format == nullptr) return;
  OptionReader reader(*format);
  selection_ = Selection(reader);
  *format = {};
  for (const auto& [name, text] : reader.unread()) format->set({name, text});
  if (!selection_.path().empty()) paths_.push_back(selection_.path());
}

RatingsSource::RatingsSource(std::string name, Maker make)
    : name_(std::move(name)), make_(std::move(make)) {}

std::shared_ptr<const LoadedRatings> RatingsSource::get(const Communicator& comm, Feedback feedback,
                                                        const Preview& preview, Times times,
                                                        const std::string& events) {
  const bool may_read = input_ && !is_fixed_;
  // A failure may have left some ranks with the ratings, and others without.
  if (comm.any(!loaded_ || (may_read && (loaded_as_ != feedback || loaded_with_ != events)))) {
    loaded_.reset();
    LineRules rules = rules_;
    rules.events = loaded_with_ = events;
    loaded_ = std::make_shared<LoadedRatings>(
        input_ ? load_ratings(comm, *input_, {feedback, times, rules, selection_}, preview)
               : make_(comm));
    loaded_as_ = feedback;
  }
  if (const std::string& own = loaded_->provenance.events;
      !may_read && joined_events(events, own) != joined_events(own, events))
    refuse("{} was loaded with other weights than the model has; load it with {}", name_,
           option::events(events));
  check_suits(loaded_->summary, loaded_->provenance, may_read ? Feedback::either : feedback, times,
              name_);
  return loaded_;
}

std::shared_ptr<const LoadedRatings> RatingsSource::lines(const Communicator& comm,
                                                          Feedback feedback, const Ledger& known,
                                                          const std::string& events) {
  if (input_ && !is_fixed_) {
    LineRules rules = rules_;
    rules.events = events;
    return std::make_shared<LoadedRatings>(
        load_ratings(comm, *input_, {.feedback = feedback, .rules = rules, .known = &known}));
  }
  auto all = get(comm, feedback, {}, Times::if_any, events);
  if (!is_replay(replay_check(comm, known, feedback == Feedback::counts), all->provenance.ledger,
                 name_))
    return all;
  LoadedRatings none{RatingsBuilder(comm).finish(Repeats::keep)};
  none.replays = {name_};
  return std::make_shared<LoadedRatings>(std::move(none));
}

std::shared_ptr<const LoadedRatings> RatingsSource::between(const Communicator& comm,
                                                            Period period) const {
  if (!input_ || is_fixed_ || !loaded_) return nullptr;
  LineRules rules = rules_;
  rules.events = loaded_->provenance.events;
  // The whole has passed the checks of its scale, which a part of it might not.
  if (!loaded_->provenance.repeats_added && !rules.scale && loaded_->provenance.bad_lines == 0)
    rules.scale = {-max_rating, max_rating};
  period.from = std::max(period.from, loaded_->cut.period.from);
  LoadedRatings part = load_ratings(
      comm, *input_,
      {.feedback = loaded_as_, .times = Times::required, .rules = rules, .period = period});
  if (loaded_->cut.forgotten) static_cast<Ratings&>(part) = loaded_->cut.apply(comm, part);
  return std::make_shared<LoadedRatings>(std::move(part));
}

void RatingsSource::fix(const Communicator& comm) {
  get(comm);
  is_fixed_ = true;
  make_ = nullptr;
  if (input_ && !std::holds_alternative<Files>(*input_)) input_.reset();
}

}  // namespace rankfold
