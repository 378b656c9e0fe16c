#pragma once

// The cells of a table of features, whatever it was read from.

#include <cmath>

#include "ingest/batch_source.hpp"

namespace rankfold {

struct FeatureCell {
  double number = NAN;      ///< NaN unless it is a number or a date.
  std::string_view text{};  ///< Empty if it is missing, or did not come as text.

  [[nodiscard]] bool is_missing() const { return std::isnan(number) && text.empty(); }
};

/// One column of single cells: a FeatureColumn, or one place of an embedding.
struct CellColumn {
  std::string name;  ///< As FeatureSchema has it, and unlike any other.
  const FeatureColumn* source;
  std::size_t place;

  [[nodiscard]] FeatureCell at(std::size_t row) const;
};

/// Gets some rows' ids, of which empty ones are to be skipped, and their columns. Collective.
using CellVisitor = std::function<void(const IdList& ids, std::span<const CellColumn> columns)>;

/// One pass over this rank's share of a table. Collective.
void for_each_feature_run(const Communicator& comm, const FeatureInput& input, Side side,
                          const CellVisitor& visit);

std::string name_of(const FeatureInput& input);
std::vector<Path> paths_of(const FeatureInput& input);

/// Appends the files of those tables that are given.
void add_paths(const PerSide<std::optional<FeatureInput>>& tables, std::vector<Path>& paths);

}  // namespace rankfold
