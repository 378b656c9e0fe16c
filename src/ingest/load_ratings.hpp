#pragma once

// Whole sets of ratings from any input. Whatever takes a communicator is collective.

#include <cmath>
#include <string>

#include "data/ratings.hpp"
#include "ingest/batch_source.hpp"

namespace rankfold {

struct LoadedRatings : Ratings {
  std::string description{};  ///< How the input was understood; empty if there was none.
  std::string sample{};       ///< The first line as it was read; empty for prepared data.
  std::string first_bad_line{};
  bool newest_stands = false;  ///< Times have decided among repeated pairs.
  std::vector<std::string> warnings{};
};

struct LoadOptions {
  Feedback feedback = Feedback::either;
  Times times = Times::none;
  LineRules rules{};  ///< Files add their own.
  // Only the lines from one time up to another count.
  double from = -HUGE_VAL;
  double until = HUGE_VAL;
};

/// May refuse a prepared file by its summary, before it is loaded.
using Preview = std::function<void(const RatingSummary&)>;

/// Refuses an input that holds no ratings, more than the ranks' memory can sort, or values or ids
/// that cannot be meant as they stand.
LoadedRatings load_ratings(const Communicator& comm, const Input& input, const LoadOptions& options,
                           const Preview& preview = {});

inline LoadedRatings load_ratings(const Communicator& comm, const Input& input, Feedback feedback,
                                  const Preview& preview = {}, Times times = Times::none) {
  return load_ratings(comm, input, {feedback, times}, preview);
}

/// Refuses ratings that were put together in a way that does not suit `feedback` and `times`.
void check_suits(const RatingSummary& summary, Feedback feedback, Times times,
                 const std::string& name, bool is_model = false);

}  // namespace rankfold
