#pragma once

// Splits ratings for training and testing, the same on any number of ranks. All is collective.

#include <optional>

#include "core/option_reader.hpp"
#include "data/ratings.hpp"

namespace rankfold {

struct SplitOptions {
  enum class Protocol { random, weak, strong, one_per_user, latest, time, folds };

  Protocol protocol;
  double test;  ///< A share below one, or a number of ratings per user.
  std::optional<Count> users;
  std::uint64_t seed;
  /// For `time`, the test period as it was given, and once settle_period() has found it.
  std::string cutoff_text;
  std::string until_text;
  double cutoff = 0;
  double until = HUGE_VAL;
  Count folds = 1;

  explicit SplitOptions(OptionReader& reader);

  /// A date without a zone is in `zone`. The `lines` are only asked for where a share is given.
  void settle_period(const Communicator& comm, const std::string& zone,
                     const std::function<const Ratings&()>& lines);

  [[nodiscard]] bool needs_times() const {
    return protocol == Protocol::latest || protocol == Protocol::time;
  }
};

/// The latest time before which at most this share of the known times lie.
double time_at_share(const Communicator& comm, const Ratings& ratings, double share);

enum class Fate : std::uint8_t { train, test, fold_in, dropped };

/// The fate of each of this rank's ratings, in one of the folds. Every user has some. Messages call
/// the ratings `name`.
Buffer<Fate> decide_fates(const Communicator& comm, const Ratings& ratings,
                          const SplitOptions& options, Count fold, const std::string& name);

}  // namespace rankfold
