#include "inference/unknown_tally.hpp"

#include <atomic>

#include "core/bins.hpp"
#include "core/error.hpp"
#include "core/hash.hpp"
#include "core/spelling.hpp"
#include "core/units.hpp"
#include "rankfold/options/data.hpp"

namespace rankfold {

void UnknownTally::add(std::span<const Entry> pairs) {
  pairs_ += pairs.size();
  parallel_chunks(pairs.size(), task_length, [&](Range chunk, int) {
    const auto some = pairs.subspan(chunk.begin, chunk.size());
    std::atomic_ref(unknown_.users) += std::ranges::count(some, no_row, &Entry::row);
    std::atomic_ref(unknown_.items) += std::ranges::count(some, no_row, &Entry::column);
  });
}

void UnknownTally::finish(const Communicator& comm) {
  pairs_ = comm.sum(pairs_);
  for (const Side side : both_sides) unknown_[side] = comm.sum(unknown_[side]);
}

void UnknownTally::refuse_mismatch(const std::string& input) const {
  const bool no_user = unknown_.users == pairs_;
  const bool no_item = unknown_.items == pairs_;
  if (!no_user && !no_item) return;
  refuse(
      "none of the {} in {} are known to the model; check the order of the columns ({}) and how "
      "the ids are written{}",
      no_user && no_item ? "users or items" : name_of(no_user ? Side::users : Side::items), input,
      option::columns, no_user && no_item ? "" : ", or add them with fold-in");
}

void UnknownTally::note(const Notifier& notify, bool takes_counts) const {
  if (unknown_.users + unknown_.items == 0) return;
  notify.warn("of {}, {} had an unknown user and {} an unknown item; {}", plural(pairs_, "pair"),
              format_count(unknown_.users), format_count(unknown_.items),
              takes_counts ? "the average user stood in, and an unknown item scores -1"
                           : "the average user or item stood in");
}

void Newcomers::add(const IdList& ids, std::span<const RowNumber> rows) {
  has_known_ = has_known_ || std::cmp_less(std::ranges::count(rows, no_row), rows.size());
  for (std::size_t i = 0; !has_known_ && i < ids.size() && hashes_.size() <= most_newcomers; ++i) {
    hashes_.insert(hash_bytes(ids[i]));
    has_fraction_ = has_fraction_ || (ids[i].ends_with(".0") &&
                                      ids[i].find_first_not_of("0123456789") == ids[i].size() - 2);
  }
}

// A program may well ask about all items for a few new users. A file with those is seldom meant.
bool Newcomers::are_a_mismatch(const Communicator& comm, const Input& input, Count pairs) const {
  if (comm.any(has_known_)) return false;
  const std::vector<Count> all =
      comm.all_gather<Count>(std::vector(hashes_.begin(), hashes_.end()));
  const Count distinct = std::set(all.begin(), all.end()).size();
  return comm.any(has_fraction_) || distinct > most_newcomers ||
         (std::holds_alternative<Files>(input) && distinct > 1 && pairs > most_newcomers);
}

}  // namespace rankfold
