#include "ingest/input_files.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstring>
#include <set>

#include "core/error.hpp"
#include "core/record.hpp"
#include "data/dates/times.hpp"
#include "ingest/plan/column_names.hpp"
#include "platform/file_kinds.hpp"
#include "store/hdf5.hpp"

namespace rankfold {
namespace {

namespace fs = std::filesystem;
using ingest::column_named;
using ingest::no_column;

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

/// Hive and Spark write a byte such as ':' as %3A. Control characters, which no id may hold, stay
/// so.
std::string unescaped(std::string_view name) {
  std::string text;
  for (std::size_t i = 0; i < name.size(); ++i) {
    unsigned char byte = 0;
    const char* digits = name.data() + i + 1;
    const bool is_escape = name[i] == '%' && i + 2 < name.size() &&
                           std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2 &&
                           byte >= ' ';
    text += is_escape ? static_cast<char>(byte) : name[i];
    i += is_escape ? 2 : 0;
  }
  return text;
}

/// Takes the columns from the folders such as year=2024 that lead down to the file.
void add_folder_columns(DataFile& file) {
  for (Path folder = fs::absolute(file.path).lexically_normal().parent_path();;
       folder = folder.parent_path()) {
    const std::string name = folder.filename();
    const std::size_t equals = name.find('=');
    if (equals == std::string::npos) break;
    const std::string value = unescaped(name.substr(equals + 1));
    file.keys.insert(file.keys.begin(), unescaped(name.substr(0, equals)));
    file.values.insert(file.values.begin(), value == "__HIVE_DEFAULT_PARTITION__" ? "" : value);
  }
  const auto value_of = [&](std::string_view key, std::string_view otherwise = {}) {
    const int column = column_named(file.keys, key);
    return column == no_column ? std::string(otherwise) : file.values[column];
  };
  const std::string date = value_of("year").empty()
                               ? value_of("day")
                               : fmt::format("{}-{:0>2}-{:0>2}", value_of("year"),
                                             value_of("month"), value_of("day", "1"));
  if (parse_date(date) && column_named(file.keys, "date") == no_column) {
    file.keys.emplace_back("date");
    file.values.push_back(date);
  }
}

DataFile data_file(const Path& path) {
  return {.path = path, .source = std::string(ingest::kind_of_file(path).name)};
}

bool is_iceberg_table(const Path& folder) {
  std::error_code ignored;
  const auto is_snapshot = [](const Path& path) {
    return path.string().ends_with(".metadata.json");
  };
  return fs::exists(folder / "data", ignored) &&
         std::any_of(fs::directory_iterator(folder / "metadata", ignored), {}, is_snapshot);
}

/// Only the log of such a table says which of its files are live.
void refuse_versioned(const Path& input, const Path& folder) {
  std::error_code ignored;
  const char* kind = fs::exists(folder / "_delta_log", ignored) ? "a Delta"
                     : fs::exists(folder / ".hoodie", ignored)  ? "a Hudi"
                     : is_iceberg_table(folder)                 ? "an Iceberg"
                                                                : nullptr;
  if (kind == nullptr) return;
  refuse(
      "{} is {}{} table, whose files include rows that were deleted or replaced; write its current "
      "rows as plain Parquet elsewhere",
      input.string(), input == folder ? "" : "part of ", kind);
}

void add_folder(const Path& folder, std::vector<DataFile>& files) {
  std::error_code ignored;
  refuse_versioned(folder, folder);
  for (const Path& entry : visible_entries(folder)) {
    if (is_left_by_training(entry)) continue;
    if (!is_folder(entry)) {
      if (!fs::is_empty(entry, ignored)) add_folder_columns(files.emplace_back(data_file(entry)));
    } else if (entry.filename().string().find('=') != std::string::npos) {
      add_folder(entry, files);
    } else {
      refuse("{} is a folder inside a folder of data; name the files or folders to read",
             entry.string());
    }
  }
}

/// A file that is named alone is no part of a table, whatever its folder is called.
void add_input(const Path& input, bool is_alone, std::vector<DataFile>& files) {
  if (input == "-") refuse("ranks cannot read standard input in pieces; save it to a file first");
  if (is_folder(input)) {
    const std::size_t before = files.size();
    add_folder(input, files);
    if (files.size() == before) refuse("{} is a folder with no data files", input.string());
    return;
  }
  std::error_code ignored;
  if (fs::is_empty(input, ignored)) refuse("{} is empty", input.string());
  DataFile& file = files.emplace_back(data_file(input));
  if (is_hdf5_file(input)) file.kind = DataFile::Kind::prepared;
  if (!is_alone) add_folder_columns(file);
}

}  // namespace

std::vector<DataFile> list_input_files(const Communicator& comm, std::span<const Path> inputs) {
  if (inputs.empty()) refuse("the list of files to read is empty");
  return from_record<std::vector<DataFile>>(comm.from_root([&] {
    std::vector<DataFile> files;
    std::set<Path> checked;
    for (const Path& input : inputs) {
      std::error_code ignored;
      for (Path above = fs::canonical(input, ignored).parent_path();
           !above.empty() && checked.insert(above).second; above = above.parent_path())
        refuse_versioned(input, above);
      add_input(input, inputs.size() == 1, files);
    }
    return to_record(files);
  }));
}

}  // namespace rankfold
