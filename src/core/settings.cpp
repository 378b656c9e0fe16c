#include "core/settings.hpp"

#include <fmt/format.h>

#include "core/error.hpp"
#include "core/units.hpp"

namespace rankfold {
namespace {

Count to_count(const std::string& name, const std::string& text, Count least, Count most) {
  const auto value = parse_count(text);
  if (!value || *value < least || *value > most) {
    refuse("--{} must be a whole number from {} to {}, not \"{}\"", name, least, most, text);
  }
  return *value;
}

double to_number(const std::string& name, const std::string& text, double least, double most) {
  const auto value = parse_number(text);
  if (!value || *value < least || *value > most) {
    refuse("--{} must be a number from {:g} to {:g}, not \"{}\"", name, least, most, text);
  }
  return *value;
}

}  // namespace

const std::string* SettingsReader::find(const std::string& name) {
  read_.insert(name);
  if (given_.contains(name)) return &given_.at(name);
  return inherited_.contains(name) ? &inherited_.at(name) : nullptr;
}

Count SettingsReader::count(const std::string& name, Count fallback, Count least, Count most) {
  const std::string* text = find(name);
  const Count value = text != nullptr ? to_count(name, *text, least, most) : fallback;
  resolved_[name] = std::to_string(value);
  return value;
}

double SettingsReader::number(const std::string& name, double fallback, double least, double most) {
  const std::string* text = find(name);
  const double value = text != nullptr ? to_number(name, *text, least, most) : fallback;
  resolved_[name] = spell({&value, 1});
  return value;
}

bool SettingsReader::flag(const std::string& name) {
  const bool is_set = choice(name, {"false", "true"}) == 1;
  if (!is_set) resolved_.erase(name);
  return is_set;
}

std::size_t SettingsReader::choice(const std::string& name, const std::vector<std::string>& choices,
                                   std::size_t fallback) {
  const std::string* text = find(name);
  const std::size_t index =
      text != nullptr ? std::ranges::find(choices, *text) - choices.begin() : fallback;
  if (index == choices.size()) {
    refuse("--{} must be one of {}, not \"{}\"", name, fmt::join(choices, ", "), *text);
  }
  resolved_[name] = choices[index];
  return index;
}

std::vector<double> SettingsReader::numbers(const std::string& name, double least, double most) {
  std::vector<double> values;
  if (const std::string* text = find(name)) {
    for (const std::string& piece : split(*text, ',')) {
      values.push_back(to_number(name, piece, least, most));
    }
    resolved_[name] = spell(values);
  }
  return values;
}

std::vector<Count> SettingsReader::counts(const std::string& name, Count fallback, Count least,
                                          Count most) {
  const std::string* text = find(name);
  std::vector<Count> values;
  for (const std::string& piece : split(text != nullptr ? *text : std::to_string(fallback), ',')) {
    values.push_back(to_count(name, piece, least, most));
  }
  resolved_[name] = fmt::format("{}", fmt::join(values, ","));
  return values;
}

void SettingsReader::refuse_unread(std::string_view context) const {
  for (const auto& entry : given_) {
    if (!read_.contains(entry.first)) refuse("--{} does not apply to {}", entry.first, context);
  }
}

std::string spell(std::span<const double> numbers) {
  return fmt::format("{}", fmt::join(numbers, ","));
}

std::string describe_difference(const Settings& before, const Settings& now) {
  const auto value_in = [](const Settings& settings, const std::string& name) {
    return settings.contains(name) ? settings.at(name) : "not set";
  };
  Settings all = before;
  all.insert(now.begin(), now.end());
  // Another model has other options, which are not worth listing.
  if (value_in(before, "model") != value_in(now, "model")) all = {{"model", ""}};

  std::vector<std::string> differences;
  for (const auto& entry : all) {
    const std::string& name = entry.first;
    if (value_in(before, name) == value_in(now, name)) continue;
    differences.push_back(fmt::format("{} was {} and is now {}",
                                      name == "data" ? "the data" : "--" + name,
                                      value_in(before, name), value_in(now, name)));
  }
  return fmt::format("{}", fmt::join(differences, "; "));
}

}  // namespace rankfold
