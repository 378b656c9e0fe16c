#pragma once

#include <functional>
#include <string>
#include <vector>

#include "platform/job_lock.hpp"

namespace rankfold {

/// Files in one folder that only make sense together, such as train.tsv and test.tsv. Whenever the
/// job dies, opening them gives the whole earlier set or the whole new one.
///
/// One rename can change only one name. So for a moment every name is a symbolic link that leads
/// through one switch, in a hidden journal folder:
///
///     train.tsv -> JOURNAL/current/train.tsv       JOURNAL/current -> old, and then new
///     JOURNAL/old/train.tsv -> .train.tsv.old-set  a hard link to the earlier file
///     JOURNAL/new/train.tsv -> .train.tsv.new-set  the new file
///
/// Settling moves the files that the switch shows over those links. It ends a publication, undoes a
/// failed one, and clears up after a killed one.
///
/// Where the file system has no symbolic links, all earlier files go before the first new one
/// comes. A kill can then leave a set incomplete, but never mixed.
class FileSet {
 public:
  /// What the sets that one command writes have in common.
  struct Kind {
    std::string name;
    std::function<bool(const std::string&)> has_name;  ///< Whether a member can be called so.
    std::vector<std::string> headers;                  ///< Every member begins with one.
  };

  /// Creates the folder, locks it against other sets of this kind, settles what a killed job left,
  /// and checks the destination of each of `names` and of each earlier member. Collective.
  FileSet(const Communicator& comm, Destination folder, Kind kind, std::vector<std::string> names);
  FileSet(const FileSet&) = delete;
  FileSet& operator=(const FileSet&) = delete;
  ~FileSet();

  /// Where to write one of the names. What is written there stays hidden until publish().
  [[nodiscard]] Destination member(const std::string& name) const;

  /// Shows the new members, all of which have been written, and removes the earlier ones that have
  /// no successor. Collective.
  void publish();

 private:
  /// Checks every destination, and returns the earlier members that have no successor. Collective.
  [[nodiscard]] std::vector<std::string> check() const;

  // Rank 0 alone does these.
  void open_journal();
  void switch_over(const std::vector<std::string>& stale) const;
  void replace_in_turn(const std::vector<std::string>& stale) const;
  void settle() const;

  Communicator comm_;
  Destination folder_;
  Kind kind_;
  std::vector<std::string> names_;
  Path journal_;
  JobLock lock_;
  std::vector<Path> targets_;  ///< For each name, the file itself, beyond any link of the user's.
  bool has_links_ = true;
};

}  // namespace rankfold
