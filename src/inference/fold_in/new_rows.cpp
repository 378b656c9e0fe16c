#include "inference/fold_in/new_rows.hpp"

#include "core/error.hpp"
#include "exchange/row_updater.hpp"
#include "inference/fold_in/user_fit.hpp"
#include "models/common/feature_prior.hpp"
#include "solvers/row_sums.hpp"

namespace rankfold {
namespace {

FeatureSchema stored_schema(const TrainedModel& model, Side side) {
  const FeatureSummary& stored = model.record.trained_on.features[side];
  if (stored.count == 0) {
    refuse("{} knows no features of {}; train it with {}", model.name, name_of(side),
           features_option(side));
  }
  return FeatureSchema::from_json(stored.schema);
}

}  // namespace

FreshFeatures::FreshFeatures(const Runtime& runtime, const TrainedModel& model, const Input& input,
                             Side side, const Cut& cut)
    : table(without_forgotten(runtime.comm,
                              load_features(runtime.comm, input, side, stored_schema(model, side)),
                              side, cut)),
      numbers(weigh_features(runtime.comm, table, model.known.feature_names(runtime.comm, side),
                             model.record.trained_on.features[side].ids)) {
  note_skipped(runtime.notify, {.totals = table.totals});
  if (runtime.comm.any(table.matrix.by_user.size() > 0)) return;
  runtime.notify.warn("the model knows none of the features in {}; check how they are written",
                      name_of(input));
}

NewRows::NewRows(const Runtime& runtime, const TrainedModel& model, std::size_t index, Side side,
                 const RatingMatrix* features)
    : side_(side), features_(features), average_(model.parts->fallbacks(index)[side].row(0)) {
  const FeaturePrior* prior = model.specs[index].method.feature_prior();
  if (prior == nullptr || !prior->has(side)) return;
  prior_ = prior;
  if (features == nullptr) return;
  const RowShape shape = model.specs[index].tables[prior->shift_table(side)].shape;
  shifts_ = FactorTable(shape, features->rows.size());
  FusedSolver sums([&] { return std::make_unique<NeighbourSum>(shape, true); });
  in_slices(runtime, *features, shape.bytes(), [&](const RatingSlice& slice) {
    const FactorTable weights =
        model.parts->rows(runtime, {index, prior->weight_table(side)}, slice.items);
    for (Count i = 0; i < slice.users.size(); ++i) {
      const Range own = slice.ratings.positions(i);
      const Count row = slice.users.begin + i;
      sums.solve({0, row, own.size(), shifts_.vector(row), shifts_.extras(row)},
                 {slice.ratings.values, own, weights, slice.ratings.columns_at(own)});
    }
  });
}

void NewRows::start(std::size_t i, Part& part, std::size_t at) const {
  part[side_].set_row(at, average_);
  if (prior_ == nullptr || features_ == nullptr || features_->positions(i).empty()) return;
  part.tables[prior_->shift_table(side_)].set_row(at, shifts_.row(i));
  prior_->place(part, side_, at);
}

void NewRows::restart(Part& part, std::size_t at) const {
  part[side_].set_row(at, average_);
  if (prior_ == nullptr) return;
  const Factors& shifts = part.tables[prior_->shift_table(side_)];
  const bool has_features = shifts.extras(at)[0] != 0 ||
                            std::ranges::any_of(std::span(shifts.vector(at), shifts.stride()),
                                                [](float x) { return x != 0; });
  if (has_features) prior_->place(part, side_, at);
}

}  // namespace rankfold
