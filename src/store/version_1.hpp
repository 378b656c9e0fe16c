#pragma once

// The migration from format version 1, whose records are Boost.Serialization text archives. Its
// arrays are those of today. Where an option has been added since, this is the place to give old
// records the value that describes what version 1 did.

#include <string_view>

#include "store/records.hpp"

namespace rankfold::version_1 {

bool is_record(std::string_view text);

// Each throws an Error if the text is not such a record.
void migrate(std::string_view text, RatingSummary& summary);
void migrate(std::string_view text, Provenance& provenance);  ///< From a summary.
void migrate(std::string_view text, Progress& progress);
void migrate(std::string_view text, RunRecord& run);
void migrate(std::string_view text, ModelRecord& model);
void migrate(std::string_view text, TrialErrors& trials);

/// The --sweeps of a search, which version 1 kept only in the names of its trials; zero if they
/// disagree.
std::uint32_t sweeps_of(const TrialErrors& trials);

}  // namespace rankfold::version_1
