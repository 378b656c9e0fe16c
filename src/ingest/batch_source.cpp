#include "ingest/batch_source.hpp"

#include "core/error.hpp"
#include "core/units.hpp"
#include "ingest/decode/rating_decoder.hpp"
#include "ingest/input_files.hpp"

namespace rankfold {
namespace {

ingest::TableReader open_table(const Communicator& comm, const Input& input, ReadOptions& options) {
  if (const auto* files = std::get_if<Files>(&input)) {
    options.read(files->format);
    return {comm, list_input_files(comm, files->paths), options};
  }
  const auto& frame = std::get<Frame>(input);
  options.read(frame.format);
  // A rank's answers follow its questions line by line, so none may be skipped.
  options.rules.needs_ids = !options.wants_values();
  return {comm, *frame.reader, options};
}

Fields list_of(Side side) { return side == Side::users ? Fields::users : Fields::items; }

}  // namespace

std::unique_ptr<BatchSource> open_batches(const Communicator& comm, const Input& input,
                                          ReadOptions options) {
  ingest::TableReader reader = open_table(comm, input, options);
  return decode_ratings(comm, std::move(reader), options);
}

std::unique_ptr<BatchSource> open_files(const Communicator& comm, std::span<const DataFile> files,
                                        const ReadOptions& options) {
  return ingest::decode_ratings(comm, {comm, files, options}, options);
}

void note_skipped(const Notifier& notify, const Tally& tally) {
  std::vector<std::string> parts;
  if (tally.missing > 0)
    parts.push_back(plural(tally.missing, "line") + " with a missing rating or id");
  if (tally.comments > 0) parts.push_back(plural(tally.comments, "comment line"));
  if (tally.totals > 0) parts.push_back(plural(tally.totals, "totals row"));
  if (tally.bad > 0) {
    const std::string& cause = tally.first_bad.cause;
    parts.push_back(plural(tally.bad, "bad line") +
                    (cause.empty() ? "" : " (first: " + cause + ")"));
  }
  if (!parts.empty()) notify.field("Skipped", fmt::format("{}", fmt::join(parts, "; ")));
}

std::unique_ptr<BatchSource> open_ids(const Communicator& comm, const Input& ids, Side side) {
  return open_batches(comm, ids, {.fields = list_of(side)});
}

ingest::TableReader open_features(const Communicator& comm, const Input& input, Side side) {
  ReadOptions options{.fields = list_of(side), .are_features = true};
  return open_table(comm, input, options);
}

std::string name_of(const Input& input) {
  const std::vector<Path> paths = paths_of(input);
  if (paths.empty()) return "the input in memory";
  if (paths.size() == 1) return paths.front();
  return fmt::format("{} and {}", paths.front().string(), plural(paths.size() - 1, "other input"));
}

std::vector<Path> paths_of(const Input& input) {
  const auto* files = std::get_if<Files>(&input);
  return files != nullptr ? files->paths : std::vector<Path>();
}

void add_paths(const PerSide<std::optional<Input>>& tables, std::vector<Path>& paths) {
  for (const Side side : both_sides) {
    if (const auto& table = tables[side])
      std::ranges::copy(paths_of(*table), std::back_inserter(paths));
  }
}

}  // namespace rankfold
