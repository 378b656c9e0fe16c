#pragma once

// The commands that make, cut and describe data. All are collective.

#include <optional>

#include "formats/ratings_input.hpp"
#include "tasks/job.hpp"

namespace rankfold {

void prepare(const Job& job, const RatingsInput& input, const Destination& output,
             Feedback feedback);

struct SplitOptions {
  enum class Protocol { random, weak, strong, one_per_user, latest };

  Protocol protocol;
  double test;  ///< A share below one, or a number of ratings per user.
  std::optional<Count> users;
  std::uint64_t seed;
  Feedback feedback;
};

void split_ratings(const Job& job, const RatingsInput& input, const Destination& folder,
                   const SplitOptions& options);

struct GenerateOptions {
  enum class Popularity { lognormal, zipf };

  PerSide<Count> rows;
  Count ratings;
  Popularity popularity;
  std::uint64_t seed;
};

/// Writes prepared data if the name ends in `.h5`, otherwise text.
void generate(const Job& job, const GenerateOptions& options, const Destination& output);

/// Describes a model or a checkpoint, or else the ratings that the files hold together.
void info(const Job& job, const RatingsInput& input, Feedback feedback, bool json);

}  // namespace rankfold
