#include "ingest/sources/frame/frame.hpp"

namespace rankfold {

std::shared_ptr<FrameReader> read_arrow(ArrowArrayStream& stream) {
  return ingest::read_whole_stream(stream);
}

}  // namespace rankfold
