#pragma once

#include <string>
#include <string_view>

#include "ingest/plan/read_options.hpp"
#include "ingest/plan/sample.hpp"

namespace rankfold::ingest {

/// The separator that --separator names; empty if the option is. Refuses any other value.
std::string parse_separator(std::string_view option);

/// The separator that Excel's first line "sep=;" announces, or nothing.
std::string announced_separator(const SampleRow& row);

/// The separator under which the rows look most like ratings; empty if none splits them.
std::string guess_separator(SampleRows rows, const ReadOptions& options);

/// For a table of anything: of the separators that cut most rows alike, the one that comes first.
std::string guess_any_separator(SampleRows rows);

/// Such as "comma-separated".
std::string describe_separator(std::string_view separator);

}  // namespace rankfold::ingest
