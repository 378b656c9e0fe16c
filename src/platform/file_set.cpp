#include "platform/file_set.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <set>

#include "core/error.hpp"
#include "core/record.hpp"
#include "platform/file_kinds.hpp"
#include "platform/paths.hpp"

namespace rankfold {
namespace {

namespace fs = std::filesystem;
using namespace paths;

constexpr std::string_view old_mark = ".old-set";
constexpr std::string_view new_mark = ".new-set";
constexpr std::string_view link_mark = ".link-set";

/// NAME for `.NAME.SUFFIX`.
Path unhidden(const Path& path) { return path.parent_path() / path.stem().string().substr(1); }

void must(int status, const Path& path) {
  if (status != 0) fail_with_errno("write", path);
}

void remove_if_there(const Path& path) {
  if (unlink(path.c_str()) != 0 && errno != ENOENT) fail_with_errno("remove", path);
}

/// Links are relative, so that a folder can be moved after a kill.
void make_link(const Path& link, const Path& target) {
  must(symlink(target.lexically_relative(link.parent_path()).c_str(), link.c_str()), link);
}

void replace_by_link(const Path& path, const Path& target) {
  const Path link = hidden_beside(path, link_mark);
  make_link(link, target);
  must(rename(link.c_str(), path.c_str()), path);
}

/// Where a link leads in one step; empty if there is no link. A doubt must not pass for absence.
Path step(const Path& link) {
  std::error_code error;
  const Path target = fs::read_symlink(link, error);
  if (!error) return (link.parent_path() / target).lexically_normal();
  if (error == std::errc::no_such_file_or_directory || error == std::errc::invalid_argument)
    return {};
  fail("{}: cannot read: {}", link.string(), error.message());
}

bool is_there(const Path& path) {
  struct stat status{};
  if (lstat(path.c_str(), &status) == 0) return true;
  if (errno != ENOENT) fail_with_errno("read", path);
  return false;
}

/// Gives a file a second name, or a copy where hard links are missing or not allowed.
void duplicate(const Path& path, const Path& second) {
  if (link(path.c_str(), second.c_str()) == 0) return;
  std::error_code error;
  fs::copy(path, second, fs::copy_options::copy_symlinks, error);
  if (error) fail("{}: cannot write: {}", second.string(), error.message());
  File(second, O_RDONLY).sync();
}

void sync_folders_of(const std::vector<Path>& files) {
  std::set<Path> folders;
  for (const Path& file : files) folders.insert(file.parent_path());
  for (const Path& folder : folders) sync_folder(folder);
}

Path made_folder(const Communicator& comm, const Destination& folder) {
  make_folder(comm, folder);
  return comm.from_root([&] { return resolved(folder.path).string(); });
}

}  // namespace

FileSet::FileSet(const Communicator& comm, Destination folder, Kind kind,
                 std::vector<std::string> names)
    : comm_(comm),
      folder_(std::move(folder)),
      kind_(std::move(kind)),
      names_(std::move(names)),
      journal_(made_folder(comm, folder_) / (".rankfold-" + kind_.name)),
      lock_(comm, folder_.path / ("rankfold-" + kind_.name), folder_.path) {
  comm.on_root([&] { settle(); });
  std::ignore = check();
  const auto targets = from_record<std::vector<std::string>>(comm.from_root([&] {
    std::vector<std::string> found;
    for (const std::string& name : names_) {
      const std::string target = resolved(folder_.path / name);
      if (std::ranges::find(found, target) != found.end()) {
        refuse("{} is a link to another of the files to write", (folder_.path / name).string());
      }
      found.push_back(target);
    }
    return to_record(found);
  }));
  targets_.assign(targets.begin(), targets.end());
  comm.on_root([&] {
    try {
      open_journal();
    } catch (const Error&) {
      settle();
      throw;
    }
  });
}

FileSet::~FileSet() {
  try {
    if (comm_.is_root()) settle();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next job settles it.
  }
}

Destination FileSet::member(const std::string& name) const {
  Destination destination = folder_ / name;
  const auto index = std::ranges::find(names_, name) - names_.begin();
  destination.held_at = hidden_beside(targets_.at(index), new_mark);
  return destination;
}

std::vector<std::string> FileSet::check() const {
  auto stale = from_record<std::vector<std::string>>(comm_.from_root([&] {
    std::vector<std::string> found;
    for (const Path& entry : entries_of(folder_.path)) {
      const std::string name = entry.filename();
      if (kind_.has_name(name) && std::ranges::find(names_, name) == names_.end() &&
          std::ranges::any_of(kind_.headers, [&](const std::string& header) {
            return file_starts_with(entry, header);
          })) {
        found.push_back(name);
      }
    }
    return to_record(found);
  }));
  for (const std::string& name : names_) check_destination(comm_, folder_ / name);
  for (const std::string& name : stale) check_destination(comm_, folder_ / name);
  return stale;
}

void FileSet::publish() {
  const std::vector<std::string> stale = check();
  comm_.on_root([&] {
    for (const Path& target : targets_) {
      if (!is_there(hidden_beside(target, new_mark))) fail("{} was not written", target.string());
    }
    has_links_ ? switch_over(stale) : replace_in_turn(stale);
    settle();
  });
}

void FileSet::open_journal() {
  for (const Path& folder : {journal_, journal_ / "old", journal_ / "new"}) {
    must(mkdir(folder.c_str(), ACCESSPERMS), folder_.path);
  }
  if (symlink("old", (journal_ / "current").c_str()) != 0) {
    if (errno != EPERM && errno != EOPNOTSUPP && errno != ENOSYS) {
      fail_with_errno("write", folder_.path);
    }
    has_links_ = false;
    return;
  }
  // An entry comes before its file, so that settling finds every file.
  for (std::size_t i = 0; i < names_.size(); ++i) {
    make_link(journal_ / "new" / names_[i], hidden_beside(targets_[i], new_mark));
  }
}

void FileSet::switch_over(const std::vector<std::string>& stale) const {
  std::vector<std::string> names = names_;
  std::vector<Path> targets = targets_;
  for (const std::string& name : stale) {
    names.push_back(name);
    targets.push_back(journal_.parent_path() / name);  // Of a user's link, only the link goes.
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (!is_there(targets[i])) continue;
    make_link(journal_ / "old" / names[i], hidden_beside(targets[i], old_mark));
    duplicate(targets[i], hidden_beside(targets[i], old_mark));
  }
  for (const Path& folder :
       {journal_ / "old", journal_ / "new", journal_, journal_.parent_path()}) {
    sync_folder(folder);
  }
  sync_folders_of(targets);

  for (std::size_t i = 0; i < names.size(); ++i) {
    replace_by_link(targets[i], journal_ / "current" / names[i]);
  }
  sync_folders_of(targets);
  replace_by_link(journal_ / "current", journal_ / "new");
  sync_folder(journal_);
}

void FileSet::replace_in_turn(const std::vector<std::string>& stale) const {
  for (const std::string& name : stale) remove_if_there(folder_.path / name);
  for (const Path& target : targets_) remove_if_there(target);
  sync_folders_of(targets_);
  for (const Path& target : targets_) {
    must(rename(hidden_beside(target, new_mark).c_str(), target.c_str()), target);
  }
  sync_folders_of(targets_);
}

void FileSet::settle() const {
  const Path shown = step(journal_ / "current");
  std::vector<Path> targets;
  for (const char* side : {"old", "new"}) {
    for (const Path& entry : entries_of(journal_ / side)) {
      const Path name = entry.filename();
      const Path held = step(entry);
      if (held.empty() || !is_there(held.parent_path())) continue;
      const Path& target = targets.emplace_back(unhidden(held));
      if (step(target) != journal_ / "current" / name) continue;
      if (const Path file = step(shown / name); !file.empty() && is_there(file)) {
        must(rename(file.c_str(), target.c_str()), target);
      } else {
        remove_if_there(target);
      }
    }
  }
  sync_folders_of(targets);

  // A job that was killed early, or had no links, has left files that no entry leads to.
  for (const Path& entry : entries_of(journal_.parent_path())) {
    std::string name = AtomicFile::intended_name(entry);
    if (entry.filename().string().starts_with('.') &&
        (entry.extension() == new_mark || entry.extension() == ".lock")) {
      name = unhidden(entry).filename();
    }
    if (kind_.has_name(name)) targets.push_back(entry.parent_path() / name);
  }
  for (const Path& target : std::set<Path>(targets.begin(), targets.end())) {
    for (const auto mark : {old_mark, new_mark, link_mark}) {
      remove_if_there(hidden_beside(target, mark));
    }
    JobLock::clear_after_dead_jobs(target);
  }
  std::error_code error;
  fs::remove_all(journal_, error);
  if (error) fail("{}: cannot remove: {}", journal_.string(), error.message());
}

}  // namespace rankfold
