#pragma once

#include "ingest/plan/sample.hpp"
#include "ingest/plan/table_plan.hpp"

namespace rankfold::ingest {

/// Works out how to read a table: its dialect, its header and its columns' roles. This is all the
/// guessing that there is, and it touches neither a file nor MPI. Where the sample leaves doubt, it
/// throws an Error or a BadLine that says why.
TablePlan guess(const Sample& sample, const DataFile& file, const ReadOptions& options);

/// Refuses parts whose plans contradict each other.
void check_parts_agree(std::span<const DataFile> files, std::span<const TablePlan> plans);

/// The facts of several tables together.
InputFacts joined(std::span<const TablePlan> plans);

}  // namespace rankfold::ingest
