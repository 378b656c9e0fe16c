#pragma once

#include "inference/audience.hpp"

namespace rankfold {

/// The known rows among a list of ids, ascending. Collective.
std::vector<RowNumber> excluded_rows(const Runtime& runtime, const TrainedModel& model, Side side,
                                     const std::optional<Input>& input);

/// Items that the caller keeps out of lists.
struct Exclusions {
  std::vector<RowNumber> for_all;       ///< Ascending, and on every rank.
  std::optional<RatingMatrix> by_user;  ///< For each own user of the audience.

  Exclusions() = default;

  /// Collective.
  Exclusions(const Runtime& runtime, const TrainedModel& model, const Input& input,
             Audience& audience);
};

}  // namespace rankfold
