#pragma once

// What a file is, by its name or its first bytes. A file that cannot be read is none of these:
// whoever reads it next reports why.

#include <string_view>

#include "platform/files.hpp"

namespace rankfold {

inline constexpr std::string_view hdf5_signature = "\x89HDF\r\n\x1A\n";

/// Whether it is a regular file that begins with `bytes`.
bool file_starts_with(const Path& path, std::string_view bytes);

inline bool is_hdf5_file(const Path& path) { return file_starts_with(path, hdf5_signature); }

/// Whether it holds the learning curve of a training run, one JSON object per sweep.
bool is_training_log(const Path& path);

/// Whether its name keeps it from being read as part of a folder.
bool is_hidden(const Path& path);

}  // namespace rankfold
