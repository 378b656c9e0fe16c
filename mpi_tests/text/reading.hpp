#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ingest/batch_source.hpp"
#include "support/mpi_test.hpp"

namespace rankfold::test {

/// What all ranks have read.
struct Reading {
  std::string lines;  ///< "user|item|value\n" for each entry in input order, with any "|time".
  Tally tally;
  bool has_values = false;
  std::string description;
};

/// A batch in the form of Reading::lines.
std::string lines_of(const RatingBatch& batch);

/// Collective.
Reading read_input(const Path& input, const ReadOptions& options = {});

std::string gzipped(std::string_view text);
std::string zstd_compressed(std::string_view text);

}  // namespace rankfold::test
