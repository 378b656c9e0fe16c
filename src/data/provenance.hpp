#pragma once

#include <string>

#include "core/types.hpp"
#include "data/ledger.hpp"

namespace rankfold {

/// Two lists of weights as one. The later one wins where both have a kind.
std::string joined_events(const std::string& earlier, const std::string& later);

/// Where a set of ratings came from, and what its values mean. Every rank has the same, and it
/// passes to whatever is merged or derived from them.
struct Provenance {
  bool has_values = true;      ///< False if the input had only users and items.
  bool repeats_added = false;  ///< A pair's values were added up; otherwise the last one stands.
  std::string count_name;      ///< That of the values' column, if it is a name for counts.
  bool are_counts = false;     ///< They have such a name, and the user did not choose the column.
  bool has_stated_scale = false;  ///< The user has said which values are ratings.
  bool has_positions = false;     ///< The times' column has a name such as "position".
  PerSide<std::string> id_types;  ///< As Model::id_types() has them.
  std::string events{};           ///< What each kind of event counted, as option::events.

  // These are not stored.
  bool is_vague = false;  ///< The values' column is called just "value".
  std::string zone{};     ///< That of a frame's times.

  // The lines that did not become a rating of their own.
  Count repeats = 0;  ///< They named a pair again.
  Count missing = 0;  ///< They lacked a rating or an id.
  Count comments = 0;
  Count bad_lines = 0;

  Ledger ledger;

  /// Takes in that of ratings that are merged with these.
  void add(const Provenance& later);

  /// For a sample of the ratings, such as a split's part. It has none of the inputs whole.
  [[nodiscard]] Provenance of_sample() const;
};

}  // namespace rankfold
