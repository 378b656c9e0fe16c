#include "ingest/sources/parquet/parquet.hpp"
#include "output/table_writer.hpp"

namespace rankfold {

std::unique_ptr<TableWriter> parquet_writer(const Communicator& /*comm*/,
                                            const Destination& destination,
                                            const TableBatch& /*empty*/) {
  require_parquet(destination.path);
  return nullptr;
}

}  // namespace rankfold
