#pragma once

#include <string>
#include <vector>

#include "data/factors.hpp"
#include "data/rating_summary.hpp"

namespace rankfold {

/// One table of a Part. In the tables of users and items, a row's first extra is its bias.
struct TableSpec {
  std::string name;
  Side side;
  RowShape shape;
  bool is_by_feature = false;  ///< Its rows are the side's features.

  [[nodiscard]] Count rows(const RatingSummary& data) const {
    return is_by_feature ? data.features[side].count : data.rows[side];
  }
};

/// One set of factors. A trained model is a list of parts: one for ALS, one per layer for a
/// hierarchy, one per sample for a sampler. A part is also the whole state of a stage in training,
/// which is why the engine can checkpoint any model.
struct Part {
  std::vector<Factors> tables;  ///< The users, the items, and then any of the model's own.
  std::vector<double> shared;   ///< A few numbers that every rank holds.

  Factors& operator[](Side side) { return tables[static_cast<std::size_t>(side)]; }
  const Factors& operator[](Side side) const { return tables[static_cast<std::size_t>(side)]; }
};

/// The index of a rating model's interest, which is a part beside the numbered ones.
inline constexpr std::size_t interest_part = ~std::size_t{0};

/// The one for the users or the items among the tables of a part.
inline const TableSpec& table_of(const std::vector<TableSpec>& tables, Side side) {
  return tables[static_cast<std::size_t>(side)];
}

}  // namespace rankfold
