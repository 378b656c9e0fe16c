#include "training/restart/checkpoint_folder.hpp"

#include <unistd.h>

#include "core/error.hpp"
#include "core/record.hpp"
#include "core/spelling.hpp"
#include "rankfold/options/training.hpp"

namespace rankfold {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view suffix = ".rankfold-checkpoint.h5";

RunRecord run_of(const Communicator& comm, const Hdf5Reader& checkpoint) {
  checkpoint.expect("checkpoint");
  RunRecord run;
  comm.agree([&] { run = read_record<RunRecord>(checkpoint); });
  return run;
}

}  // namespace

CheckpointFolder::CheckpointFolder(const Communicator& comm, const Notifier& notify,
                                   const Destination& folder)
    : comm_(comm), notify_(notify), path_(folder.path), readers_(folder.readers) {
  make_folder(comm, folder);
  check_destination(comm, {file("probe"), true});
  lock_.emplace(comm, path_ / "checkpoints");
  comm.on_root([&] {
    std::error_code ignored;
    for (const Path& entry : fs::directory_iterator(path_, ignored)) {
      if (AtomicFile::intended_name(entry).ends_with(suffix)) lock_->clear(entry);
    }
  });
}

CheckpointFolder::~CheckpointFolder() {
  lock_.reset();
  if (comm_.is_root()) rmdir(path_.c_str());
}

Path CheckpointFolder::file(const std::string& name) const {
  return path_ / (name + std::string(suffix));
}

std::vector<std::string> CheckpointFolder::list(const std::string& prefix) const {
  return from_record<std::vector<std::string>>(comm_.from_root([&] {
    std::vector<std::string> names;
    std::error_code error;
    for (fs::directory_iterator entry(path_, error), end; !error && entry != end;
         entry.increment(error)) {
      const std::string name = entry->path().filename();
      if (name.starts_with(prefix) && name.ends_with(suffix)) {
        names.push_back(name.substr(0, name.size() - suffix.size()));
      }
    }
    if (error) fail("{}: cannot read: {}", path_.string(), error.message());
    std::ranges::sort(names);
    return to_record(names);
  }));
}

Count CheckpointFolder::bytes(const std::string& prefix) const {
  Count total = 0;
  for (const std::string& name : list(prefix)) {
    std::error_code error;
    const Count size = comm_.is_root() ? fs::file_size(file(name), error) : 0;
    if (!error) total += size;
  }
  return comm_.sum(total);
}

std::optional<Hdf5Reader> CheckpointFolder::open(const std::string& name) const {
  try {
    return Hdf5Reader(comm_, file(name));
  } catch (const Damaged& damage) {
    set_aside(name, damage.what());
    return std::nullopt;
  }
}

void CheckpointFolder::set_aside(const std::string& name, const std::string& reason) const {
  const std::string new_name = comm_.from_root([&] {
    std::error_code error;
    Path target = file(name) += ".damaged";
    for (int copy = 2; fs::exists(target, error); ++copy)
      target = file(name) += fmt::format(".damaged-{}", copy);
    if (!error) fs::rename(file(name), target, error);
    if (error) fail("{}, and cannot be set aside: {}", reason, error.message());
    return target.filename().string();
  });
  notify_.warn("{}; it is set aside as {}", reason, new_name);
}

std::optional<RunRecord> CheckpointFolder::stopped_run(bool is_search) const {
  for (const char* prefix :
       is_search ? std::vector{search_name, trial_prefix} : std::vector{state_prefix}) {
    for (std::vector<std::string> names = list(prefix); !names.empty(); names.pop_back()) {
      const auto checkpoint = open(names.back());
      if (!checkpoint) continue;
      RunRecord run = run_of(comm_, *checkpoint);
      if (run.is_search() == is_search) return run;
    }
  }
  return std::nullopt;
}

std::unique_ptr<Hdf5Writer> CheckpointFolder::create(const std::string& name,
                                                     const RunRecord& run) const {
  auto writer = std::make_unique<Hdf5Writer>(comm_, Destination{file(name), true, {}, readers_},
                                             "checkpoint");
  write_record(*writer, run);
  return writer;
}

RunRecord CheckpointFolder::expect_run(const Hdf5Reader& checkpoint, const RunRecord& run) const {
  RunRecord found = run_of(comm_, checkpoint);
  // Every trial of a search depends on the number of sweeps, and so does its choice.
  const std::string change = found.is_search() && found.sweeps > 0
                                 ? describe_difference(found.with_sweeps(), run.with_sweeps())
                                 : describe_difference(found.identity, run.identity);
  if (!change.empty()) {
    refuse(
        "{} holds checkpoints of another run: {}. Restore that, or give another {} "
        "or delete the folder to start afresh",
        path_.string(), change, option::checkpoint_dir);
  }
  return found;
}

void CheckpointFolder::remove(const std::string& name) const {
  comm_.on_root([&] { unlink(file(name).c_str()); });
}

void CheckpointFolder::remove_run(const RunRecord& run) const {
  std::vector<std::string> own;
  bool has_other_goal = false;
  for (const std::string& name : list("")) {
    try {
      const RunRecord found = run_of(comm_, Hdf5Reader(comm_, file(name)));
      if (found.identity != run.identity) continue;
      own.push_back(name);
      // The newest state comes last, and says how far the run was last meant to go.
      if (!name.starts_with(part_prefix))
        has_other_goal = found.sweeps > 0 && found.sweeps != run.sweeps;
    } catch (const Error& error) {
      notify_.warn("{}; it stays where it is", error.what());
    }
  }
  if (has_other_goal) return;
  for (const std::string& name : own) remove(name);
}

}  // namespace rankfold
