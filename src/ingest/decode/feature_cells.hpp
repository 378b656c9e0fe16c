#pragma once

// The cells of a table of features, from the columns of any source.

#include "core/id_list.hpp"
#include "ingest/decode/table_reader.hpp"

namespace rankfold::ingest {

struct FeatureCell {
  double number = NAN;      ///< NaN unless it is a number or a date.
  std::string_view text{};  ///< Empty if it is missing, or did not come as text.

  [[nodiscard]] bool is_missing() const { return std::isnan(number) && text.empty(); }
};

/// One column of single cells: a table's, or one place of an embedding.
struct CellColumn {
  std::string name;  ///< As FeatureSchema has it, and unlike any other.
  const FrameColumn* source;
  std::size_t place;
  bool decimal_comma;
  std::optional<DateOrder> date_order;
  bool has_words;  ///< Its tags are separated by spaces, as RecBole marks by the name.

  [[nodiscard]] FeatureCell at(std::size_t row) const;
};

/// Gets, on any thread, some rows' ids, of which empty ones are to be skipped, and their columns.
/// Those of one slot come in order.
using CellVisitor =
    std::function<void(std::size_t slot, const IdList& ids, std::span<const CellColumn> columns)>;

/// One pass over this rank's share of a table. After each round, `deliver` gets the number of slots
/// that any rank has used, which are in input order. Returns the number of rows of totals, which
/// are left out. Collective.
Count read_feature_cells(const Communicator& comm, TableReader& table, Side side,
                         const CellVisitor& visit, const std::function<void(std::size_t)>& deliver);

}  // namespace rankfold::ingest
