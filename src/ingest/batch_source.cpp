#include "ingest/batch_source.hpp"

#include "core/error.hpp"
#include "core/units.hpp"
#include "ingest/input_files.hpp"
#include "ingest/memory_source.hpp"
#include "ingest/parquet/parquet.hpp"
#include "ingest/text/text_reader.hpp"

namespace rankfold {
namespace {

/// Each line has the id on both sides, and a reader takes the one that it wants.
Input as_pairs(const IdInput& ids) {
  if (const auto* files = std::get_if<Files>(&ids)) return *files;
  if (const auto* frame = std::get_if<Frame>(&ids)) return *frame;
  return RatingColumns{.users = std::get<Ids>(ids), .items = std::get<Ids>(ids)};
}

}  // namespace

std::unique_ptr<BatchSource> open_batches(const Communicator& comm, const Input& input,
                                          ReadOptions options) {
  const auto* files = std::get_if<Files>(&input);
  if (const auto* frame = std::get_if<Frame>(&input)) options.read(frame->format);
  if (files == nullptr) return open_memory(comm, input, options);
  options.read(files->format);
  return open_files(comm, list_input_files(comm, files->paths), options);
}

bool are_parquet(std::span<const DataFile> files) {
  const auto is_parquet = [](const DataFile& file) { return file.kind == DataFile::Kind::parquet; };
  const auto parquet = std::ranges::find_if(files, is_parquet);
  const auto other = std::ranges::find_if_not(files, is_parquet);
  if (parquet != files.end() && other != files.end())
    refuse("{} is Parquet and {} is not; give files of one kind here", parquet->path, other->path);
  return other == files.end();
}

std::unique_ptr<BatchSource> open_files(const Communicator& comm, std::span<const DataFile> files,
                                        const ReadOptions& options) {
  return are_parquet(files) ? open_parquet(comm, files, options) : open_text(comm, files, options);
}

void note_skipped(const Notifier& notify, const Tally& tally) {
  std::vector<std::string> parts;
  if (tally.missing > 0)
    parts.push_back(plural(tally.missing, "line") + " with a missing rating or id");
  if (tally.comments > 0) parts.push_back(plural(tally.comments, "comment line"));
  if (tally.bad > 0) {
    const std::string& cause = tally.first_bad.cause;
    parts.push_back(plural(tally.bad, "bad line") +
                    (cause.empty() ? "" : " (first: " + cause + ")"));
  }
  if (!parts.empty()) notify.field("Skipped", fmt::format("{}", fmt::join(parts, "; ")));
}

std::unique_ptr<BatchSource> open_ids(const Communicator& comm, const IdInput& ids, Side side) {
  return open_batches(comm, as_pairs(ids),
                      {.fields = side == Side::users ? Fields::users : Fields::items});
}

std::string name_of(const Input& input) {
  const std::vector<Path> paths = paths_of(input);
  if (paths.empty()) return "the input in memory";
  if (paths.size() == 1) return paths.front();
  return fmt::format("{} and {}", paths.front().string(), plural(paths.size() - 1, "other input"));
}

std::string name_of(const IdInput& ids) { return name_of(as_pairs(ids)); }

std::vector<Path> paths_of(const Input& input) {
  const auto* files = std::get_if<Files>(&input);
  return files != nullptr ? files->paths : std::vector<Path>();
}

std::vector<Path> paths_of(const IdInput& ids) { return paths_of(as_pairs(ids)); }

}  // namespace rankfold
