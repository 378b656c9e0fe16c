#include "results.hpp"

namespace rankfold::python {

py::object to_python(const Report& report) {
  return std::visit(
      []<class Value>(const Value& value) -> py::object {
        if constexpr (std::is_same_v<Value, Report::Fields>) {
          py::dict fields;
          for (const auto& [name, field] : value) fields[decoded(name)] = to_python(field);
          return fields;
        } else if constexpr (std::is_same_v<Value, Report::List>) {
          py::list list;
          for (const Report& element : value) list.append(to_python(element));
          return list;
        } else if constexpr (std::is_same_v<Value, std::string>) {
          return decoded(value);
        } else if constexpr (std::is_same_v<Value, Bytes>) {
          return py::int_(value.count);
        } else if constexpr (std::is_arithmetic_v<Value>) {
          return py::cast(value);
        } else {
          return py::none();
        }
      },
      report.value());
}

bool KeptTables::wants(const std::string& name) const {
  return std::ranges::count(unwanted, name.substr(0, name.find('-'))) == 0;
}

void KeptTables::begin(const TableBatch& empty) {
  std::vector<Column>& columns = tables_.emplace_back(empty.name, std::vector<Column>()).second;
  for (std::size_t index = 0; wants(empty.name) && index < empty.columns.size(); ++index) {
    const auto& [name, values] = empty.columns[index];
    if (!wants(name)) continue;
    Column& column = columns.emplace_back(Column{name, index, {}});
    if (const auto* numbers = std::get_if<TableBatch::Numbers>(&values)) column.values = *numbers;
    if (const auto* whole = std::get_if<TableBatch::Integers>(&values)) column.values = *whole;
  }
}

void KeptTables::add(const TableBatch& batch) {
  for (Column& column : tables_.back().second) {
    std::visit(
        [&]<class Values>(const Values& more) {
          if constexpr (std::is_same_v<Values, TableBatch::Texts>) {
            auto& [dictionary, codes] = std::get<Coded>(column.values);
            for (const std::string_view text : more) codes.push_back(dictionary.code(text));
          } else {
            auto& all = std::get<Values>(column.values);
            all.insert(all.end(), more.begin(), more.end());
          }
        },
        batch.columns[column.index].values);
  }
}

py::dict KeptTables::take() {
  py::dict tables;
  for (auto& [name, columns] : std::exchange(tables_, {})) {
    py::dict table;
    for (Column& column : columns) {
      table[decoded(column.name)] = std::visit(
          []<class Values>(Values& values) -> py::tuple {
            if constexpr (std::is_same_v<Values, Coded>) {
              return py::make_tuple(std::move(values.dictionary).finish(),
                                    bytes_of(std::exchange(values.codes, {})));
            } else {
              const char* type = std::is_same_v<Values, TableBatch::Numbers> ? "float32" : "int64";
              return py::make_tuple(type, bytes_of(std::exchange(values, {})));
            }
          },
          column.values);
    }
    if (!columns.empty()) tables[decoded(name)] = table;
  }
  return tables;
}

}  // namespace rankfold::python
