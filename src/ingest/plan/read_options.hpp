#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/option_reader.hpp"
#include "data/feedback.hpp"

namespace rankfold {

/// What a command needs from each line.
enum class Fields {
  ratings,  ///< User, item and rating.
  counts,   ///< User, item and a value; the value is 1 where the input has none.
  pairs,    ///< User and item. Any rating is ignored, even a missing one; values are 0.
  users,    ///< A list of users: only ids.users and the entries' rows are filled.
  items,    ///< A list of items: only ids.items and the entries' columns are filled.
};

/// Which lines count, in any kind of input.
struct LineRules {
  struct Scale {
    float lowest;
    float highest;
  };

  std::vector<float> missing{};
  std::optional<Scale> scale{};
  Count most_bad_lines = 0;
  std::string wanted_id{};  ///< Makes a line with this id bad, so that a message can show one.
  bool needs_ids = false;   ///< A line without one is bad, and not missing.
  std::string events{};     ///< As option::events.

  /// How many to go through before giving up: enough to tell whether all are bad.
  [[nodiscard]] Count bad_lines_to_read() const { return std::max(most_bad_lines, Count{100}); }

  /// Takes those of option::missing, range and skip_bad_lines that are given.
  void read(OptionReader& reader);
};

struct ReadOptions {
  Fields fields = Fields::ratings;
  Times times = Times::none;
  std::string columns{};    ///< Empty to work them out.
  std::string separator{};  ///< Empty to work it out.
  bool is_adjacency = false;
  LineRules rules{};
  bool are_features = false;  ///< A list of ids is wanted with all other columns.
  std::string time_format{};
  bool names_events = false;  ///< The input itself was given option::events.

  /// Takes the format of some Files.
  void read(const Options& format);

  [[nodiscard]] bool is_list() const { return fields == Fields::users || fields == Fields::items; }
  [[nodiscard]] bool wants_values() const {
    return fields == Fields::ratings || fields == Fields::counts;
  }
  [[nodiscard]] bool wants(Side side) const {
    return fields != (side == Side::users ? Fields::items : Fields::users);
  }

  /// Where the input has no column for it.
  [[nodiscard]] float default_value() const { return fields == Fields::counts ? 1 : 0; }
};

}  // namespace rankfold
