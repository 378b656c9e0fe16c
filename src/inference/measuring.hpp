#pragma once

// The two halves of `evaluate`. Each adds to a report, and may add columns about each of the test
// users that this rank owns. Both are collective.

#include "inference/questions.hpp"
#include "inference/test_pairs.hpp"

namespace rankfold {

/// Where measures go.
struct Findings {
  Report report;
  std::optional<std::vector<Table::Column>> per_user;  ///< None if they are not wanted.
};

void measure_predictions(const Runtime& runtime, const TrainedModel& model, const TestPairs& test,
                         bool round, Findings& findings);

/// Messages call the test ratings `name`.
void measure_lists(const Runtime& runtime, const TrainedModel& model, const TestPairs& test,
                   const std::string& name, const EvaluateRequest& request, Findings& findings);

}  // namespace rankfold
