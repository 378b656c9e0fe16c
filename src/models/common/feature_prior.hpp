#pragma once

#include "exchange/engine.hpp"
#include "models/part.hpp"
#include "rankfold/option.hpp"
#include "solvers/point.hpp"

namespace rankfold {

/// Features in the prior mean: a row with the features g is shifted by Wᵀg, and a row without
/// ratings is that shift plus an offset. It keeps W and the shifts in tables of a part, and the
/// rest among its numbers. A side without features has none of this, and nothing happens to
/// it.
///
/// W is a ridge regression of the rows on their features, with a strength for each group of
/// features. The first sweeps learn those strengths from rows that no feature has touched yet: rows
/// that had been drawn towards a useless feature would seem to confirm it.
class FeaturePrior {
 public:
  /// Adds its tables and numbers to `layout`.
  FeaturePrior(const RatingSummary& data, PartLayout& layout);

  [[nodiscard]] bool has(Side side) const { return groups_[side] > 0; }

  /// If so, a warm start must not take over a learned prior: that is too narrow for the first
  /// sweeps, in which the features do not act.
  [[nodiscard]] bool has_any() const { return has(Side::users) || has(Side::items); }

  /// The first sweeps, in which features do not act yet.
  [[nodiscard]] std::uint32_t opening_sweeps() const { return has_any() ? learning_sweeps : 0; }

  /// The positions of a side's tables in a part.
  [[nodiscard]] std::size_t shift_table(Side side) const { return shift_tables_[side]; }
  [[nodiscard]] std::size_t weight_table(Side side) const { return weight_tables_[side]; }

  /// What the prior means are shifted by in a sweep, or after training. Null for nothing.
  [[nodiscard]] const Factors* shifts(const Part& part, Side side,
                                      std::optional<std::uint32_t> sweep = std::nullopt) const {
    const bool is_learning = sweep && *sweep < learning_sweeps;
    return has(side) && !is_learning ? &part.tables[shift_table(side)] : nullptr;
  }

  /// What the prior means of a half-sweep have besides the features.
  struct OtherMeans {
    std::optional<std::uint32_t> sweep{};
    std::span<const double> common{};  ///< Empty for zero.
    const Factors* by_row = nullptr;
  };

  /// Those shifts, and what brings the prior mean of a row with few ratings most of the way to
  /// where it would be without any. So its first ratings refine that place. Not collective.
  [[nodiscard]] std::optional<Factors> prior_shifts(const Engine& engine, const Part& part,
                                                    Side side, const OtherMeans& others) const;

  /// The same for lists, where all the pairs that a new item has not had the time to get count
  /// against it: moves freshly fitted items with few ratings towards their places. They
  /// go further if they `are_new` for certain, and not just rare. Not collective.
  void lean_to_places(const Engine& engine, Part& part, bool are_new) const;

  /// Fits W and the shifts to rows that have just been updated. Collective.
  void update(Engine& engine, Part& part, Side side, std::uint32_t sweep) const;

  /// What rows without ratings are placed for.
  enum class Purpose {
    ratings,  ///< The offset is that of a random rating's row, which errors are measured on.
    lists,    ///< It is a random row's. A shift gets the usual length: its direction says the more.
  };

  /// At the end of a sweep, sets the offsets and the rows that have no ratings. Collective.
  void place_unrated(const Engine& engine, Part& part, Purpose purpose) const;

  /// Sets the vector and the bias of one row from its shift.
  void place(Part& part, Side side, std::size_t i) const;

  /// Which groups of features are in use, for the summary. Empty if there are none.
  [[nodiscard]] std::string describe(const Numbers& numbers) const;

 private:
  static constexpr std::uint32_t learning_sweeps = 3;

  [[nodiscard]] Point place_of(const Part& part, Side side, std::size_t i) const;

  std::size_t k_;
  PerSide<std::size_t> shift_tables_;
  PerSide<std::size_t> weight_tables_;
  PerSide<float> half_reliable_;  ///< So many ratings make a row half reliable.
  PerSide<std::size_t> groups_;
};

/// Refuses any features in `data`, as of no use with `setting`.
void refuse_features(const RatingSummary& data, const Setting& setting);

}  // namespace rankfold
