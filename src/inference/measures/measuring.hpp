#pragma once

// The two halves of `evaluate`. Both are collective.

#include <map>

#include "inference/measures/test_pairs.hpp"
#include "inference/questions.hpp"

namespace rankfold {

/// Where measures go.
struct Findings {
  Report report;

  /// If they are wanted, each measure of each test user that this rank owns; NaN to begin with.
  std::map<std::string, std::vector<float>> per_user;
  std::vector<Count> relevant;  ///< Those users' numbers of relevant items.

  /// Whether the model has no ratings of each test user and item that this rank owns.
  PerSide<std::vector<bool>> is_new;

  /// The names under which pairs with a known user and item, a new user, or a new item are
  /// reported.
  static constexpr std::array<std::string_view, 3> kinds{"known", "new_users", "new_items"};

  /// Adds to the report on one of those kinds.
  void report_apart(std::size_t kind, const Report::Fields& fields) {
    Report part = report.contains(kinds[kind]) ? report[kinds[kind]] : Report();
    part.set(fields);
    report.set(kinds[kind], part);
  }
};

void measure_predictions(const Runtime& runtime, const TrainedModel& model, const TestPairs& test,
                         bool round, Findings& findings);

/// Messages call the test ratings `name`.
void measure_lists(const Runtime& runtime, const TrainedModel& model, const TestPairs& test,
                   const std::string& name, const EvaluateRequest& request, Findings& findings);

}  // namespace rankfold
