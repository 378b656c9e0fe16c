#pragma once

// What the writers in this folder share. Nothing here is collective.

#include <string_view>
#include <vector>

#include "platform/files.hpp"

namespace rankfold::paths {

/// Throws an Error such as "NAME: cannot ACTION: No space left on device".
[[noreturn]] void fail_with_errno(std::string_view action, const Path& name);

/// The file that writing to `path` should replace: a link's target, even one that is yet to exist.
Path resolved(const Path& path);

/// `.NAME` and a suffix, in the folder of `path`. Readers of the folder skip it.
Path hidden_beside(const Path& path, std::string_view suffix);

/// What is in a folder; nothing if there is no such folder.
std::vector<Path> entries_of(const Path& folder);

/// Makes the names in a folder survive a crash of the machine.
void sync_folder(const Path& folder);

}  // namespace rankfold::paths
