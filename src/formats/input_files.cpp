#include "formats/input_files.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "core/error.hpp"
#include "core/units.hpp"
#include "formats/hdf5/hdf5.hpp"
#include "platform/file_kinds.hpp"

namespace rankfold {
namespace {

namespace fs = std::filesystem;

bool is_folder(const Path& path) {
  if (access(path.c_str(), R_OK) != 0) {
    refuse("{}: cannot read: {}", path.string(), std::strerror(errno));
  }
  std::error_code ignored;
  if (fs::is_other(path, ignored)) {
    refuse("{} is a pipe or a device, which ranks cannot read in pieces; save it to a file first",
           path.string());
  }
  return fs::is_directory(path, ignored);
}

std::vector<Path> visible_entries(const Path& folder) {
  std::vector<Path> entries;
  try {
    entries.assign(fs::directory_iterator(folder), fs::directory_iterator());
  } catch (const fs::filesystem_error& error) {
    refuse("{}: cannot read: {}", folder.string(), error.code().message());
  }
  std::erase_if(entries, is_hidden);
  std::ranges::sort(entries);
  return entries;
}

/// A model, a log, a checkpoint, or a folder with nothing else, as `train DIR -o DIR/m.h5` leaves.
bool is_left_by_training(const Path& path) {
  // By name, because a damaged checkpoint is kept too.
  if (path.filename().string().find(".rankfold-checkpoint.") != std::string::npos) return true;
  if (is_folder(path)) return std::ranges::all_of(visible_entries(path), is_left_by_training);
  return is_training_log(path) || peek_kind(path) == "model";
}

void add_folder(const Path& folder, std::vector<Path>& files) {
  for (const Path& entry : visible_entries(folder)) {
    if (is_left_by_training(entry)) continue;
    const std::string name = entry.filename();
    if (!is_folder(entry)) {
      files.push_back(entry);
    } else if (name.find('=') != std::string::npos) {  // A partition, such as year=2024.
      add_folder(entry, files);
    } else {
      refuse("{} is a folder inside a folder of data; name the files or folders to read",
             entry.string());
    }
  }
}

void add_input(const Path& input, std::vector<Path>& files) {
  if (input == "-") refuse("ranks cannot read standard input in pieces; save it to a file first");
  if (is_folder(input)) {
    const std::size_t before = files.size();
    add_folder(input, files);
    if (files.size() == before) refuse("{} is a folder with no data files", input.string());
  } else {
    std::error_code ignored;
    if (fs::is_empty(input, ignored)) refuse("{} is empty", input.string());
    files.push_back(input);
  }
}

}  // namespace

std::vector<Path> list_input_files(const Communicator& comm, std::span<const Path> inputs) {
  const std::string joined = comm.from_root([&] {
    std::vector<Path> files;
    for (const Path& input : inputs) add_input(input, files);
    std::string names;
    for (const Path& file : files) names += file.string() + '\0';
    return names;
  });
  const std::vector<std::string> names = split(joined, '\0');
  return {names.begin(), names.end() - 1};
}

}  // namespace rankfold
