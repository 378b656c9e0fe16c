#pragma once

#include "ingest/load_ratings.hpp"

namespace rankfold {

/// An input of ratings as a sequence of parts: runs of text files, runs of Parquet files, prepared
/// files, or memory. It can be read many times. Every member is collective.
class InputParts {
 public:
  InputParts(const Communicator& comm, const Input& input, const LoadOptions& options);

  /// Gives a part to `take_whole` if it is prepared data that needs no change, and that is not
  /// null.
  void for_each(Times times, const std::function<void(BatchSource&)>& take_batches,
                const std::function<void(LoadedRatings)>& take_whole = {},
                const Preview& preview = {}) const;

  [[nodiscard]] bool has_times() const;
  [[nodiscard]] bool is_one_file() const { return files_.size() == 1; }

  ReadOptions reading;

 private:
  Communicator comm_;
  const Input& input_;
  Feedback feedback_;
  std::vector<DataFile> files_;
};

}  // namespace rankfold
