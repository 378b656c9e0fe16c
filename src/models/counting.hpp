#pragma once

#include "data/feedback.hpp"
#include "models/method.hpp"

namespace rankfold {

/// What a fold-in has done to a model's ratings.
struct RatingsChange {
  bool is_dated;    ///< Some fresh ratings have times.
  bool is_cut;      ///< Some have gone.
  bool fits_items;  ///< Some are of items that had none in training.
};

/// A component that counts picks in one pass, and fits nothing. Its users have no factors.
class Counting : public Method {
 public:
  /// Adds the histories, which span these `times`, to what `part` has counted.
  virtual void count(const Histories& histories, const TimeSummary& times, Part& part) const = 0;

  /// Whether a fold-in with this change has to count.
  [[nodiscard]] virtual bool is_outdated_by(const RatingsChange& change) const = 0;

  /// The time up to which a part with these numbers has counted, if it must not count a pick twice.
  [[nodiscard]] virtual double present(const Numbers& /*numbers*/) const { return NAN; }

  [[nodiscard]] const Counting* counting() const final { return this; }

  void initialise(Engine& /*engine*/, Part& /*part*/, std::uint32_t /*stage*/) const final {}
  SweepLoss sweep(Engine& engine, Part& part, Step /*step*/) const final {
    count(engine.histories(only_likes), trained_on, part);
    return {};
  }
  RowLoss fit_rows(Engine& /*engine*/, Side /*side*/, Part& /*part*/,
                   std::size_t /*index*/) const final {
    return {};
  }

  bool only_likes;  ///< As for Histories.
  TimeSummary trained_on;

 protected:
  Counting(Feedback feedback, const TimeSummary& times)
      : Method(PartLayout(0)), only_likes(feedback == Feedback::counts), trained_on(times) {
    layout.add_biases({});
  }
};

}  // namespace rankfold
