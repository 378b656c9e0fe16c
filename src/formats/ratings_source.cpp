#include "formats/ratings_source.hpp"

#include <cmath>

#include "core/error.hpp"
#include "core/spelling.hpp"
#include "core/units.hpp"
#include "data/newest_ratings.hpp"
#include "data/times.hpp"
#include "formats/hdf5/ratings_file.hpp"
#include "formats/input_files.hpp"
#include "platform/resources.hpp"
#include "rankfold/options/data.hpp"
#include "rankfold/options/training.hpp"

namespace rankfold {
namespace {

/// Refuses ratings that were put together in a way that does not suit `feedback`.
void check_feedback(const RatingSummary& summary, Feedback feedback, const std::string& name,
                    bool is_model) {
  if (feedback == Feedback::ratings && !summary.has_values)
    refuse("{} has users and items but no ratings; use {}", name, option::model("implicit"));
  const bool should_add = feedback == Feedback::counts;
  if (should_add && summary.lowest < 0)
    refuse("{} has negative values, so they cannot be counts", name);
  if (feedback == Feedback::either || summary.repeats == 0 || summary.repeats_added == should_add)
    return;
  const std::string pairs = plural(summary.repeats, "repeated pair");
  if (is_model) {
    refuse("{} keeps {}, which changes its {}; read the original input instead", name,
           should_add ? "ratings and not counts" : "counts and not ratings", pairs);
  }
  refuse("{} was prepared {} {}, which changes its {}; prepare it again {}", name,
         should_add ? "without" : "with", option::implicit, pairs,
         should_add ? fmt::format("with {}", option::implicit) : "without");
}

void check_times(const RatingSummary& summary, Times times, const std::string& name) {
  if (times != Times::required || summary.times.known == summary.ratings) return;
  if (!summary.has_times())
    refuse("times are needed, but {} keeps none; read an input that has a time column", name);
  refuse("times are needed, but {} has {} without one", name,
         plural(summary.ratings - summary.times.known, "rating"));
}

LoadedRatings read_prepared(const Communicator& comm, const Path& path, Feedback feedback,
                            Times times, const Preview& preview = {}) {
  const Hdf5Reader file(comm, path);
  expect_ratings(file);
  const bool is_model = file.kind() == "model";
  RatingSummary summary = read_summary(file);
  check_times(summary, times, path);
  if (times == Times::none) summary.set_times({});
  check_feedback(summary, feedback, path, is_model);
  if (preview) preview(summary);
  LoadedRatings ratings{read_ids(file, comm), is_model ? "a model's ratings" : "prepared data"};
  ratings.summary = summary;
  read_matrix(file, comm, ratings);
  return ratings;
}

/// Joins the inputs in order, and keeps the tallies that the builder knows nothing of.
class InputJoiner {
 public:
  InputJoiner(const Communicator& comm, bool keeps_times)
      : comm_(comm), keeps_times_(keeps_times), builder_(comm, keeps_times) {}

  void add(BatchSource& reader) {
    reader.for_each_batch([&](const RatingBatch& batch) {
      check_room(ratings_ + comm_.sum(reader.ratings_at_least()));
      builder_.add(batch);
    });
    ratings_ += comm_.sum(reader.ratings_at_least());
    builder_.next_source();
    note({.missing = comm_.sum(reader.missing()), .has_values = reader.has_values()},
         reader.description());
  }

  void add_prepared(const LoadedRatings& ratings) {
    check_room(ratings_ += ratings.summary.ratings);
    builder_.add(ratings);
    note(ratings.summary, ratings.description);
  }

  LoadedRatings finish(Feedback feedback, std::vector<std::uint64_t>* contested) && {
    const bool adds = feedback == Feedback::counts || !has_values_;
    LoadedRatings ratings{
        std::move(builder_).finish(adds ? Repeats::add_up : Repeats::last_stands, contested),
        description_};
    ratings.summary.repeats += repeats_;
    ratings.summary.missing = missing_;
    ratings.summary.has_values = has_values_;
    return ratings;
  }

 private:
  void check_room(Count ratings) const {
    const Count needed = static_cast<Count>(
        static_cast<double>(ratings) * (RatingsBuilder::peak_bytes_per_rating +
                                        (keeps_times_ ? RatingsBuilder::peak_bytes_per_time : 0)));
    if (needed <= memory_) return;
    fail(
        "the input has at least {}, which take {} of memory to sort, and the ranks have {} "
        "together; run it on at least {} times as many nodes",
        plural(ratings, "rating"), format_size(static_cast<double>(needed)),
        format_size(static_cast<double>(memory_)), divide_up(needed, memory_));
  }

  void note(const RatingSummary& part, const std::string& description) {
    repeats_ += part.repeats;
    missing_ += part.missing;
    has_values_ = has_values_ || part.has_values;
    description_ += (description_.empty() ? "" : "; ") + description;
  }

