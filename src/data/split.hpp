#pragma once

// Splits ratings for training and testing, the same on any number of ranks. All is collective.

#include <optional>

#include "core/option_reader.hpp"
#include "data/rating_batch.hpp"
#include "data/ratings.hpp"

namespace rankfold {

struct SplitOptions {
  enum class Protocol { random, weak, strong, one_per_user, latest };

  Protocol protocol;
  double test;  ///< A share below one, or a number of ratings per user.
  std::optional<Count> users;
  std::uint64_t seed;

  explicit SplitOptions(OptionReader& reader);
};

enum class Fate : std::uint8_t { train, test, fold_in, dropped };

/// The fate of each of this rank's ratings. Messages call the ratings `name`.
std::vector<Fate> decide_fates(const Communicator& comm, const Ratings& ratings,
                               const SplitOptions& options, const std::string& name);

}  // namespace rankfold
