#pragma once

// Ratings, pairs and ids in bounded batches, from whatever a caller has.

#include <memory>

#include "ingest/decode/batches.hpp"
#include "ingest/decode/table_reader.hpp"
#include "platform/notifier.hpp"
#include "rankfold/input.hpp"

namespace rankfold {

/// The input brings its own format to `options`. Collective.
std::unique_ptr<BatchSource> open_batches(const Communicator& comm, const Input& input,
                                          ReadOptions options);

/// Tables of any sources. Collective.
std::unique_ptr<BatchSource> open_files(const Communicator& comm, std::span<const DataFile> files,
                                        const ReadOptions& options);

/// The summary's line on the lines that were left out, if there are any.
void note_skipped(const Notifier& notify, const Tally& tally);

/// A list of users or items. Collective.
std::unique_ptr<BatchSource> open_ids(const Communicator& comm, const Input& ids, Side side);

/// Collective.
ingest::TableReader open_features(const Communicator& comm, const Input& input, Side side);

inline const Options& format_of(const Input& input) {
  return std::visit([](const auto& table) -> const Options& { return table.format; }, input);
}

/// An input's name in messages.
std::string name_of(const Input& input);

/// The files and folders that an input names; none if it is in memory.
std::vector<Path> paths_of(const Input& input);

/// Appends the files of those tables that are given.
void add_paths(const PerSide<std::optional<Input>>& tables, std::vector<Path>& paths);

}  // namespace rankfold
