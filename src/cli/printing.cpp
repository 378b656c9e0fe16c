#include "cli/printing.hpp"

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <nlohmann/json.hpp>

#include "core/error.hpp"
#include "core/units.hpp"

namespace rankfold::cli {
namespace {

using Json = nlohmann::ordered_json;

Json json_of(const Report& report) {
  return std::visit(
      []<class T>(const T& value) -> Json {
        Json json;
        if constexpr (std::same_as<T, Report::List>) {
          json = Json::array();
          for (const Report& element : value) json.push_back(json_of(element));
        } else if constexpr (std::same_as<T, Report::Fields>) {
          for (const auto& [name, field] : value) json[name] = json_of(field);
        } else if constexpr (std::same_as<T, Bytes>) {
          json = value.count;
        } else if constexpr (!std::same_as<T, std::monostate>) {
          json = value;
        }
        return json;
      },
      report.value());
}

template <class T>
bool holds(const Report& report) {
  return std::holds_alternative<T>(report.value());
}

std::string cell(const Report& value) {
  if (holds<std::string>(value)) return value.text();
  if (holds<Bytes>(value)) return format_size(value.number());
  return holds<double>(value) ? fmt::format("{:.6g}", value.number()) : json_of(value).dump();
}

std::string cells(const Report& values, int width) {
  std::string text;
  for (const Report& value : values.list())
    text += fmt::format("{}{:>{}}", text.empty() ? "" : " ", cell(value), width);
  return text;
}

void add_lines(const Report& report, const std::string& prefix, std::string& text) {
  for (const auto& [key, value] : report.fields()) {
    std::string name = prefix + key;
    const bool is_list = holds<Report::List>(value);
    if (holds<Report::Fields>(value)) {
      add_lines(value, name + ".", text);
    } else if (is_list && !value.list().empty() && holds<Report::Fields>(value.list()[0])) {
      for (const Report& line : value.list()) {
        std::vector<std::string> pairs;
        for (const auto& [column, field] : line.fields())
          pairs.push_back(column + " " + cell(field));
        text += fmt::format("{:<26} {}\n", name, fmt::join(pairs, ", "));
      }
    } else if (is_list && !value.list().empty() && holds<Report::List>(value.list()[0])) {
      for (const Report& line : value.list())
        text += fmt::format("{:<26} {}\n", std::exchange(name, ""), cells(line, 9));
    } else {
      text += fmt::format("{:<26} {}\n", name, is_list ? cells(value, 1) : cell(value));
    }
  }
}

}  // namespace

std::string as_json(const Report& report) {
  return json_of(report).dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string as_lines(const Report& report) {
  std::string text;
  add_lines(report, "", text);
  return text;
}

std::string as_table(const Report& lines) {
  std::string text;
  for (const Report& line : lines.list()) {
    std::vector<std::string> names;
    std::vector<std::string> values;
    for (const auto& [name, value] : line.fields()) {
      names.push_back(name);
      values.push_back(holds<std::string>(value) ? value.text() : fmt::to_string(value.number()));
    }
    if (text.empty()) text = fmt::format("{}\n", fmt::join(names, "\t"));
    text += fmt::format("{}\n", fmt::join(values, "\t"));
  }
  return text;
}

void print_text(const Communicator& comm, std::string_view text) {
  comm.on_root([&] {
    if ((std::fwrite(text.data(), 1, text.size(), stdout) != text.size() ||
         std::fflush(stdout) != 0) &&
        errno != EPIPE) {
      fail("cannot write to standard output: {}", std::strerror(errno));
    }
  });
}

}  // namespace rankfold::cli
