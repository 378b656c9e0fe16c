#pragma once

// The two halves of `evaluate`. Both are collective.

#include <map>

#include "inference/questions.hpp"
#include "inference/test_pairs.hpp"

namespace rankfold {

/// Where measures go.
struct Findings {
  Report report;

  /// If they are wanted, each measure of each test user that this rank owns; NaN to begin with.
  std::map<std::string, std::vector<float>> per_user;
  std::vector<Count> relevant;  ///< Those users' numbers of relevant items.
};

void measure_predictions(const Runtime& runtime, const TrainedModel& model, const TestPairs& test,
                         bool round, Findings& findings);

/// Messages call the test ratings `name`.
void measure_lists(const Runtime& runtime, const TrainedModel& model, const TestPairs& test,
                   const std::string& name, const EvaluateRequest& request, Findings& findings);

}  // namespace rankfold
