#pragma once

#include <string>

#include "comm/communicator.hpp"
#include "rankfold/report.hpp"

namespace rankfold::cli {

std::string as_json(const Report& report);

/// Aligned lines for people.
std::string as_lines(const Report& report);

/// The report of `evaluate` for people: tables of the model against its baselines.
std::string as_evaluation(const Report& report);

/// A list of reports with the same numeric fields, tab-separated under a header.
std::string as_table(const Report& lines);

/// Writes a result to standard output, and throws if that fails. Collective.
void print_text(const Communicator& comm, std::string_view text);

}  // namespace rankfold::cli
