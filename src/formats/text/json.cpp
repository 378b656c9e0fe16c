#include "formats/text/json.hpp"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <functional>
#include <nlohmann/json.hpp>

#include "core/error.hpp"

namespace rankfold::text {
namespace {

using Json = nlohmann::json;

/// Takes a member of an object. The value is absent if it cannot be a cell.
using Visit = std::function<void(const std::string& key, std::optional<std::string_view> value)>;

/// Reports the members of the outermost object as they stream past, without building a tree.
class MemberReader final : public Json::json_sax_t {
 public:
  explicit MemberReader(const Visit& visit) : visit_(visit) {}

  bool null() override { return report(""); }
  bool boolean(bool) override { return report(std::nullopt); }
  bool number_integer(number_integer_t value) override { return report_integer(value); }
  bool number_unsigned(number_unsigned_t value) override { return report_integer(value); }
  bool number_float(number_float_t, const string_t& spelling) override { return report(spelling); }
  bool string(string_t& text) override { return report(text); }
  bool binary(binary_t&) override { return false; }
  bool start_object(std::size_t) override { return descend(); }
  bool start_array(std::size_t) override { return depth_ > 0 && descend(); }
  bool end_object() override { return --depth_ >= 0; }
  bool end_array() override { return --depth_ >= 0; }

  bool key(string_t& name) override {
    key_ = name;
    return true;
  }

  bool parse_error(std::size_t position, const std::string&, const Json::exception&) override {
    fault_position_ = position;
    return false;
  }

  [[nodiscard]] std::size_t fault_position() const { return fault_position_; }

 private:
  bool report(std::optional<std::string_view> value) {
    if (depth_ == 1) visit_(key_, value);
    return depth_ > 0;
  }

  bool report_integer(auto value) {
    const fmt::format_int digits(value);
    return report(std::string_view(digits.data(), digits.size()));
  }

  bool descend() {
    report(std::nullopt);
    ++depth_;
    return true;
  }

  const Visit& visit_;
  std::string key_;
  int depth_ = 0;
  std::size_t fault_position_ = 1;
};

void visit_members(std::string_view line, const Visit& visit) {
  MemberReader reader(visit);
  if (Json::sax_parse(line, &reader)) return;

  // Python writes a missing number as NaN, which JSON does not have.
  const std::string repaired = absl::StrReplaceAll(
      {line.data(), line.size()},
      {{": NaN,", ":null,"}, {": NaN}", ":null}"}, {":NaN,", ":null,"}, {":NaN}", ":null}"}});
  MemberReader second_reader(visit);
  if (Json::sax_parse(std::string_view(repaired), &second_reader)) return;
  refuse("not a valid JSON object (at byte {}); JSON Lines has one whole object on each line",
         second_reader.fault_position());
}

}  // namespace

Cells JsonSplitter::split(std::string_view line, std::span<const std::string> keys) {
  values_.resize(keys.size());
  for (std::string& value : values_) value.clear();
  visit_members(line, [this, &keys](const std::string& key, std::optional<std::string_view> value) {
    const auto wanted = std::ranges::find(keys, key);
    if (wanted == keys.end()) return;
    if (!value) refuse("the value of {} is not a string or a number", shown(key));
    values_[wanted - keys.begin()] = *value;
  });
  cells_.assign(values_.begin(), values_.end());
  return cells_;
}

std::vector<JsonMember> json_members(std::string_view line) {
  std::vector<JsonMember> members;
  visit_members(line, [&](const std::string& key, std::optional<std::string_view> value) {
    if (value) members.push_back({key, std::string(*value)});
  });
  return members;
}

std::optional<std::string> json_string(std::string_view text) {
  try {
    return Json(text).dump();
  } catch (const Json::type_error&) {
    return std::nullopt;
  }
}

}  // namespace rankfold::text
