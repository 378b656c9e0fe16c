#include "ingest/ratings_source.hpp"

#include "core/error.hpp"
#include "core/units.hpp"
#include "data/times.hpp"
#include "platform/file_kinds.hpp"
#include "rankfold/options/data.hpp"
#include "rankfold/options/training.hpp"

namespace rankfold {

bool is_prepared(const Communicator& comm, const Input& input) {
  const std::vector<Path> paths = paths_of(input);
  return comm.any(comm.is_root() && paths.size() == 1 && is_hdf5_file(paths[0]));
}

void check_varies(const RatingSummary& summary, const std::string& name) {
  if (summary.ratings < 2 || summary.lowest < summary.highest) return;
  refuse(
      "all {} in {} are {:g}, so a rating model has nothing to learn; for likes, clicks or "
      "purchases, use {}",
      plural(summary.ratings, "rating"), name, summary.lowest, option::model("implicit"));
}

void note_input(const Notifier& notify, const LoadedRatings& ratings) {
  if (ratings.description.empty()) return;
  const RatingSummary& data = ratings.summary;
  notify.field("Input", ratings.description);
  if (!ratings.sample.empty()) notify.field("Sample", ratings.sample);
  notify.field("Data", fmt::format("{} from {:g} to {:g} (mean {:.4g}) by {} of {}",
                                   plural(data.ratings, "rating"), data.lowest, data.highest,
                                   data.mean, plural(data.rows.users - data.unrated.users, "user"),
                                   plural(data.rows.items - data.unrated.items, "item")));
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
  if (data.repeats > 0) {
    notify.field("Repeats", fmt::format("{}; {}", plural(data.repeats, "repeated pair"),
                                        data.repeats_added      ? "the values add up"
                                        : ratings.newest_stands ? "the newest rating stands"
                                                                : "the last rating stands"));
  }
  if (data.cancelled > 0)
    notify.field("Unobserved",
                 plural(data.cancelled, "pair") + " whose counts come to zero or less");
  note_skipped(notify, {.missing = data.missing,
                        .comments = data.comments,
                        .bad = data.bad_lines,
                        .first_bad = {.cause = ratings.first_bad_line}});
  for (const std::string& warning : ratings.warnings) notify.warn("{}", warning);
}

RatingsSource::RatingsSource(Input input, Feedback usual, LineRules rules)
    : name_(name_of(input)),
      paths_(paths_of(input)),
      input_(std::move(input)),
      rules_(std::move(rules)),
      usual_(usual) {}

RatingsSource::RatingsSource(std::string name, Maker make)
    : name_(std::move(name)), make_(std::move(make)) {}

std::shared_ptr<const LoadedRatings> RatingsSource::get(const Communicator& comm, Feedback feedback,
                                                        const Preview& preview, Times times) {
  const bool may_read = input_ && !is_fixed_;
  const bool wants_times = times != Times::none;
  // A failure may have left some ranks with the ratings, and others without.
  if (comm.any(!loaded_ ||
               (may_read && (loaded_as_ != feedback || (wants_times && !has_looked_for_times_))))) {
    loaded_.reset();
    hidden_times_ = {};
    hidden_summary_ = {};
    loaded_ = std::make_shared<LoadedRatings>(
        input_ ? load_ratings(comm, *input_, {feedback, times, rules_}, preview) : make_(comm));
    loaded_as_ = feedback;
    has_looked_for_times_ = wants_times;
  }
  show_times(wants_times);
  check_suits(loaded_->summary, may_read ? Feedback::either : feedback, times, name_);
  if (feedback == Feedback::counts && loaded_->summary.lowest <= 0) {
    refuse("{} has values of zero or less, and was loaded as ratings; load it with {}", name_,
           option::implicit);
  }
  return loaded_;
}

std::shared_ptr<const LoadedRatings> RatingsSource::between(const Communicator& comm, double from,
                                                            double until) const {
  if (!input_ || is_fixed_) return nullptr;
  LineRules rules = rules_;
  // The whole has passed the checks of its scale, which a part of it might not.
  if (loaded_ && !loaded_->summary.repeats_added && !rules.scale && loaded_->summary.bad_lines == 0)
    rules.scale = {-max_rating, max_rating};
  return std::make_shared<LoadedRatings>(
      load_ratings(comm, *input_, {usual_, Times::required, rules, from, until}));
}

/// A model that is trained without times must not keep them, nor depend on them by its fingerprint.
void RatingsSource::show_times(bool is_wanted) {
  if (is_wanted ? hidden_summary_.known == 0 : !loaded_->summary.has_times()) return;
  if (loaded_.use_count() > 1) loaded_ = std::make_shared<LoadedRatings>(*loaded_);
  std::swap(loaded_->by_user.times, hidden_times_);
  loaded_->summary.set_times(std::exchange(hidden_summary_, loaded_->summary.times));
}

void RatingsSource::fix(const Communicator& comm) {
  get(comm, Times::if_any);
  is_fixed_ = true;
  make_ = nullptr;
  if (paths_.empty()) input_.reset();
}

}  // namespace rankfold
