#pragma once

// Ratings, pairs and ids in bounded batches, from whatever a caller has.

#include <memory>

#include "ingest/columns/data_file.hpp"
#include "platform/notifier.hpp"
#include "rankfold/input.hpp"

namespace rankfold {

/// Files bring their own format to `options`. Collective.
std::unique_ptr<BatchSource> open_batches(const Communicator& comm, const Input& input,
                                          ReadOptions options);

/// Refuses files that are not all Parquet or all text. Collective.
std::unique_ptr<BatchSource> open_files(const Communicator& comm, std::span<const DataFile> files,
                                        const ReadOptions& options);

/// Whether the files are Parquet. Refuses them if only some are.
bool are_parquet(std::span<const DataFile> files);

/// The summary's line on the lines that were left out, if there are any.
void note_skipped(const Notifier& notify, const Tally& tally);

/// A list of users or items. Collective.
std::unique_ptr<BatchSource> open_ids(const Communicator& comm, const IdInput& ids, Side side);

/// An input's name in messages.
std::string name_of(const Input& input);
std::string name_of(const IdInput& ids);

/// The files and folders that an input names; none if it is in memory.
std::vector<Path> paths_of(const Input& input);
std::vector<Path> paths_of(const IdInput& ids);

}  // namespace rankfold
