#pragma once

#include "exchange/engine.hpp"
#include "models/part.hpp"

namespace rankfold {

/// A sweep's place in training, counted from zero.
struct Step {
  std::uint32_t stage = 0;
  std::uint32_t sweep = 0;
};

struct SweepLoss {
  double objective;  ///< What training lowers.
  double error;      ///< The training error, in the unit that Traits names.
};

/// How a model fits its rows to ratings. Every member runs on all ranks at once.
class Learning {
 public:
  virtual ~Learning() = default;

  /// Fills a part of zeros with the starting point of a stage.
  virtual void initialise(Engine& engine, Part& part, std::uint32_t stage) const = 0;

  /// After a warm start has copied an earlier model's rows: takes what it wants of that part's
  /// shared numbers.
  virtual void take_over(std::span<const double> /*earlier*/, Part& /*part*/) const {}

  virtual SweepLoss sweep(Engine& engine, Part& part, Step step) const = 0;

  /// Where the stages have means: makes `mean` that of `count` sweeps, which end with `latest`.
  virtual void add_to_mean(const Engine& /*engine*/, const Part& /*latest*/, Count /*count*/,
                           Part& /*mean*/) const {}

  /// For fold-in: fits the rows of `side` that have ratings in `engine`, with everything else in
  /// part `index` fixed. A loss that is not finite reports a row that could not be solved.
  virtual RowLoss fit_rows(Engine& engine, Side side, Part& part, std::size_t index) const = 0;

  /// Whether fit_rows() of the users needs only the items that they have rated, in a part with
  /// these shared numbers. Otherwise it needs all items.
  [[nodiscard]] virtual bool fits_users_from_their_items(std::span<const double> /*shared*/) const {
    return true;
  }

  /// What the summary should say about a trained part with these shared numbers, if anything.
  [[nodiscard]] virtual std::string describe(std::span<const double> /*shared*/) const {
    return {};
  }
};

}  // namespace rankfold
