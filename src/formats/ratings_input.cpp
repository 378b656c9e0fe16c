#include <cmath>

#include "core/error.hpp"
#include "core/units.hpp"
#include "data/ratings_builder.hpp"
#include "formats/ratings_input.hpp"
#include "platform/resources.hpp"

namespace rankfold {
namespace {

LoadedRatings read_prepared(const Communicator& comm, const Path& path, Feedback feedback,
                            const std::function<void(const RatingSummary&)>& preview = {}) {
  const Hdf5Reader file(comm, path);
  expect_ratings(file);
  const bool is_model = file.kind() == "model";
  const RatingSummary summary = read_summary(file);
  const std::string name = path.string();
  if (feedback == Feedback::ratings && !summary.has_values) {
    refuse("{} has users and items but no ratings; use --model implicit", name);
  }
  if (feedback == Feedback::counts && summary.lowest < 0) {
    refuse("{} has negative values, so they cannot be counts", name);
  }
  const bool should_add = feedback == Feedback::counts;
  if (feedback != Feedback::either && summary.repeats > 0 && summary.repeats_added != should_add) {
    if (is_model) {
      refuse("{} keeps {}, which changes its {}; read the original input instead", name,
             should_add ? "ratings and not counts" : "counts and not ratings",
             plural(summary.repeats, "repeated pair"));
    }
    refuse("{} was prepared {} --implicit, which changes its {}; prepare it again {}", name,
           should_add ? "without" : "with", plural(summary.repeats, "repeated pair"),
           should_add ? "with --implicit" : "without");
  }
  if (preview) preview(summary);
  LoadedRatings ratings{read_ids(file, comm), is_model ? "a model's ratings" : "prepared data"};
  read_matrix(file, comm, ratings);
  return ratings;
}

/// Joins the inputs in order, and keeps the tallies that the builder knows nothing of.
class InputJoiner {
 public:
  explicit InputJoiner(const Communicator& comm) : comm_(comm), builder_(comm) {}

  void add_text(std::span<const Path> files, const ReadOptions& options) {
    TextReader reader(comm_, files, options);
    reader.for_each_batch(comm_, [&](const RatingBatch& batch) {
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

  LoadedRatings finish(Feedback feedback) && {
    const bool adds = feedback == Feedback::counts || !has_values_;
    LoadedRatings ratings{std::move(builder_).finish(adds ? Repeats::add_up : Repeats::last_stands),
                          description_};
    ratings.summary.repeats += repeats_;
    ratings.summary.missing = missing_;
    ratings.summary.has_values = has_values_;
    return ratings;
  }

 private:
  void check_room(Count ratings) const {
    const Count needed =
        static_cast<Count>(static_cast<double>(ratings) * RatingsBuilder::peak_bytes_per_rating);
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
  RatingsBuilder builder_;
  Count memory_ = memory_per_rank(comm_) * comm_.size();
  Count ratings_ = 0;
  Count repeats_ = 0;
  Count missing_ = 0;
  bool has_values_ = false;
  std::string description_;
};

}  // namespace

bool RatingsInput::is_prepared(const Communicator& comm) const {
  return comm.any(comm.is_root() && paths.size() == 1 && is_hdf5_file(paths[0]));
}

std::string RatingsInput::name() const {
  if (paths.size() == 1) return paths.front();
  return fmt::format("{} and {}", paths.front().string(), plural(paths.size() - 1, "other input"));
}

LoadedRatings load_ratings(const Communicator& comm, const RatingsInput& input, Feedback feedback,
                           const std::function<void(const RatingSummary&)>& preview) {
  const std::string is_prepared = comm.from_root([&] {
    std::string flags;
    for (const Path& path : input.paths) flags += is_hdf5_file(path) ? 'y' : 'n';
    return flags;
  });
  if (is_prepared == "y") return read_prepared(comm, input.paths[0], feedback, preview);

  ReadOptions options =
      input.options(feedback == Feedback::ratings ? Fields::ratings : Fields::counts);
  options.nonnegative = feedback == Feedback::counts;
  InputJoiner joiner(comm);
  for (std::size_t first = 0; first < input.paths.size();) {
    const std::size_t end = std::min(is_prepared.find('y', first), input.paths.size());
    if (end == first) {
      joiner.add_prepared(read_prepared(comm, input.paths[first++], feedback));
    } else {
      joiner.add_text(list_input_files(comm, std::span(input.paths).subspan(first, end - first)),
                      options);
      first = end;
    }
  }
  LoadedRatings ratings = std::move(joiner).finish(feedback);
  if (ratings.summary.ratings == 0) refuse("{} holds no ratings", input.name());
  if (!std::isfinite(ratings.summary.highest))
    refuse("{}: the counts of a pair overflow", input.name());
  return ratings;
}

}  // namespace rankfold
