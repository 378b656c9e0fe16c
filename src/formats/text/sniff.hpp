#pragma once

#include "formats/text/layout.hpp"
#include "formats/text/text_reader.hpp"

namespace rankfold::text {

/// Works out a file's layout from its first lines, or throws an Error that says why it cannot.
InputFile sniff(const Path& path, const ReadOptions& options);

}  // namespace rankfold::text
