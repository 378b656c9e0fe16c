#include "ingest/sources/parquet/parquet.hpp"
#include "output/parquet_writer.hpp"

namespace rankfold {

std::unique_ptr<Sink> parquet_writer(const Communicator& /*comm*/, const Destination& destination,
                                     const TableBatch& /*empty*/) {
  require_parquet(destination.path);
  return nullptr;
}

}  // namespace rankfold
