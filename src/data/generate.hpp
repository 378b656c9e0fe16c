#pragma once

#include "comm/communicator.hpp"
#include "core/option_reader.hpp"
#include "data/rating_batch.hpp"

namespace rankfold {

struct GenerateOptions {
  enum class Popularity { lognormal, zipf };

  PerSide<Count> rows;
  Count ratings;
  Popularity popularity;
  Count days;  ///< Zero for no times.
  std::uint64_t seed;

  explicit GenerateOptions(OptionReader& reader);
};

/// Makes up ratings from 1 to 5, the same on any number of ranks. Collective.
void generate_ratings(const Communicator& comm, const GenerateOptions& options,
                      const RoundVisitor& visit);

}  // namespace rankfold
