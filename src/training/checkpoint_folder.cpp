#include <unistd.h>

#include "core/error.hpp"
#include "core/record.hpp"
#include "training/checkpoints.hpp"

namespace rankfold {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view suffix = ".rankfold-checkpoint.h5";

std::string difference(const Hdf5Reader& checkpoint, const Settings& identity) {
  return describe_difference(from_record<Settings>(checkpoint.record("records/identity")),
                             identity);
}

}  // namespace

CheckpointFolder::CheckpointFolder(const Communicator& comm, Path path)
    : comm_(comm), path_(std::move(path)) {
  make_folder(comm, path_);
  check_destination(comm, {file("probe"), true});
  lock_.emplace(comm, path_ / "checkpoints");
  comm.on_root([&] {
    std::error_code ignored;
    for (const Path& entry : fs::directory_iterator(path_, ignored)) {
      if (AtomicFile::intended_name(entry).ends_with(suffix)) fs::remove(entry, ignored);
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
    for (const Path& entry : fs::directory_iterator(path_, error)) {
      const std::string name = entry.filename();
      if (name.starts_with(prefix) && name.ends_with(suffix)) {
        names.push_back(name.substr(0, name.size() - suffix.size()));
      }
    }
    if (error) fail("{}: cannot read: {}", path_.string(), error.message());
    std::ranges::sort(names);
    return to_record(names);
  }));
}

void CheckpointFolder::remove(const std::string& name) const {
  comm_.on_root([&] { unlink(file(name).c_str()); });
}

void CheckpointFolder::remove_all(const std::string& prefix) const {
  // Backwards, so that states go before the parts that they refer to.
  const std::vector<std::string> names = list(prefix);
  std::for_each(names.rbegin(), names.rend(), [&](const std::string& name) { remove(name); });
}

void CheckpointFolder::remove_run(const Settings& identity, const Console& console) const {
  for (const std::string& name : list("")) {
    const auto checkpoint = open(name, console);
    if (checkpoint && !difference(*checkpoint, identity).empty()) return;
  }
  remove_all();
}

std::optional<Hdf5Reader> CheckpointFolder::open(const std::string& name,
                                                 const Console& console) const {
  try {
    Hdf5Reader checkpoint(comm_, file(name));
    checkpoint.expect("checkpoint");
    return checkpoint;
  } catch (const Error& error) {
    if (error.code() != ExitCode::bad_input) throw;
    console.warn("{}; falling back to what came before it", error.what());
    return std::nullopt;
  }
}

std::unique_ptr<Hdf5Writer> CheckpointFolder::create(const std::string& name,
                                                     const Settings& identity) const {
  auto writer = std::make_unique<Hdf5Writer>(comm_, Destination{file(name), true}, "checkpoint");
  writer->record("records/identity", to_record(identity));
  return writer;
}

void CheckpointFolder::expect_run(const Hdf5Reader& checkpoint, const Settings& identity) const {
  if (const std::string change = difference(checkpoint, identity); !change.empty()) {
    refuse(
        "{} holds checkpoints of another run: {}. Restore that, or delete the folder to start "
        "afresh",
        path_.string(), change);
  }
}

}  // namespace rankfold
