#include "platform/paths.hpp"

#include <fcntl.h>

#include <cerrno>
#include <cstring>

#include "core/error.hpp"

namespace rankfold::paths {

namespace fs = std::filesystem;

void fail_with_errno(std::string_view action, const Path& name) {
  fail("{}: cannot {}: {}", name.string(), action, std::strerror(errno));
}

Path resolved(const Path& path) {
  constexpr int most_links = 40;  // As in the kernel.
  Path target = fs::absolute(path);
  if (!target.has_filename()) target = target.parent_path();
  for (int links = 0; links <= most_links; ++links) {
    std::error_code error;
    const Path next = fs::read_symlink(target, error);
    if (error) {
      const Path canonical = fs::weakly_canonical(target, error);
      return error ? target : canonical;
    }
    target = target.parent_path() / next;
  }
  refuse("{}: cannot write: {}", path.string(), std::strerror(ELOOP));
}

Path hidden_beside(const Path& path, std::string_view suffix) {
  return path.parent_path() / fmt::format(".{}{}", path.filename().string(), suffix);
}

std::vector<Path> entries_of(const Path& folder) {
  std::vector<Path> entries;
  std::error_code error;
  for (fs::directory_iterator next(folder, error); next != fs::directory_iterator();
       next.increment(error)) {
    entries.push_back(*next);
  }
  if (error && error != std::errc::no_such_file_or_directory) {
    fail("{}: cannot read: {}", folder.string(), error.message());
  }
  return entries;
}

void sync_folder(const Path& folder) { File(folder, O_RDONLY | O_DIRECTORY).sync(); }

}  // namespace rankfold::paths
