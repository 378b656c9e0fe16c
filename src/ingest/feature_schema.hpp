#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/types.hpp"
#include "data/dates/date_forms.hpp"

namespace rankfold {

/// How the columns of a table become features. Every rank has all of it.
///
/// A column of numbers gives the feature "age", and one of categories or tags a feature such as
/// "genres=Comedy" for each. Whole numbers that often recur, as codes and years do, give both.
class FeatureSchema {
 public:
  enum class Kind { number, flag, category, ignored };

  struct Column {
    std::string name;  ///< Without '='. The numbers of an embedding are such as "vector[3]".
    Kind kind = Kind::category;
    double centre = 0;
    double scale = 1;
    std::size_t group = 0;

    /// The feature's value: linear up to three scales from the centre, then logarithmic up to six.
    [[nodiscard]] float standardised(double number) const;
  };

  /// Features that are alike, and can share a strength: one column, or a run of flags or of an
  /// embedding's numbers.
  struct Group {
    std::string name;
    Kind kind = Kind::category;
    Count features = 0;
  };

  FeatureSchema() = default;
  FeatureSchema(std::vector<Column> columns, std::vector<Group> groups);

  /// Throws an Error if it is not what to_json() gives.
  static FeatureSchema from_json(std::string_view text);
  [[nodiscard]] std::string to_json() const;

  [[nodiscard]] const std::vector<Column>& columns() const { return columns_; }
  [[nodiscard]] const std::vector<Group>& groups() const { return groups_; }

  /// The group of a feature that was made under this schema.
  [[nodiscard]] std::size_t group_of(std::string_view feature) const;

  /// One line for each group, for the start-up summary.
  [[nodiscard]] std::vector<std::string> describe() const;

  /// By the name in the table, for the columns with dates such as 31/01/2024.
  std::map<std::string, DateOrder> date_orders;

 private:
  std::vector<Column> columns_;
  std::vector<Group> groups_;
  std::map<std::string, std::size_t, std::less<>> group_by_prefix_;
};

}  // namespace rankfold
