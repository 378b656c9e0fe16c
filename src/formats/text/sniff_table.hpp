#pragma once

#include "formats/text/sample.hpp"
#include "formats/text/text_reader.hpp"

namespace rankfold::text {

/// The layout of a separated table or a list of ids. Throws BadLine.
Layout sniff_table(Rows sample, const ReadOptions& options);

}  // namespace rankfold::text
