#include "training/check/foresight.hpp"

#include "core/hash.hpp"
#include "data/merge.hpp"
#include "inference/predictor.hpp"
#include "platform/hushed.hpp"
#include "training/train.hpp"

namespace rankfold {
namespace {

double lot_of(const Entry& entry) { return hash_fraction(1, entry.row, entry.column); }

/// The same pairs on every rank, in a random order, under the model's numbers.
std::vector<Entry> sample_of_known(const Communicator& comm, const TrainedModel& model,
                                   const Ratings& fresh) {
  constexpr double wanted = 20000;
  const double share = wanted / static_cast<double>(fresh.summary.ratings);
  RenumberedRatings matched{fresh, {}};
  for (const Side side : both_sides)
    matched.numbers[side] = model.known.find(comm, side, fresh.ids[side].own_ids());
  std::vector<Entry> own;
  matched.in_rounds(comm, Count{1} << 16U, [&](std::span<const Entry> pairs) {
    std::ranges::copy_if(pairs, std::back_inserter(own), [&](const Entry& pair) {
      return pair.row != no_row && pair.column != no_row && lot_of(pair) < share &&
             (pair.value > 0 || !model.takes_counts());
    });
  });
  std::vector<Entry> all = comm.all_gather<Entry>(own);
  std::ranges::sort(all, {}, lot_of);
  return all;
}

}  // namespace

Foresight foresight_of(const Runtime& runtime, const TrainedModel& model, const Ratings& fresh) {
  const Communicator& comm = runtime.comm;
  std::vector<Entry> pairs = sample_of_known(comm, model, fresh);
  const std::size_t count = pairs.size();
  for (std::size_t i = 0; model.takes_counts() && i < count; ++i)
    pairs.push_back({pairs[i].row, pairs[(i + 1) % count].column});
  for (std::size_t i = 0; model.takes_counts() && i < count; ++i)
    pairs.push_back({pairs[(i + 1) % count].row, pairs[i].column});

  const Range mine = comm.share_of(pairs.size());
  std::vector<double> own;
  Predictor predictor(runtime, model, false);
  for (const Prediction& made :
       predictor.predict(std::span(pairs).subspan(mine.begin, mine.size()), {}, false))
    own.push_back(made.value);
  const std::vector<double> scores = comm.all_gather<double>(own);

  double sum = 0;
  double cases = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t next = (i + 1) % count;
    if (!model.takes_counts()) {
      sum += std::pow(scores[i] - pairs[i].value, 2);
    } else if (pairs[i].row != pairs[next].row && pairs[i].column != pairs[next].column) {
      const double lead = scores[i] + scores[next] - scores[count + i] - scores[2 * count + i];
      sum += lead > 0 ? 1 : lead == 0 ? 0.5 : 0;
    } else {
      continue;
    }
    ++cases;
  }
  return {model.takes_counts() ? sum / cases : std::sqrt(sum / cases), cases};
}

Foresight usual_foresight(const Runtime& runtime, const TrainedModel& model, double since) {
  constexpr double most_ratings = 2e6;
  constexpr Count fewest_ratings = 500;
  const Communicator& comm = runtime.comm;
  const Ratings& known = model.known.whole(comm);
  const RatingMatrix& all = known.by_user;
  const Count ratings = known.summary.ratings;
  if (!model.has_history() || ratings < fewest_ratings) return {};

  const auto is_late = [&](const Entry&, Count at) { return all.times.or_none(at) >= since; };
  const Count late = comm.sum(all.filtered(is_late).size());
  const bool by_time = late >= fewest_ratings / 5 && late <= ratings / 3;
  const auto part = [&](bool is_test) {
    return sample_of(comm, known, all.where([&](const Entry& entry, Count at) {
      return hash_fraction(2, entry.row, no_row) < most_ratings / static_cast<double>(ratings) &&
             (by_time ? is_late(entry, at) : hash_fraction(3, entry.row, entry.column) < 0.1) ==
                 is_test;
    }));
  };
  RatingsSource earlier("the earlier ratings",
                        [&](const Communicator&) { return LoadedRatings{part(false)}; });
  TrainRequest request{.ratings = &earlier};
  for (const auto& [name, text] : model.record.settings) request.options.set({name, text});
  if (!model.takes_counts()) request.options.set(option::no_interest());
  const Hushed hushed(runtime);
  return foresight_of(runtime, train(hushed.runtime, request).get(comm), part(true));
}

}  // namespace rankfold
