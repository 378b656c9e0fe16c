#pragma once

// Whole sets of ratings from any input. Whatever takes a communicator is collective.

#include <string>

#include "data/ratings.hpp"
#include "ingest/batch_source.hpp"
#include "ingest/selection.hpp"

namespace rankfold {

/// Ratings, with what there is to say about reading them.
struct LoadedRatings : Ratings {
  std::string description{};  ///< How the input was understood; empty if there was none.
  std::string sample{};       ///< The first line as it was read; empty for prepared data.
  std::string first_bad_line{};
  std::vector<std::string> warnings{};
  std::vector<std::string> replays{};  ///< The inputs that were skipped, since a ledger has them.
  Cut cut{};                           ///< What has been left out,
  Count forgotten = 0;                 ///< and how many users that took.
};

struct LoadOptions {
  Feedback feedback = Feedback::either;
  Times times = Times::if_any;  ///< Any times are kept, even with Times::none.
  LineRules rules{};            ///< Files add their own.
  Selection selection{};
  Period period{};  ///< Only its lines count.

  /// If given, the result is lines to be merged with ratings that have this ledger. They keep their
  /// repeats, and may be none at all.
  const Ledger* known = nullptr;
};

/// May refuse a prepared file by its summary, before it is loaded.
using Preview = std::function<void(const RatingSummary&)>;

/// Refuses an input that holds no ratings, more than the ranks have room to sort, lines that would
/// count twice, or values or ids that cannot be meant as they stand.
LoadedRatings load_ratings(const Communicator& comm, const Input& input, const LoadOptions& options,
                           const Preview& preview = {});

/// Refuses ratings that were put together in a way that does not suit `feedback` and `times`.
void check_suits(const RatingSummary& summary, const Provenance& provenance, Feedback feedback,
                 Times times, const std::string& name, bool is_model = false);

/// Refuses counts in `lines` that plainly repeat those of `old`.
void check_no_repeated_events(const Communicator& comm, const Ratings& old, const Ratings& lines,
                              const std::string& name);

}  // namespace rankfold
