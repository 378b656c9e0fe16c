#pragma once

// Users and items that a model comes to know by their features. All is collective.

#include "inference/trained_model.hpp"
#include "ingest/selection.hpp"
#include "ingest/side_features.hpp"

namespace rankfold {

/// A table of features, as a model took the one that it was trained with.
struct FreshFeatures {
  FeatureTable table;
  Buffer<RowNumber> numbers;  ///< In the model, of each feature of the table that this rank owns.

  /// Refuses a model that was trained without features of `side`.
  FreshFeatures(const Runtime& runtime, const TrainedModel& model, const Input& input, Side side,
                const Cut& cut = {});
};

/// Where rows start that a part lacks: from their features, or else as the average one.
class NewRows {
 public:
  /// `features` has a row for each, with the model's numbers as its columns, or is null.
  NewRows(const Runtime& runtime, const TrainedModel& model, std::size_t index, Side side,
          const RatingMatrix* features);

  /// Sets row `at` of the side's tables in `part` from row i of the features. Not collective.
  void start(std::size_t i, Part& part, std::size_t at) const;

  /// Puts a row of `part` back where it started. Not collective.
  void restart(Part& part, std::size_t at) const;

 private:
  Side side_;
  const RatingMatrix* features_;
  RowView average_;
  const FeaturePrior* prior_ = nullptr;  ///< Null if the part takes no features.
  FactorTable shifts_;
};

}  // namespace rankfold
