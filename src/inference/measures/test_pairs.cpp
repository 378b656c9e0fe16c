#include "inference/measures/test_pairs.hpp"

#include "comm/router.hpp"
#include "core/error.hpp"
#include "core/spelling.hpp"
#include "core/units.hpp"
#include "rankfold/options/questions.hpp"

namespace rankfold {
namespace {

/// Whether each of this rank's test ratings is of a pair in `trained`. Each own user's `activity`
/// is found on the way.
Buffer<bool> find_seen(const Communicator& comm, const RenumberedRatings& test,
                       const KnownRatings& trained, std::span<Count> activity) {
  const RatingMatrix& matrix = test.ratings.by_user;
  Buffer<bool> is_seen(matrix.size());
  Range done;
  // So few users' ratings are fetched at a time, however few test ratings each has.
  test.in_rounds(comm, 2 * task_length * thread_count(), [&](std::span<const Entry> pairs) {
    done = {done.end, done.end + pairs.size()};
    const auto user_at = [&](Count at) -> Count {
      return std::ranges::upper_bound(matrix.offsets, at) - matrix.offsets.begin() - 1;
    };
    const Range users =
        done.empty() ? Range{} : Range{user_at(done.begin), user_at(done.end - 1) + 1};
    const RatingMatrix rated =
        trained.ratings_of(comm, {test.numbers.users.data() + users.begin, users.size()});
    for (Count i = 0; i < users.size(); ++i) activity[users.begin + i] = rated.positions(i).size();
    matrix.parallel_for_each(done, [&](const Entry& entry, Count at) {
      const Range own = rated.positions(entry.row - matrix.rows.begin - users.begin);
      is_seen[at] =
          std::ranges::binary_search(rated.columns_at(own), pairs[at - done.begin].column);
    });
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
  Buffer<bool> is_seen;
  if (trained.has_matrix()) {
    activity_ = Buffer<Count>(test.by_user.rows.size());
    is_seen = find_seen(comm, *matched_, trained, activity_);
    seen_ = comm.sum(parallel_sum(is_seen.size(), 8 * task_length, [&](Range some) {
      return Count(std::count(is_seen.data() + some.begin, is_seen.data() + some.end, true));
    }));
  } else if (test.summary.fingerprint == trained.summary().fingerprint) {
    seen_ = size_;
  }
  const Count seen = seen_.value_or(0);
  if (seen == 0 || include_seen) return;
  // After the training period, such pairs are repeats and no mistake.
  const bool is_later = trained.summary().has_times() && test.summary.has_times() &&
                        test.summary.times.earliest > trained.summary().times.latest;
  if (seen == size_ || (2 * seen > size_ && !is_later)) {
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

Count TestPairs::since(const Communicator& comm, double time) const {
  const RatingTimes& times = matched_->ratings.by_user.times;
  return comm.sum(parallel_sum(times.size(), scan_length, [&](Range chunk) {
    Count count = 0;
    for (Count at = chunk.begin; at < chunk.end; ++at) count += times[at] >= time ? 1 : 0;
    return count;
  }));
}

Buffer<Count> TestPairs::activity(const Communicator& comm, const KnownRatings& trained) const {
  return trained.has_matrix() ? activity_
                              : trained.counts_of(comm, Side::users, matched_->numbers.users);
}

void TestPairs::note(const Notifier& notify) const {
  if (!unseen_) return;
  notify.warn("left out {} of {} that the training data has too; {} keeps them",
              plural(seen_.value_or(0), "pair"), name_, option::include_seen);
}

}  // namespace rankfold
