#pragma once

#include <nlohmann/json.hpp>

#include "platform/console.hpp"

namespace rankfold {

/// A result with named figures.
using Report = nlohmann::ordered_json;

/// Prints a report as JSON, or as aligned lines for people. Collective.
void print_report(const Console& console, const Report& report, bool json);

/// The double that prints as briefly as this float does: 0.1, not 0.10000000149.
double shortest(float value);
std::vector<double> shortest(std::span<const float> values);

}  // namespace rankfold
