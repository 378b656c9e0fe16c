#pragma once

#include "inference/lists/scorings.hpp"

namespace rankfold {

/// A rated item, and what it adds to a score.
struct Reason {
  RowNumber item = no_row;  ///< no_row if the user has no more.
  float contribution = 0;
};

/// What a listed item's score is made of, beside its recent popularity.
struct PlaceTerms {
  float of_row = 0;              ///< What comes from the user's row.
  std::vector<Reason> of_picks;  ///< What comes straight from some of the user's ratings.
};

/// Some users' lists, and what they came from.
struct MadeLists {
  RankBy order;
  const PartRows& users;        ///< As model_scoring() takes them.
  const RatingMatrix& ratings;  ///< Each user's.
  std::span<const Scored> lists;
  std::span<const PlaceTerms> terms;
  std::size_t top;
};

/// For each place of the lists, the `count` rated items that add most to its score, the most first.
/// Collective.
std::vector<Reason> explain(const Runtime& runtime, const TrainedModel& model,
                            const MadeLists& made, std::size_t count);

}  // namespace rankfold
