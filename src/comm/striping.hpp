#pragma once

#include <string>

namespace rankfold {

/// Creates an empty file that lies on so many storage targets, which MPI-IO knows how to ask of a
/// parallel file system. The path has to be short, and without a colon. Returns whether it could.
/// Not collective.
bool create_striped(const std::string& path, int stripes);

}  // namespace rankfold
