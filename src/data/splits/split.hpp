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
  double cutoff = 0;  ///< For `time`.
  std::string cutoff_text;
  Count folds = 1;

  explicit SplitOptions(OptionReader& reader);

  [[nodiscard]] bool needs_times() const {
    return protocol == Protocol::latest || protocol == Protocol::time;
  }
};

enum class Fate : std::uint8_t { train, test, fold_in, dropped };

/// The fate of each of this rank's ratings, in one of the folds. Every user has some. Messages call
/// the ratings `name`.
Buffer<Fate> decide_fates(const Communicator& comm, const Ratings& ratings,
                          const SplitOptions& options, Count fold, const std::string& name);

}  // namespace rankfold
