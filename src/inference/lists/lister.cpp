#include "inference/lists/lister.hpp"

#include "inference/lists/history_terms.hpp"

namespace rankfold {

TopItems stranger_search(const Runtime& runtime, const TrainedModel& model,
                         const ListOptions& options, Shelf& shelf) {
  const bool is_recent = !options.timeless && has_trend(model);
  return shelf.search(is_recent ? "stranger with trend" : "stranger",
                      stranger_scoring(runtime, model, is_recent));
}

std::vector<Scored> Lister::find(const Users& users, std::vector<PlaceTerms>* terms) {
  std::vector<Scored> all;
  if (terms != nullptr) terms->resize(users.barred.size() * top());
  score_.in_batches(users.rows, users.ratings, [&](const ListScore::Batch& batch) {
    const auto own = [some = batch.users](auto span) {
      return span.empty() ? span : span.subspan(some.begin, some.size());
    };
    std::vector<Scored> lists =
        best_.find(batch.queries, own(users.barred), own(users.own_items), batch.boosts());
    if (terms != nullptr)
      take_apart(batch, lists, std::span(*terms).subspan(batch.users.begin * top(), lists.size()));
    if (all.empty()) return all.swap(lists);
    all.insert(all.end(), lists.begin(), lists.end());
  });
  return all;
}

void Lister::take_apart(const ListScore::Batch& batch, std::span<const Scored> lists,
                        std::span<PlaceTerms> terms) const {
  const Scoring& scoring = best_.scoring();
  Renumbering items(listed(lists.size(), [&](Count at) { return lists[at].item; }));
  std::erase(items.distinct, no_row);
  const FactorTable rows = scoring.items(scoring.parts() - 1, items.distinct);
  const FactorTable& queries = batch.queries.back();
  PerThread<SparseSums<float>> each;
  parallel_for(batch.users.size(), [&](std::size_t user, int thread) {
    SparseSums<float>& boosts = each[thread];
    if (batch.terms != nullptr) batch.terms->boost(user, boosts);
    const float* query = queries.vector(user);
    for (Count at = user * top(); at < (user + 1) * top() && lists[at].item != no_row; ++at) {
      const RowView item = rows.row(items.index[at]);
      const float trend = scoring.weighs_boosts ? *item.extras : 1;
      PlaceTerms& place = terms[at];
      place.of_row = lists[at].score - trend * boosts.of(lists[at].item).sum;
      if (score_.is_for_tomorrow()) {
        // A blend multiplies the whole product, and so the part that is recent popularity too.
        const std::size_t last = rows.shape().k - 1;
        const float product = kernels::dot(query, item.vector, rows.stride());
        if (product != 0) place.of_row *= 1 - query[last] * item.vector[last] / product;
      }
      if (batch.terms == nullptr) continue;
      place.of_picks = batch.terms->boosts_of(user, lists[at].item, boosts);
      for (Reason& reason : place.of_picks) reason.contribution *= trend;
      if (!score_.is_next()) continue;
      std::ranges::copy(batch.terms->products_with(user, item.vector),
                        std::back_inserter(place.of_picks));
      place.of_row = 0;
    }
  });
}

}  // namespace rankfold
