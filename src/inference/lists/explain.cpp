// A row that solves A u = Σ t_j v_j gives item i the score Σ t_j (A⁻¹ v_i) · v_j: one term for each
// rated item (Hu, Koren and Volinsky 2008).

#include "inference/lists/explain.hpp"

#include "core/parallel.hpp"
#include "inference/fold_in/user_fit.hpp"
#include "models/common/ridge_explainer.hpp"

namespace rankfold {
namespace {

/// Training stops short of the exact solution, so the terms miss the score a little. Each takes a
/// share of the gap in proportion to its size.
void close_gap(std::span<float> terms, double total) {
  double sum = 0;
  double size = 0;
  for (const float term : terms) {
    sum += term;
    size += std::abs(term);
  }
  for (float& term : terms) {
    const double share = size > 0 ? std::abs(term) / size : 1 / static_cast<double>(terms.size());
    term = static_cast<float>(term + share * (total - sum));
  }
}

void keep_largest(std::span<const float> terms, std::span<const RowNumber> items,
                  std::span<Reason> out) {
  std::vector<Reason> all(terms.size());
  for (std::size_t j = 0; j < terms.size(); ++j) all[j] = {items[j], terms[j]};
  std::ranges::partial_sort_copy(all, out, [](const Reason& a, const Reason& b) {
    return a.contribution > b.contribution || (a.contribution == b.contribution && a.item < b.item);
  });
}

/// Explains the lists of one slice of users.
class SliceExplainer {
 public:
  SliceExplainer(const TrainedModel& model, const MadeLists& made, const RatingSlice& slice)
      : model_(model), made_(made), slice_(slice), terms_(slice.ratings.size() * made.top) {
    std::vector<RowNumber> items;
    for (const Scored& place :
         made.lists.subspan(slice.users.begin * made.top, slice.users.size() * made.top))
      items.push_back(place.item);
    listed_ = Renumbering(items);
    std::erase(listed_.distinct, no_row);
  }

  /// Adds the terms of the model's part `index`, whose rows of the users are `users`. Collective.
  void add(const Runtime& runtime, std::size_t index, const FactorTable& users,
           const Explainer& explainer, float weight) {
    const FactorTable rated = model_.parts->rows(runtime, {index, Side::items}, slice_.items);
    const FactorTable listed = model_.parts->rows(runtime, {index, Side::items}, listed_.distinct);
    parallel_for(slice_.users.size(), [&](std::size_t i, int) {
      const Range positions = slice_.ratings.positions(i);
      const std::size_t size = positions.size();
      if (size == 0) return;
      const RowView user = users.row(slice_.users.begin + i);
      auto places = std::span(listed_.index).subspan(i * made_.top, made_.top);
      places = places.first(std::ranges::find(places, listed.size()) - places.begin());
      std::vector<float> terms(places.size() * size);
      explainer.terms({.user = user,
                       .rated = rated,
                       .rated_places = slice_.ratings.columns_at(positions),
                       .ratings = {&slice_.ratings.values.floats[positions.begin], size},
                       .times = slice_.ratings.times.read(positions),
                       .listed = listed,
                       .listed_places = places},
                      terms);
      for (std::size_t place = 0; place < places.size(); ++place) {
        const std::span own = std::span(terms).subspan(place * size, size);
        float factor = weight;
        if (made_.order != RankBy::rating) {
          // A blend or a trend multiplies the interest, and so each of its terms.
          const float product =
              kernels::dot(user.vector, listed.vector(places[place]), users.stride());
          close_gap(own, product);
          const float score = made_.terms[(slice_.users.begin + i) * made_.top + place].of_row;
          if (product != 0) factor = score / product;
        }
        const std::span sums = terms_of(i, place);
        for (std::size_t j = 0; j < size; ++j) sums[j] += factor * own[j];
      }
    });
  }

  void finish(std::size_t count, std::span<Reason> reasons) {
    parallel_for(slice_.users.size(), [&](std::size_t i, int) {
      const std::size_t user = slice_.users.begin + i;
      const auto rated = made_.ratings.columns_at(made_.ratings.positions(user));
      for (std::size_t place = 0; place < made_.top; ++place) {
        const std::span terms = terms_of(i, place);
        for (const Reason& more : made_.terms[user * made_.top + place].of_picks) {
          const auto found = std::ranges::lower_bound(rated, more.item);
          if (found != rated.end() && *found == more.item)
            terms[found - rated.begin()] += more.contribution;
        }
        keep_largest(terms, rated, reasons.subspan((user * made_.top + place) * count, count));
      }
    });
  }

 private:
  std::span<float> terms_of(std::size_t i, std::size_t place) {
    const Range positions = slice_.ratings.positions(i);
    return std::span(terms_).subspan(positions.begin * made_.top + place * positions.size(),
                                     positions.size());
  }

  const TrainedModel& model_;
  const MadeLists& made_;
  const RatingSlice& slice_;
  Renumbering listed_;
  std::vector<float> terms_;
};

}  // namespace

std::vector<Reason> explain(const Runtime& runtime, const TrainedModel& model,
                            const MadeLists& made, std::size_t count) {
  // Unless lists go by the rating, their last part is a model of counts, and it alone explains.
  // What comes next owes nothing to the user's row.
  const std::vector<std::size_t> parts = scored_parts(model, made.order);
  const Range used{made.order == RankBy::rating ? 0 : parts.size() - 1,
                   made.order == RankBy::next ? parts.size() - 1 : parts.size()};
  std::vector<std::unique_ptr<Explainer>> explainers;
  for (Count p = used.begin; p < used.end; ++p) {
    auto& explainer = explainers.emplace_back(
        model.specs[parts[p]].method.explainer(model.parts->numbers(parts[p])));
    if (!explainer)
      explainer = ridge_explainer(made.order == RankBy::rating ? model.record.trained_on.mean : 0);
  }

  std::vector<Reason> reasons(made.lists.size() * count);
  const Count row_bytes = made.users.back().shape().bytes() + 2 * made.top * sizeof(float);
  in_slices(runtime, made.ratings, row_bytes, [&](const RatingSlice& slice) {
    SliceExplainer lists(model, made, slice);
    for (Count p = used.begin; p < used.end; ++p) {
      lists.add(runtime, parts[p], made.users[p], *explainers[p - used.begin],
                1 / static_cast<float>(used.size()));
    }
    lists.finish(count, reasons);
  });
  return reasons;
}

}  // namespace rankfold
