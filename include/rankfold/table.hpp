#pragma once

// Results come back as tables of typed columns. Each rank gets a share of the lines, and the whole
// table is rank 0's share, then rank 1's, and so on: the same on any number of ranks.

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace rankfold {

/// Named columns of one length.
template <class Text>
struct BasicTable {
  using Texts = std::vector<Text>;
  using Numbers = std::vector<float>;
  using Integers = std::vector<std::uint64_t>;

  struct Column {
    std::string name;
    std::variant<Texts, Numbers, Integers> values;
  };

  std::string name;  ///< Such as "predictions", "train" or "users-layer2".
  std::vector<Column> columns;

  /// The number of lines.
  [[nodiscard]] std::size_t size() const {
    if (columns.empty()) return 0;
    return std::visit([](const auto& values) { return values.size(); }, columns[0].values);
  }

  // These throw std::out_of_range for a wrong name, and std::bad_variant_access for a wrong type.
  [[nodiscard]] const Texts& texts(std::string_view column) const { return get<Texts>(column); }
  [[nodiscard]] const Numbers& numbers(std::string_view column) const {
    return get<Numbers>(column);
  }
  [[nodiscard]] const Integers& integers(std::string_view column) const {
    return get<Integers>(column);
  }

 private:
  template <class Values>
  [[nodiscard]] const Values& get(std::string_view column) const {
    const auto found = std::ranges::find(columns, column, &Column::name);
    if (found == columns.end()) throw std::out_of_range("no column " + std::string(column));
    return std::get<Values>(found->values);
  }
};

/// A rank's whole share of a table.
using Table = BasicTable<std::string>;

/// A bounded run of lines. It and its texts are valid only during the call that gets it.
using TableBatch = BasicTable<std::string_view>;

/// The tables that a call is about to produce.
struct TableSet {
  std::string call;                            ///< Such as "split".
  std::vector<std::string> names;              ///< In the order in which they will come.
  std::vector<std::filesystem::path> sources;  ///< What the call reads, and nothing may replace.

  /// The files that its model or dataset was made from. A file of these tables is no more readable
  /// than those and the sources.
  std::vector<std::filesystem::path> origins{};

  // For a folder, where the tables of an earlier such call have to go.
  std::function<bool(std::string_view)> is_related{};     ///< Whether one can have this name.
  std::vector<std::vector<std::string>> first_columns{};  ///< Each begins with one of these.
};

/// Takes the results of a call:
///
///     announce, then for each table (begin, any number of add, end), then finish
///
/// Every rank gets each of these at the same point, except add(). An exception from any of them
/// ends the call on all ranks. Without finish(), the call has failed and its lines mean nothing.
class Sink {
 public:
  virtual ~Sink() = default;

  virtual void announce(const TableSet& /*tables*/) {}

  /// A call may leave out the work for a table that is not wanted. All ranks have to agree.
  [[nodiscard]] virtual bool wants(const std::string& /*table*/) const { return true; }

  /// `empty` has the table's name and columns, and no lines.
  virtual void begin(const TableBatch& /*empty*/) {}
  virtual void add(const TableBatch& batch) = 0;

  /// Consecutive batches, for a sink that can work on them at once.
  virtual void add_several(std::span<const TableBatch> batches) {
    for (const TableBatch& batch : batches) {
      if (batch.size() > 0) add(batch);
    }
  }

  virtual void end() {}
  virtual void finish() {}
};

/// Keeps this rank's lines in memory.
class Collector final : public Sink {
 public:
  std::vector<Table> tables;

  void begin(const TableBatch& empty) override {
    Table& table = tables.emplace_back(Table{empty.name, {}});
    for (const TableBatch::Column& column : empty.columns) {
      auto& values = table.columns.emplace_back(Table::Column{column.name, {}}).values;
      if (std::holds_alternative<Table::Numbers>(column.values)) values = Table::Numbers();
      if (std::holds_alternative<Table::Integers>(column.values)) values = Table::Integers();
    }
  }

  void add(const TableBatch& batch) override {
    for (std::size_t c = 0; c < batch.columns.size(); ++c) {
      auto& all = tables.back().columns[c].values;
      std::visit(
          [&]<class T>(const std::vector<T>& values) {
            using Kept = std::conditional_t<std::is_arithmetic_v<T>, T, std::string>;
            auto& kept = std::get<std::vector<Kept>>(all);
            kept.insert(kept.end(), values.begin(), values.end());
          },
          batch.columns[c].values);
    }
  }
};

}  // namespace rankfold
