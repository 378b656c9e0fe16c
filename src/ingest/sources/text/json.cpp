#include "ingest/sources/text/json.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "core/error.hpp"

namespace rankfold::ingest {
namespace {

using Json = nlohmann::json;

/// Reports the members of the outermost object as they stream past, without building a tree.
class MemberReader final : public Json::json_sax_t {
 public:
  explicit MemberReader(const MemberVisitor& visit) : visit_(visit) {}

  bool null() override { return report(""); }
  bool boolean(bool value) override { return report(value ? "true" : "false", false); }
  bool number_integer(number_integer_t value) override { return report_integer(value); }
  bool number_unsigned(number_unsigned_t value) override { return report_integer(value); }
  bool number_float(number_float_t, const string_t& spelling) override { return report(spelling); }
  bool string(string_t& text) override { return report(text); }
  bool binary(binary_t&) override { return false; }
  bool start_object(std::size_t) override { return descend(); }
  bool start_array(std::size_t) override { return depth_ > 0 && descend(); }
  bool end_object() override { return ascend(""); }
  bool end_array() override { return ascend(elements_); }

  bool key(string_t& name) override {
    if (depth_ == 1) key_ = name;
    return true;
  }

  bool parse_error(std::size_t position, const std::string&, const Json::exception&) override {
    fault_position_ = position;
    return false;
  }

  [[nodiscard]] std::size_t fault_position() const { return fault_position_; }

 private:
  bool report(std::string_view value, bool is_scalar = true) {
    if (depth_ == 1) visit_(key_, value, is_scalar);
    if (depth_ == 2) elements_.append(elements_.empty() ? "" : "|") += value;
    return depth_ > 0;
  }

  bool report_integer(auto value) {
    const fmt::format_int digits(value);
    return report(std::string_view(digits.data(), digits.size()));
  }

  bool descend() {
    if (++depth_ == 2) elements_.clear();
    return true;
  }

  bool ascend(std::string_view value) {
    if (--depth_ == 1) report(value, false);
    return true;
  }

  const MemberVisitor& visit_;
  std::string elements_;
  std::string key_;
  int depth_ = 0;
  std::size_t fault_position_ = 1;
};

/// Turns what Python and JavaScript write, and JSON does not have, into JSON. Half a surrogate
/// pair, as in a text that was cut short, becomes a NUL, which no id may hold.
std::string repaired(std::string_view line) {
  const auto is_half = [](std::string_view text, std::string_view third_digits) {
    return text.size() >= 6 && text.starts_with("\\u") && (text[2] == 'd' || text[2] == 'D') &&
           third_digits.find(text[3]) != std::string_view::npos;
  };
  std::string json;
  for (bool is_in_string = false; !line.empty();) {
    const auto take = [&](std::size_t length, std::string_view instead = {}) {
      json += instead.empty() ? line.substr(0, length) : instead;
      line.remove_prefix(std::min(length, line.size()));
    };
    if (is_half(line, "89abAB") && is_half(line.substr(6), "cdefCDEF")) {
      take(12);
    } else if (is_half(line, "89abcdefABCDEF")) {
      take(6, "\\u0000");
    } else if (!is_in_string && line.starts_with("NaN")) {
      take(3, "null");
    } else if (!is_in_string && (line.starts_with("Infinity") || line.starts_with("-Infinity"))) {
      take(line.find('y') + 1, "\"inf\"");
    } else {
      is_in_string = is_in_string != (line[0] == '"');
      take(line[0] == '\\' ? 2 : 1);
    }
  }
  return json;
}

}  // namespace

void visit_members(std::string_view line, const MemberVisitor& visit) {
  MemberReader reader(visit);
  if (Json::sax_parse(line, &reader)) return;
  MemberReader second_reader(visit);
  if (Json::sax_parse(std::string_view(repaired(line)), &second_reader)) return;
  refuse("not a valid JSON object (at byte {}); JSON Lines has one whole object on each line",
         second_reader.fault_position());
}

Cells JsonSplitter::split(std::string_view line, const Layout& layout) {
  values_.resize(layout.keys.size());
  for (const Layout::Wanted& wanted : layout.wanted) values_[wanted.column].clear();
  visit_members(line, [&](const std::string& key, std::string_view value, bool is_scalar) {
    const auto wanted = std::ranges::find_if(
        layout.wanted, [&](const Layout::Wanted& one) { return layout.keys[one.column] == key; });
    if (wanted == layout.wanted.end()) return;
    if (!is_scalar && !wanted->takes_lists)
      refuse("the value of {} is not a string or a number", shown(key));
    values_[wanted->column] = trimmed(value);
  });
  cells_.assign(values_.begin(), values_.end());
  return cells_;
}

std::optional<std::string> json_string(std::string_view text) {
  try {
    return Json(text).dump();
  } catch (const Json::type_error&) {
    return std::nullopt;
  }
}

}  // namespace rankfold::ingest
