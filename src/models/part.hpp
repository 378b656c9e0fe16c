#pragma once

#include <string>
#include <vector>

#include "data/factors.hpp"
#include "data/rating_summary.hpp"
#include "models/numbers.hpp"

namespace rankfold {

/// One of the extras that a table's rows have beside their vectors.
struct ExtraColumn {
  std::string name;
  std::string exported_as{};  ///< Empty to leave it out.
};

/// One table of a Part.
struct TableSpec {
  std::string name;
  Side side;
  RowShape shape;
  std::vector<ExtraColumn> columns{};
  bool is_inherited = true;    ///< A warm start takes over its rows.
  bool is_by_feature = false;  ///< Its rows are the side's features.
  bool names_items = false;    ///< Its vectors hold the bits of items' row numbers.

  [[nodiscard]] Count rows(const RatingSummary& data) const {
    return is_by_feature ? data.features[side].count : data.rows[side];
  }
};

/// The one for the users or the items among the tables of a part.
inline const TableSpec& table_of(const std::vector<TableSpec>& tables, Side side) {
  return tables[static_cast<std::size_t>(side)];
}

/// What a method declares that its parts hold. Files keep each thing under its name.
struct PartLayout {
  std::vector<TableSpec> tables;  ///< The users, the items, and then any others.
  Numbers numbers{};              ///< At their starting values.

  /// The users and the items, with k factors and no columns yet. The first has to be the bias.
  explicit PartLayout(std::size_t k)
      : tables{{"users", Side::users, {k, 0}}, {"items", Side::items, {k, 0}}} {}

  [[nodiscard]] RowShape shape(Side side) const { return table_of(tables, side).shape; }

  /// Returns its position among a row's extras.
  std::size_t add_column(Side side, ExtraColumn column) {
    TableSpec& table = tables[static_cast<std::size_t>(side)];
    table.columns.push_back(std::move(column));
    return table.shape.extras++;
  }

  void add_biases(PerSide<bool> are_exported) {
    for (const Side side : both_sides) add_column(side, {"bias", are_exported[side] ? "bias" : ""});
  }

  /// A table of as many factors and a bias. Returns its position in a part.
  std::size_t add_table(std::string name, Side side, bool is_inherited = true) {
    tables.push_back({std::move(name), side, {shape(side).k, 1}, {{"bias"}}, is_inherited});
    return tables.size() - 1;
  }
};

/// One set of factors. A trained model is a list of parts: one for ALS, one per layer for a
/// hierarchy, one per sample for a sampler, and one for each further component. A part is also the
/// whole state of a stage in training, which is why any model can be checkpointed.
struct Part {
  std::vector<Factors> tables;
  Numbers numbers;

  Factors& operator[](Side side) { return tables[static_cast<std::size_t>(side)]; }
  const Factors& operator[](Side side) const { return tables[static_cast<std::size_t>(side)]; }
};

}  // namespace rankfold
