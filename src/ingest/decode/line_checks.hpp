#pragma once

// What becomes of a line, whatever kind of input it is in: it is kept, skipped as missing, or bad.

#include <map>

#include "data/rating_batch.hpp"
#include "ingest/plan/read_options.hpp"
#include "ingest/sources/tally.hpp"

namespace rankfold {

inline bool is_missing_id(std::string_view id) {
  return id.empty() || id == "\\N" || id == "(not set)";
}

/// Whether an id is there, as opposed to missing. Throws an Error with the cause if it is bad.
bool check_id(std::string_view id, Side side, const LineRules& rules);

/// The cells that could not be read, by their line's position in a batch.
struct Faults {
  std::map<std::size_t, std::string> of_values;  ///< The cause.
  std::map<std::size_t, std::string> times;      ///< The cell itself.
};

/// Takes the missing and bad lines out of a batch that has an empty id or a NaN for what is not
/// there, and adds all its lines to `tally`.
void screen(RatingBatch& batch, const ReadOptions& options, const Faults& faults, Tally& tally,
            const std::function<Count(std::size_t)>& place_of);

}  // namespace rankfold
