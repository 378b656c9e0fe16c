#include "inference/unknown_tally.hpp"

#include "core/error.hpp"
#include "core/spelling.hpp"
#include "core/units.hpp"
#include "rankfold/options/data.hpp"

namespace rankfold {

void UnknownTally::add(std::span<const Entry> pairs) {
  pairs_ += pairs.size();
  unknown_.users += std::ranges::count(pairs, no_row, &Entry::row);
  unknown_.items += std::ranges::count(pairs, no_row, &Entry::column);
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

void UnknownTally::note(const Notifier& notify) const {
  if (unknown_.users + unknown_.items == 0) return;
  notify.warn(
      "of {}, {} had an unknown user and {} an unknown item; the average user or item stood in",
      plural(pairs_, "pair"), format_count(unknown_.users), format_count(unknown_.items));
}

}  // namespace rankfold
