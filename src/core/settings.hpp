#pragma once

#include <map>
#include <span>
#include <string>

namespace rankfold {

/// Options as a stored record keeps them: the canonical text of each, by name.
using Settings = std::map<std::string, std::string>;

/// The canonical text of a list of numbers.
std::string canonical(std::span<const double> numbers);

/// As the front end would take them, with the model first.
std::string describe_settings(const Settings& settings);

/// What differs, such as "--factors was 32 and is now 64"; empty if nothing does.
std::string describe_difference(const Settings& before, const Settings& now);

}  // namespace rankfold
