#pragma once

// What becomes of a line, whatever kind of input it is in: it is kept, skipped as missing, or bad.

#include <cmath>
#include <map>

#include "data/rating_batch.hpp"
#include "ingest/columns/read_options.hpp"

namespace rankfold {

/// What some lines turned out to be.
struct Tally {
  struct Fault {
    std::size_t file = 0;
    Count place = 0;  ///< A byte's offset in text, otherwise a row's number.
    std::string cause;
  };

  Count kept = 0;
  Count missing = 0;  ///< They lack a rating or an id.
  Count comments = 0;
  Count bad = 0;
  Fault first_bad;

  void add_bad(Fault fault) {
    if (bad++ == 0) first_bad = std::move(fault);
  }

  Tally& operator+=(const Tally& later);
};

// These throw an Error with the cause if the line is bad.

/// Whether a value is there, as opposed to missing.
bool check_value(float value, const LineRules& rules);

/// Whether an id is there.
bool check_id(std::string_view id, Side side, const LineRules& rules);

/// True only where check_value() is, and for nearly all such values.
inline bool is_plain_value(float value, const LineRules& rules) {
  const auto [lowest, highest] = rules.scale.value_or(LineRules::Scale{-max_rating, max_rating});
  return lowest <= value && value <= highest &&
         (rules.missing.empty() || std::ranges::count(rules.missing, value) == 0);
}

/// The same for check_id(), given an id without line breaks or NUL.
inline bool is_plain_id(std::string_view id, const LineRules& rules) {
  return id.size() - 1 < max_id_bytes && id[0] != '\\' &&
         (id.size() < 5 || id[id.size() - 3] != '+') && rules.wanted_id.empty();
}

/// The causes of lines that are known to be bad, by their position in a batch.
using Faults = std::map<std::size_t, std::string>;

/// Takes the missing and bad lines out of a batch that was filled column by column, with an empty
/// id or a NaN for what is not there. Its first line has the place `first` in `file`.
Tally screen(RatingBatch& batch, const ReadOptions& options, std::size_t file, Count first,
             const Faults& faults = {});

}  // namespace rankfold