  Communicator comm_;
  bool keeps_times_;
  RatingsBuilder builder_;
  Count memory_ = memory_per_rank(comm_) * comm_.size();
  Count ratings_ = 0;
  Count repeats_ = 0;
  Count missing_ = 0;
  bool has_values_ = false;
  std::string description_;
};

}  // namespace

bool is_prepared(const Communicator& comm, const Input& input) {
  const std::vector<Path> paths = paths_of(input);
  return comm.any(comm.is_root() && paths.size() == 1 && is_hdf5_file(paths[0]));
}

LoadedRatings load_ratings(const Communicator& comm, const Input& input, Feedback feedback,
                           const Preview& preview, Times times) {
  const std::vector<Path> paths = paths_of(input);
  const std::string is_prepared = comm.from_root([&] {
    std::string flags;
    for (const Path& path : paths) flags += is_hdf5_file(path) ? 'y' : 'n';
    return flags;
  });
  if (is_prepared == "y") return read_prepared(comm, paths[0], feedback, times, preview);

  const auto for_each_part = [&](Times wanted, auto take_batches, auto take_prepared) {
    const ReadOptions options{
        .fields = feedback == Feedback::ratings ? Fields::ratings : Fields::counts,
        .times = wanted,
        .nonnegative = feedback == Feedback::counts};
    if (paths.empty()) take_batches(*open_batches(comm, input, options));
    for (std::size_t first = 0; first < paths.size();) {
      const std::size_t end = std::min(is_prepared.find('y', first), paths.size());
      if (end == first) {
        take_prepared(paths[first++]);
      } else {
        Files run = std::get<Files>(input);
        run.paths.assign(&paths[first], paths.data() + end);
        take_batches(*open_batches(comm, run, options));
        first = end;
      }
    }
  };
  const auto has_times = [&] {
    bool found = false;
    for_each_part(
        Times::if_any, [&](BatchSource& part) { found = found || part.has_times(); },
        [&](const Path& path) {
          found = found || read_summary(Hdf5Reader(comm, path)).has_times();
        });
    return found;
  };
  InputJoiner joiner(comm, times != Times::none && has_times());
  for_each_part(
      times, [&](BatchSource& part) { joiner.add(part); },
      [&](const Path& path) { joiner.add_prepared(read_prepared(comm, path, feedback, times)); });
  std::vector<std::uint64_t> contested;
  LoadedRatings ratings =
      std::move(joiner).finish(feedback, times == Times::none ? &contested : nullptr);
  if (comm.any(!contested.empty()) && has_times()) {
    NewestRatings newest(comm, ratings, std::move(contested));
    const auto add = [&](const RatingBatch& batch) { newest.add(batch); };
    for_each_part(
        Times::if_any,
        [&](BatchSource& part) {
          part.for_each_batch(add);
          newest.next_source();
        },
        [&](const Path& path) {
          read_prepared(comm, path, feedback, Times::if_any)
              .for_each_batch(comm, [](Count) { return true; }, add);
          newest.next_source();
        });
    std::move(newest).finish();
  }
  if (ratings.summary.ratings == 0) refuse("{} holds no ratings", name_of(input));
  if (!std::isfinite(ratings.summary.highest))
    refuse("{}: the counts of a pair overflow", name_of(input));
  return ratings;
}

void note_input(const Notifier& notify, const LoadedRatings& ratings) {
  if (ratings.description.empty()) return;
  const RatingSummary& data = ratings.summary;
  notify.field("Input", ratings.description);
  notify.field("Data",
               fmt::format("{} from {:g} to {:g} (mean {:.4g}) by {} of {}",
                           plural(data.ratings, "rating"), data.lowest, data.highest, data.mean,
                           plural(data.rows.users, "user"), plural(data.rows.items, "item")));
  if (data.has_times()) {
    notify.field("Times", fmt::format("from {} to {}", format_time(data.times.earliest),
                                      format_time(data.times.latest)));
  }
  if (data.repeats > 0) {
    notify.field("Repeats",
                 fmt::format("{}; {}", plural(data.repeats, "repeated pair"),
                             data.repeats_added ? "the values add up" : "the last rating stands"));
  }
  if (data.missing > 0)
    notify.field("Skipped", plural(data.missing, "line") + " with a missing rating");
}

RatingsSource::RatingsSource(Input input, Feedback usual)
    : name_(name_of(input)), paths_(paths_of(input)), input_(std::move(input)), usual_(usual) {}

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
        input_ ? load_ratings(comm, *input_, feedback, preview, times) : make_(comm));
    loaded_as_ = feedback;
    has_looked_for_times_ = wants_times;
  }
  if (!may_read) check_feedback(loaded_->summary, feedback, name_, false);
  show_times(wants_times);
  check_times(loaded_->summary, times, name_);
  return loaded_;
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
