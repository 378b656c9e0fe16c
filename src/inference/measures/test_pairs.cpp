#include "inference/measures/test_pairs.hpp"

#include "comm/router.hpp"
#include "core/error.hpp"
#include "core/spelling.hpp"
#include "core/units.hpp"
#include "rankfold/options/questions.hpp"

namespace rankfold {
namespace {

/// Whether each of this rank's test ratings is of a pair in `trained`.
std::vector<bool> find_seen(const Communicator& comm, const RenumberedRatings& test,
                            const KnownRatings& trained) {
  constexpr Count pairs_at_a_time = 16384;
  std::vector<bool> is_seen;
  test.in_rounds(comm, pairs_at_a_time, [&](std::span<const Entry> pairs) {
    std::vector<RowNumber> users(pairs.size());
    std::ranges::transform(pairs, users.begin(), &Entry::row);
    const Renumbering rows(users);
    const RatingMatrix rated = trained.ratings_of(comm, rows.distinct);
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      is_seen.push_back(std::ranges::binary_search(rated.columns_at(rated.positions(rows.index[i])),
                                                   pairs[i].column));
    }
  });
  return is_seen;
}

}  // namespace

TestPairs::TestPairs(const Communicator& comm, const Ratings& test, const std::string& name,
                     const KnownRatings& trained, bool include_seen)
    : matched_(std::make_unique<RenumberedRatings>(RenumberedRatings{test, {}})),
      name_(name),
      size_(test.summary.ratings) {
  for (const Side side : both_sides)
    matched_->numbers[side] = trained.find(comm, side, test.ids[side].own_ids());
  std::vector<bool> is_seen;
  if (trained.has_matrix()) {
    is_seen = find_seen(comm, *matched_, trained);
    seen_ = comm.sum(Count(std::ranges::count(is_seen, true)));
  } else if (test.summary.fingerprint == trained.summary().fingerprint) {
    seen_ = size_;
  }
  const Count seen = seen_.value_or(0);
  if (seen == 0 || include_seen) return;
  if (2 * seen > size_) {
    refuse(
        "{} of the {} in {} are also in the training data, so they would flatter the model; use "
        "ratings that were held out, or add {}",
        format_count(seen), plural(size_, "pair"), name, option::include_seen);
  }
  size_ -= seen;
  unseen_ = std::make_unique<Ratings>(Ratings{
      .ids = test.ids,
      .by_user = test.by_user.filtered([&](const Entry&, Count at) { return !is_seen[at]; }),
      .summary = test.summary});
  matched_ = std::make_unique<RenumberedRatings>(
      RenumberedRatings{*unseen_, std::move(matched_->numbers)});
}

void TestPairs::note(const Notifier& notify) const {
  if (!unseen_) return;
  notify.warn("left out {} of {} that the training data has too; {} keeps them",
              plural(seen_.value_or(0), "pair"), name_, option::include_seen);
}

}  // namespace rankfold
