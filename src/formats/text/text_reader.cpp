#include "formats/text/text_reader.hpp"

#include <set>

#include "core/error.hpp"
#include "core/record.hpp"
#include "core/spelling.hpp"
#include "core/units.hpp"
#include "formats/text/columns.hpp"
#include "formats/text/separator.hpp"
#include "formats/text/share_reader.hpp"
#include "formats/text/sniff.hpp"
#include "platform/file_stamp.hpp"
#include "rankfold/options/data.hpp"

namespace rankfold {
namespace {

using text::Format;
using text::InputFile;
using text::Role;

/// Like Communicator::agree(). What looks like bad input may come of a change to a file.
void agree_on_reading(const Communicator& comm, const FileWatch& watch,
                      const std::function<void()>& work) {
  try {
    comm.agree(work);
  } catch (const Error&) {
    comm.agree([&] { watch.check(); });
    throw;
  }
}

/// Each rank sniffs and watches some of the files, and all get the results.
std::vector<InputFile> sniff_all(const Communicator& comm, std::span<const Path> paths,
                                 const ReadOptions& options, FileWatch& watch) {
  std::vector<InputFile> mine;
  agree_on_reading(comm, watch, [&] {
    text::check_columns_option(options);
    text::parse_separator(options.separator);
    const Range share = comm.share_of(paths.size());
    for (const Path& path : paths.subspan(share.begin, share.size())) {
      watch.add(path);
      mine.push_back(text::sniff(path, options));
    }
  });
  const std::string record = to_record(mine);
  const Partition parts = comm.partition_of(record.size());
  std::string records(parts.total(), '\0');
  comm.all_gather(record.data(), records.data(), parts, 1);

  std::vector<InputFile> files;
  for (int rank = 0; rank < comm.size(); ++rank) {
    const Range part = parts.range(rank);
    std::ranges::move(from_record<std::vector<InputFile>>(records.substr(part.begin, part.size())),
                      std::back_inserter(files));
  }
  return files;
}

/// `split` leaves the header in the first part only, and the others must not be read in an order
/// that contradicts it.
void check_parts_agree(std::span<const InputFile> files) {
  const auto is_table = [](const InputFile& file) {
    return file.layout.format == Format::table && file.layout.width > 1;
  };
  const auto bare = std::ranges::find_if(
      files, [&](const InputFile& file) { return is_table(file) && file.layout.header.empty(); });
  if (bare == files.end()) return;
  for (const InputFile& file : files) {
    if (is_table(file) && file.layout.width == bare->layout.width &&
        !std::ranges::equal(std::span(file.layout.columns.positions).first(3),
                            std::span(bare->layout.columns.positions).first(3))) {
      refuse(
          "{} has no header, and the header of {} is not in the order user, item, rating; give "
          "positions with {}",
          bare->path, file.path, option::columns);
    }
  }
}

std::string describe(std::span<const InputFile> files) {
  std::set<std::string_view> layouts;
  std::string description;
  for (const InputFile& file : files) {
    if (!file.layout.description.empty()) layouts.insert(file.layout.description);
    if (description.empty()) description = file.layout.description;
  }
  if (description.empty()) description = "no data";
  if (std::ranges::any_of(files, &InputFile::gzip)) description = "gzip, " + description;
  if (layouts.size() > 1)
    description += fmt::format(" (and {})", plural(layouts.size() - 1, "other layout"));
  return files.size() > 1 ? fmt::format("{}, {}", plural(files.size(), "file"), description)
                          : description;
}

Count total_size(std::span<const InputFile> files) {
  Count size = 0;
  for (const InputFile& file : files) size += file.size;
  return size;
}

}  // namespace

struct TextReader::State {
  State(const Communicator& communicator, std::span<const Path> paths, const ReadOptions& options)
      : comm(communicator),
        files(sniff_all(comm, paths, options, watch)),
        reader(files, comm.share_of(total_size(files)), options),
        description(describe(files)) {}

  /// This node may read a copy of its own, which the rank that sniffed the file does not see.
  void watch_share() {
    const Range share = comm.share_of(total_size(files));
    Count start = 0;
    for (const InputFile& file : files) {
      if (!Range{start, start + file.size}.within(share).empty()) watch.add(file.path);
      start += file.size;
    }
  }

  /// Matrix Market files say how many entries they have, which shows up a file that was cut off.
  void check_entry_counts() const {
    std::vector<Count> counts;
    for (const text::Tally& tally : reader.tallies()) counts.push_back(tally.data_lines);
    comm.sum_in_place(counts);
    for (std::size_t i = 0; i < files.size(); ++i) {
      const Count declared = files[i].layout.declared.entries;
      if (files[i].layout.format == Format::matrix_market && counts[i] != declared) {
        refuse("{}: the size line declares {} entries, but there are {}{}", files[i].path,
               format_count(declared), format_count(counts[i]),
               counts[i] < declared ? "; the file is cut off" : "");
      }
    }
  }

  Communicator comm;
  FileWatch watch;
  std::vector<InputFile> files;
  text::ShareReader reader;
  std::string description;
};

TextReader::TextReader(const Communicator& comm, std::span<const Path> files,
                       const ReadOptions& options)
    : state_(std::make_unique<State>(comm, files, options)) {
  comm.agree([&] { state_->watch_share(); });
  check_parts_agree(state_->files);
}

TextReader::~TextReader() = default;

bool TextReader::next(std::vector<RatingBatch>& batches) {
  agree_on_reading(state_->comm, state_->watch, [&] { state_->reader.next(batches); });
  if (state_->comm.any(!batches.empty())) return true;
  state_->comm.agree([&] { state_->watch.check(); });
  state_->check_entry_counts();
  return false;
}

const std::string& TextReader::description() const { return state_->description; }

bool TextReader::has_values() const {
  return std::ranges::any_of(
      state_->files, [](const InputFile& file) { return file.layout.columns.has(Role::value); });
}

bool TextReader::has_times() const {
  return std::ranges::any_of(
      state_->files, [](const InputFile& file) { return file.layout.columns.has(Role::time); });
}

Count TextReader::ratings_at_least() const { return state_->reader.ratings_at_least(); }

Count TextReader::missing() const {
  Count missing = 0;
  for (const text::Tally& tally : state_->reader.tallies()) missing += tally.missing;
  return missing;
}

}  // namespace rankfold
