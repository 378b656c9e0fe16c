#pragma once

#include "training/search/trials.hpp"

namespace rankfold {

/// Moves from one setting to ever better ones, an option at a time. Every member is collective.
class Descent {
 public:
  /// It tries `start`, and from then on nothing new once `trials` number `limit`.
  Descent(Trials& trials, Settings start, Count limit)
      : trials_(trials), limit_(limit), best_(std::move(start)), error_(trials.error(best_)) {}

  [[nodiscard]] const Settings& best() const { return best_; }
  [[nodiscard]] double error() const { return error_; }

  void set_limit(Count limit) { limit_ = limit; }

  /// Looks for the best value of one of `all`, going outwards by `stride` places of a LineSearch.
  /// Stages do not affect each other, so one trial serves the searches of all.
  void vary(const Hyperparameter& searched, std::span<const Hyperparameter> all, int stride);

  /// The same for the half-life of ratings that `span` so many seconds. None competes too.
  void vary_half_life(double span);

  /// Doubles the factors for as long as that is worth it and `is_possible`. True if it did.
  bool add_factors(Measure measure, const std::function<bool(const Settings&)>& is_possible);

 private:
  [[nodiscard]] bool may_try(const Settings& settings) const {
    return trials_.size() < limit_ || trials_.has_tried(settings);
  }

  /// Moves there, if it may be tried and is better.
  void consider(const Settings& settings);

  /// The best setting's values, or where it leaves them to training, those that the model expects.
  [[nodiscard]] std::vector<double> values_of(const Hyperparameter& option) const;

  Trials& trials_;
  Count limit_;
  Settings best_;
  double error_;
};

}  // namespace rankfold
