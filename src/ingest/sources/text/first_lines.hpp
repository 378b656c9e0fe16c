#pragma once

#include "ingest/sources/text/byte_stream.hpp"
#include "ingest/sources/text/cells.hpp"

namespace rankfold::ingest {

inline constexpr std::size_t sample_lines = 200;

inline bool may_be_comment(const SampleRow& row) { return starts_as_comment(trimmed(row.line)); }

/// The first records that are not blank, without cells. Refuses a file that is not text. The
/// separator may be empty for any usual one.
std::vector<SampleRow> first_lines(const TextFile& file, std::string_view separator);

}  // namespace rankfold::ingest
