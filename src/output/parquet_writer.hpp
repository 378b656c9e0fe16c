#pragma once

#include <memory>

#include "platform/files.hpp"
#include "rankfold/table.hpp"

namespace rankfold {

/// Takes add() and end() for one table with the columns of `empty`. The file appears at end(), and
/// its bytes do not depend on the number of ranks.
std::unique_ptr<Sink> parquet_writer(const Communicator& comm, const Destination& destination,
                                     const TableBatch& empty);

}  // namespace rankfold
