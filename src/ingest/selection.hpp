#pragma once

// What --forget and --since leave out. Whatever takes a communicator is collective.

#include <cmath>
#include <optional>

#include "core/option_reader.hpp"
#include "data/ratings.hpp"
#include "platform/paths.hpp"

namespace rankfold {

/// The times from one up to another. A rating without a time lies in every period.
struct Period {
  double from = -HUGE_VAL;
  double until = HUGE_VAL;

  [[nodiscard]] bool is_bounded() const { return std::isfinite(from) || std::isfinite(until); }
  [[nodiscard]] bool contains(double time) const { return !(time < from) && !(time >= until); }
};

/// The ratings and users that remain.
struct Cut {
  Period period{};
  std::optional<Dictionary> forgotten{};  ///< Users.

  explicit operator bool() const { return period.is_bounded() || forgotten; }

  /// Whether each of this rank's `users` stays.
  [[nodiscard]] std::vector<bool> staying(const Communicator& comm, const Dictionary& users) const;

  [[nodiscard]] RatingMask remaining(const Communicator& comm, const Ratings& ratings) const;

  /// What remains of `ratings`. Of the sides that are `spared`, ids stay even without ratings,
  /// unless they are forgotten.
  [[nodiscard]] Ratings apply(const Communicator& comm, const Ratings& ratings,
                              PerSide<bool> spared = {}) const;
};

/// The options that ask for a cut.
class Selection {
 public:
  Selection() = default;
  explicit Selection(OptionReader& reader);

  explicit operator bool() const { return !forget_.empty() || !since_.empty(); }

  /// Whether the cut depends on the ratings' latest time.
  [[nodiscard]] bool is_relative() const { return duration_.has_value(); }

  [[nodiscard]] bool needs_times() const { return !since_.empty(); }

  /// The file that it reads; empty if there is none.
  [[nodiscard]] const Path& path() const { return forget_; }

  /// The cut of ratings with these `times`. A date without a zone is in `zone`, or else in UTC.
  [[nodiscard]] Cut cut(const Communicator& comm, const TimeSummary& times = {},
                        const std::string& zone = {}) const;

 private:
  Path forget_;
  std::string since_;
  std::optional<double> duration_;
};

}  // namespace rankfold
