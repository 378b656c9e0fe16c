#pragma once

#include "ingest/sources/source.hpp"

namespace rankfold::ingest {

/// A rank's share of a table in memory. All but its pieces run on the thread that made the call.
class FrameSource final : public Source {
 public:
  FrameSource(FrameReader& frame, int rank) : head(frame.head()), frame_(frame), rank_(rank) {}

  Sample sample(std::string_view separator) override;
  Pieces read(const Layout& layout, Range own) override;
  [[nodiscard]] std::string describe(Count place) const override;

  /// A column of which every line can be read.
  [[nodiscard]] FrameColumn fetch(std::size_t index, FrameReader::Use use) const;

  const FrameReader::Head head;

 private:
  FrameReader& frame_;
  int rank_;
};

/// As rankfold::read_arrow().
std::shared_ptr<FrameReader> read_whole_stream(ArrowArrayStream& stream);

}  // namespace rankfold::ingest
