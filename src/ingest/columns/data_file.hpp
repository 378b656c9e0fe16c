#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/record.hpp"
#include "ingest/columns/source.hpp"
#include "rankfold/input.hpp"

namespace rankfold {

/// A file of an input.
struct DataFile {
  enum class Kind { text, parquet, prepared };

  std::string path;
  Kind kind = Kind::text;
  /// The columns that folders such as `date=2024-01-31` give to all its lines.
  std::vector<std::string> keys{};
  std::vector<std::string> values{};

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & path & kind & keys & values;
  }
};

/// Gets a rank's rows of a table of features a bounded run at a time, and empty runs so that every
/// rank calls it equally often.
using FeatureVisitor = std::function<void(const FeatureColumns&)>;

/// Each rank examines and watches some of the files, and all get the results. Collective.
template <class Examine>
auto examine_all(const Communicator& comm, std::span<const DataFile> files, FileWatch& watch,
                 Examine examine) {
  using Results = std::vector<std::invoke_result_t<Examine, const DataFile&>>;
  Results mine;
  agree_on_reading(comm, watch, [&] {
    const Range share = comm.share_of(files.size());
    for (const DataFile& file : files.subspan(share.begin, share.size())) {
      watch.add(file.path);
      mine.push_back(examine(file));
    }
  });
  Results all;
  for (const std::string& record : all_texts(comm, to_record(mine)))
    std::ranges::move(from_record<Results>(record), std::back_inserter(all));
  return all;
}

}  // namespace rankfold
