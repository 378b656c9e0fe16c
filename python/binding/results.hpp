#pragma once

#include "rankfold/report.hpp"
#include "rankfold/table.hpp"
#include "texts.hpp"

namespace rankfold::python {

/// Dictionaries, lists and plain values.
py::object to_python(const Report& report);

/// Keeps a call's tables in a form that becomes NumPy arrays cheaply. It needs no GIL until take().
class KeptTables final : public Sink {
 public:
  /// It leaves out the columns with these names, and the tables that are or begin with one and '-'.
  std::vector<std::string> unwanted;

  [[nodiscard]] bool wants(const std::string& name) const override;
  void begin(const TableBatch& empty) override;
  void add(const TableBatch& batch) override;

  /// By name, each table's columns by name: a NumPy type and bytes, or Texts and their codes.
  py::dict take();

 private:
  struct Coded {
    TextCoder dictionary;
    std::vector<std::int32_t> codes;
  };

  struct Column {
    std::string name;
    std::size_t index;
    std::variant<Coded, TableBatch::Numbers, TableBatch::Integers> values;
  };

  std::vector<std::pair<std::string, std::vector<Column>>> tables_;
};

}  // namespace rankfold::python
