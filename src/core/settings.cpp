#include "core/settings.hpp"

#include "core/error.hpp"
#include "core/spelling.hpp"

namespace rankfold {

std::string canonical(std::span<const double> numbers) {
  return fmt::format("{}", fmt::join(numbers, ","));
}

std::string describe_settings(const Settings& settings) {
  std::string text = spell_option("model", settings.at("model"));
  for (const auto& [name, value] : settings) {
    if (name != "model") text.append(" ") += spell_option(name, value == "true" ? "" : value);
  }
  return text;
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
                                      name == "data" ? "the data" : spell_option(name),
                                      value_in(before, name), value_in(now, name)));
  }
  return fmt::format("{}", fmt::join(differences, "; "));
}

}  // namespace rankfold
