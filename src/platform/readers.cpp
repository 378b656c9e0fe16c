#include "platform/readers.hpp"

#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "platform/file_kinds.hpp"
#include "platform/paths.hpp"

namespace rankfold {
namespace {

namespace fs = std::filesystem;

/// A folder guards what is in it by the permission to search it.
unsigned permission_to_read(const struct stat& status) {
  return S_ISDIR(status.st_mode) ? ACL_EXECUTE : ACL_READ;
}

bool leads_to(const Path& folder, const Path& path) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

}  // namespace

std::set<Readers::Entry> Readers::group_class(const Path& path, gid_t group, unsigned permission) {
  struct {
    posix_acl_xattr_header header;
    std::array<posix_acl_xattr_entry, 1024> entries;
  } list{};
  if (getxattr(path.c_str(), "system.posix_acl_access", &list, sizeof list) < 0)
    return {{true, group}};
  std::set<Entry> found;
  for (const auto& [tag, granted, id] : list.entries) {
    if ((granted & permission) == 0) continue;
    if (tag == ACL_GROUP_OBJ) found.insert({true, group});
    if (tag == ACL_GROUP || tag == ACL_USER) found.insert({tag == ACL_GROUP, id});
  }
  return found;
}

Readers Readers::of(const Path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return nobody();
  const unsigned permission = permission_to_read(status);
  if ((status.st_mode & (permission << 3U)) == 0) return nobody();
  if ((status.st_mode & permission) != 0) return {};
  return Readers(group_class(path, status.st_gid, permission));
}

Readers Readers::of_all(std::span<const Path> origins, const Path& output) {
  const Path target = paths::resolved(output);
  Readers readers;
  std::error_code ignored;
  const auto add_with_folders = [&](const Path& origin) {
    // Whoever gets to the output has passed the folders above it.
    for (Path path = fs::weakly_canonical(origin, ignored);
         path.has_filename() && !leads_to(path, target.parent_path()); path = path.parent_path()) {
      readers &= of(path);
    }
  };
  for (const Path& origin : std::set(origins.begin(), origins.end())) {
    add_with_folders(origin);
    fs::recursive_directory_iterator next(origin, fs::directory_options::follow_directory_symlink,
                                          ignored);
    for (; next != fs::recursive_directory_iterator(); next.increment(ignored)) {
      if (is_hidden(*next)) {
        next.disable_recursion_pending();
      } else if (next->is_symlink(ignored)) {
        add_with_folders(*next);
      } else {
        readers &= of(*next);
      }
    }
  }
  return readers;
}

Readers& Readers::operator&=(const Readers& others) {
  if (!entries_) return *this = others;
  if (others.entries_)
    std::erase_if(*entries_, [&](const Entry& entry) { return !others.entries_->contains(entry); });
  return *this;
}

// A file system without modes refuses these calls, and then has one mode for all its files.
void Readers::grant(const Path& path, mode_t mode) const {
  if (struct stat status{}; entries_ && stat(path.c_str(), &status) == 0) {
    const auto group = std::ranges::find(*entries_, true, &Entry::is_group);
    if (!entries_->contains({true, status.st_gid}) && group != entries_->end() &&
        chown(path.c_str(), status.st_uid, group->id) == 0) {
      status.st_gid = group->id;
    }
    const bool admits_group = std::ranges::includes(
        *entries_, group_class(path, status.st_gid, permission_to_read(status)));
    mode &= ~(admits_group ? S_IRWXO : S_IRWXG | S_IRWXO);
  }
  chmod(path.c_str(), mode);
}

mode_t current_umask() {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word;) {
    if (word == "Umask:" && status >> word) return std::stoul(word, nullptr, 8);
  }
  return S_IRWXG | S_IRWXO;
}

}  // namespace rankfold
