#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <set>
#include <span>

namespace rankfold {

/// Who may read a file besides its owner: anyone, or only some groups and users. An output gets no
/// more readers than what it was made from. Nothing here is collective.
class Readers {
 public:
  /// Anyone.
  Readers() = default;

  static Readers nobody() { return Readers(std::set<Entry>()); }

  /// Those whom a file or folder itself lets in, by its mode and its access control list.
  static Readers of(const std::filesystem::path& path);

  /// Those who can read all of `origins`, which are files or folders, provided that they can get to
  /// `output`. Nobody can read one that has gone.
  static Readers of_all(std::span<const std::filesystem::path> origins,
                        const std::filesystem::path& output);

  Readers& operator&=(const Readers& others);

  [[nodiscard]] bool is_anyone() const { return !entries_; }

  /// Gives a new file or folder as much of `mode` as lets in nobody else.
  void grant(const std::filesystem::path& path, mode_t mode) const;

 private:
  struct Entry {
    bool is_group;
    id_t id;
    auto operator<=>(const Entry&) const = default;
  };

  explicit Readers(std::set<Entry> entries) : entries_(std::move(entries)) {}

  /// Those whom the group's bits of a file's mode stand for, if they grant `permission`.
  static std::set<Entry> group_class(const std::filesystem::path& path, gid_t group,
                                     unsigned permission);

  std::optional<std::set<Entry>> entries_;
};

/// The permissions that this process withholds from new files. Unlike umask(2), it changes nothing.
mode_t current_umask();

}  // namespace rankfold
