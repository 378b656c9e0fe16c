#pragma once

// The two halves of `evaluate`. Both are collective.

#include <map>

#include "inference/lists/list_maker.hpp"
#include "inference/measures/segments.hpp"
#include "inference/measures/test_pairs.hpp"
#include "inference/questions.hpp"

namespace rankfold {

/// Where measures go.
struct Findings {
  Report report;

  Segments segments;
  std::vector<Report> by_segment;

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
    add_to(report, {{std::string(kinds[kind]), fields}});
  }

  /// Adds the figures of each segment, and then those of all users.
  void report_groups(std::span<const Report::Fields> groups) {
    by_segment.resize(segments.names.size(), Report::Fields());
    for (std::size_t i = 0; i < by_segment.size(); ++i) add_to(by_segment[i], groups[i]);
    add_to(report, groups.back());
  }

 private:
  /// Fields that have fields of their own keep those that they had.
  static void add_to(Report& to, const Report::Fields& fields) {
    for (const auto& [name, field] : fields) {
      Report joined = to.contains(name) ? to[name] : field;
      if (to.contains(name)) joined.set(field.fields());
      to.set(name, joined);
    }
  }
};

void measure_predictions(const Runtime& runtime, const TrainedModel& model, const TestPairs& test,
                         bool round, Findings& findings);

/// Messages call the test ratings `name`. With a history, `maker` makes the lists of all test
/// users.
void measure_lists(const Runtime& runtime, const TrainedModel& model, const TestPairs& test,
                   const std::string& name, const EvaluateRequest& request, ListMaker* maker,
                   Findings& findings);

}  // namespace rankfold
