#pragma once

// Ratings from files of any format. All calls are collective.

#include <string>

#include "formats/hdf5/ratings_file.hpp"
#include "formats/input_files.hpp"
#include "formats/text/text_reader.hpp"

namespace rankfold {

/// How the values in an input are meant.
enum class Feedback {
  ratings,  ///< Each line has a rating, and the last one of a pair stands.
  counts,   ///< Values are optional and not negative, and those of a pair add up.
  either,   ///< Ratings if the input has values, otherwise counts.
};

/// The RATINGS of a command line: text files, folders of them, prepared files, and models,
/// which stand for the ratings that they keep.
struct RatingsInput {
  std::vector<Path> paths;
  std::string columns;
  std::string separator;

  [[nodiscard]] ReadOptions options(Fields fields) const {
    return {.fields = fields, .columns = columns, .separator = separator};
  }

  /// Whether it is a single HDF5 file. Collective.
  [[nodiscard]] bool is_prepared(const Communicator& comm) const;

  /// The input's name in messages.
  [[nodiscard]] std::string name() const;
};

struct LoadedRatings : Ratings {
  std::string description;  ///< How the files were understood.
};

/// Refuses an input that holds no ratings, or text that the ranks' memory cannot hold. Before a
/// prepared file is loaded, `preview` may refuse it by its summary.
LoadedRatings load_ratings(const Communicator& comm, const RatingsInput& input, Feedback feedback,
                           const std::function<void(const RatingSummary&)>& preview = {});

}  // namespace rankfold
