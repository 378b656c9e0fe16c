#include "core/option_reader.hpp"

#include "core/error.hpp"
#include "core/units.hpp"

namespace rankfold {
namespace {

[[noreturn]] void refuse_value(const OptionInfo& option, std::string_view expected,
                               const std::string& text) {
  refuse("{} must be {}, not \"{}\"", option, option.expected.empty() ? expected : option.expected,
         text);
}

}  // namespace

void OptionReader::use_defaults(const Options& defaults) {
  for (const auto& [name, text] : defaults.given()) defaults_[name] = text;
}

bool OptionReader::has(const OptionInfo& option) const {
  const Settings& source = is_given(option) ? given_ : inherited_;
  const auto found = source.find(std::string(option.name));
  return found != source.end() && found->second != "false";
}

const std::string* OptionReader::find_text(const OptionInfo& option) {
  const std::string& name = *read_.emplace(option.name).first;
  if (given_.contains(name)) return &given_.at(name);
  return inherited_.contains(name) ? &inherited_.at(name) : nullptr;
}

std::optional<std::string> OptionReader::text_of(const OptionInfo& option) {
  if (const std::string* text = find_text(option)) return *text;
  if (const auto found = defaults_.find(std::string(option.name)); found != defaults_.end())
    return found->second;
  return option.fallback.empty() ? std::nullopt : std::optional<std::string>(option.fallback);
}

std::vector<std::string> OptionReader::pieces_of(const OptionInfo& option) {
  const auto text = text_of(option);
  return text ? split(*text, ',') : std::vector<std::string>();
}

void OptionReader::keep(const OptionInfo& option, const std::string& text) {
  if (!text.empty()) resolved_[std::string(option.name)] = text;
}

std::string OptionReader::parse(const OptionInfo& option, const std::string& text, bool& value) {
  value = text == "true";
  if (!value && text != "false") refuse_value(option, "one of false, true", text);
  return value ? text : "";
}

std::string OptionReader::parse(const OptionInfo& option, const std::string& text, Count& value) {
  const auto least = static_cast<Count>(option.least);
  const auto most = static_cast<Count>(option.most);
  const auto count = parse_count(text);
  if (!count || *count < least || *count > most)
    refuse_value(option, fmt::format("a whole number from {} to {}", least, most), text);
  value = *count;
  return std::to_string(value);
}

std::string OptionReader::parse(const OptionInfo& option, const std::string& text, double& value) {
  const auto least = static_cast<double>(option.least);
  const auto most = static_cast<double>(option.most);
  const auto number = parse_number(text);
  if (!number || *number < least || *number > most)
    refuse_value(option, fmt::format("a number from {:g} to {:g}", least, most), text);
  value = *number;
  return canonical({&value, 1});
}

std::string OptionReader::parse(const OptionInfo& option, const std::string& text, Bytes& value) {
  value.count = parse_size(text).value_or(0);
  if (value.count == 0) refuse_value(option, "a size such as 512M or 4G", text);
  return std::to_string(value.count);
}

std::string OptionReader::parse(const OptionInfo& option, const std::string& text, Seconds& value) {
  const auto seconds = parse_duration(text);
  if (!seconds) refuse_value(option, "a duration such as 90s, 45m or 12:00:00", text);
  value = Seconds(*seconds);
  return text;
}

std::string OptionReader::parse(const OptionInfo& option, const std::string& text,
                                std::string& value) {
  if (text.empty()) refuse("{} needs a value", option);
  return value = text;
}

std::string OptionReader::parse(const OptionInfo& option, const std::string& text,
                                std::filesystem::path& value) {
  std::string name;
  value = parse(option, text, name);
  return name;
}

std::size_t OptionReader::choice(const TextOption& option, std::vector<std::string> choices) {
  if (choices.empty()) choices = split(option.value, '|');
  const std::string text = get(option);
  const auto found = std::ranges::find(choices, text);
  if (found == choices.end())
    refuse_value(option, fmt::format("one of {}", fmt::join(choices, ", ")), text);
  return found - choices.begin();
}

bool OptionReader::is_word(const OptionInfo& option, std::string_view word) {
  if (text_of(option) != word) return false;
  keep(option, std::string(word));
  return true;
}

Settings OptionReader::unread() const {
  Settings rest = given_;
  std::erase_if(rest, [&](const auto& entry) { return read_.contains(entry.first); });
  return rest;
}

void OptionReader::refuse_unread(std::string_view what) const {
  for (const auto& [name, text] : unread()) {
    if (text != "false") refuse("{} does not apply to {}", spell_option(name), what);
  }
}

}  // namespace rankfold
