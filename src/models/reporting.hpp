#pragma once

#include "core/exact_sum.hpp"
#include "models/predicting.hpp"
#include "rankfold/report.hpp"

namespace rankfold {

/// What a model adds to tables and reports. As it stands, nothing.
class Reporting {
 public:
  virtual ~Reporting() = default;

  // To the table of `predict`.

  struct Column {
    std::string name;
    float Prediction::* field;
  };

  /// The columns that follow the prediction.
  [[nodiscard]] virtual std::vector<Column> own_columns() const { return {}; }

  /// The name of each of Prediction::probabilities, if it has any.
  [[nodiscard]] virtual std::vector<std::string> probability_columns() const { return {}; }

  // To the report of `evaluate`.

  /// Each test rating adds to this many sums, and the measures come from their means.
  [[nodiscard]] virtual std::size_t measure_count() const { return 0; }
  virtual void add_to_measures(float /*truth*/, const Prediction& /*prediction*/,
                               std::span<ExactSum> /*sums*/) const {}
  virtual void report_measures(std::span<const double> /*means*/, Report& /*report*/) const {}

  /// The name under which each part's mean loss() is reported; empty for none.
  [[nodiscard]] virtual std::string part_loss_name() const { return {}; }

  // To the tables of `export`.

  /// Restates a row's extras as their columns are exported.
  virtual void restate_extras(Side /*side*/, const Numbers& /*numbers*/,
                              std::span<float> /*extras*/) const {}

  /// Whether that gives a bias to rows that have none of their own.
  [[nodiscard]] virtual bool restates_bias(Side /*side*/, const Numbers& /*numbers*/) const {
    return false;
  }
};

}  // namespace rankfold
