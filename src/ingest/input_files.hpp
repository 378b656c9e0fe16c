#pragma once

#include <span>
#include <vector>

#include "comm/communicator.hpp"
#include "ingest/plan/table_plan.hpp"

namespace rankfold {

/// The files that `inputs` name, with each folder replaced by its data files in name order. Empty
/// files, models, checkpoints and logs in a folder are not data. Refuses what is missing or is not
/// a regular file or folder. Collective.
std::vector<DataFile> list_input_files(const Communicator& comm, std::span<const Path> inputs);

}  // namespace rankfold
