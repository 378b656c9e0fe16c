#pragma once

#include <map>

#include "ingest/plan/column_names.hpp"
#include "ingest/plan/dates.hpp"
#include "ingest/sources/source.hpp"

namespace rankfold {

/// A file of an input.
struct DataFile {
  enum class Kind { table, prepared };

  std::string path;
  Kind kind = Kind::table;
  std::string source = "text";  ///< The name of a table's SourceKind.
  /// The columns that folders such as `date=2024-01-31` give to all its lines.
  std::vector<std::string> keys{};
  std::vector<std::string> values{};

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & path & kind & source & keys & values;
  }
};

/// How an input was understood.
struct InputFacts {
  std::string description;          ///< In one line for the start-up summary.
  bool has_values = false;          ///< Otherwise all are ReadOptions::default_value().
  bool has_times = false;           ///< They were asked for, and some batches will have them.
  bool has_dates = false;           ///< The name of their column says so.
  bool has_positions = false;       ///< Likewise.
  std::string count_name;           ///< That of the values' column, if it is a name for counts.
  PerSide<std::string> id_types{};  ///< Those of a frame.
  std::string zone{};               ///< Likewise, for its times.
  bool is_vague = false;            ///< The values' column is called just "value".
  std::string events{};  ///< Once it has been read, the weights of its kinds, as option::events.

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & description & has_values & has_times & has_dates & has_positions & count_name;
    archive & id_types.users & id_types.items & zone & is_vague;
  }
};

namespace ingest {

/// The position of each role's column.
struct Columns {
  std::array<int, all_roles.size()> positions{no_column, no_column, no_column, no_column};
  int kinds = no_column;  ///< Of events.

  int& operator[](Role role) { return positions[static_cast<std::size_t>(role)]; }
  int operator[](Role role) const { return positions[static_cast<std::size_t>(role)]; }

  [[nodiscard]] bool has(Role role) const { return (*this)[role] != no_column; }
  [[nodiscard]] bool uses(int column) const {
    return column == kinds || std::ranges::count(positions, column) > 0;
  }
};

/// How to read one table: what its source is asked for, and what the decoder makes of that.
struct TablePlan : Layout {
  std::vector<std::string> names{};  ///< Of its own columns, and then those of its folders.
  Columns columns{};
  bool decimal_comma = false;
  InputFacts facts{};

  /// The columns that may have dates such as 01/02/2024, with the sample's votes on their order,
  /// until TableReader::settle_dates() has found that.
  std::map<int, DateVotes> doubtful_dates{};
  std::map<int, DateOrder> date_orders{};

  [[nodiscard]] std::optional<DateOrder> order_of_dates(int column) const {
    return date_orders.contains(column) ? std::optional(date_orders.at(column)) : std::nullopt;
  }

  /// Whether it has no lines to go by.
  [[nodiscard]] bool is_empty() const { return facts.description.empty(); }

  template <class Archive>
  void serialize(Archive& archive, unsigned version) {
    Layout::serialize(archive, version);
    archive & names & decimal_comma & facts & doubtful_dates & columns.kinds;
    for (int& position : columns.positions) archive & position;
  }
};

}  // namespace ingest
}  // namespace rankfold
