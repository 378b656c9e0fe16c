#pragma once

#include "comm/router.hpp"
#include "core/exact_sum.hpp"
#include "data/rating_view.hpp"

namespace rankfold {

/// One item of a user's history.
struct Pick {
  RowNumber item;
  float value;
  double time;   ///< NaN for none.
  Count length;  ///< Of the history.
};

/// The picks around one of an item's own, in one user's history.
struct Window {
  std::span<const RowNumber> items;
  std::size_t own;  ///< The place of the item itself,
  Range tied;       ///< and those of the picks at the same time.

  /// Nobody has more say than a user with 2,048 picks: each of these counts 2^−damping.
  int damping;
};

/// Which picks are each other's partners.
struct PartnerRule {
  /// Those at most so many steps apart in time. With none, those in one basket.
  std::size_t reach = 0;
  Count basket = 0;      ///< A longer history is dealt, by hash, into baskets of about this size.
  Count most_picks = 0;  ///< An item with more gets windows for about so many, chosen by hash.
};

/// What users have picked, for a component that counts and fits nothing. It hides the ranks, as an
/// Engine does. Every member is collective.
class Histories {
 public:
  /// With `only_likes`, a value of zero or less is no pick. It holds about `budget` bytes, or
  /// more in spillable Buffers.
  Histories(const Communicator& comm, RatingView by_user, Partition items, bool only_likes,
            Count budget)
      : comm_(comm),
        by_user_(by_user),
        items_(std::move(items)),
        only_likes_(only_likes),
        budget_(budget) {}

  [[nodiscard]] Count items() const { return items_.total(); }
  [[nodiscard]] Range own_items() const { return items_.range(comm_.rank()); }

  /// For each of so many bins, the sum of the picks' weights: bin_of(pick) returns a pair of a bin
  /// and a whole number.
  template <class BinOf>
  [[nodiscard]] std::vector<Count> histogram(std::size_t bins, BinOf bin_of) const {
    PerThread<std::vector<Count>> each;
    parallel_chunks(by_user_.matrix->size(), scan_length, [&](Range chunk, int thread) {
      each[thread].resize(bins);
      for_each_pick(chunk, [&, own = each[thread].data()](const Pick& pick, Count) {
        const auto [bin, weight] = bin_of(pick);
        own[bin] += weight;
      });
    });
    std::vector<Count> sums(bins);
    parallel_chunks(bins, 256, [&](Range some, int) {
      for (int thread = 0; thread < thread_count(); ++thread) {
        for (Count bin = some.begin; bin < std::min(some.end, each[thread].size()); ++bin)
          sums[bin] += each[thread][bin];
      }
    });
    comm_.sum_in_place(sums);
    return sums;
  }

  /// Calls take(i, note_of(pick)) for each pick, on the rank whose own item i it is of. The calls
  /// for one item come one after another, in no fixed order.
  template <class NoteOf, class Take>
  void tell_items(NoteOf note_of, Take take) const {
    struct Addressed {
      RowNumber item;
      decltype(note_of(Pick())) note;
    };
    Buffer<Addressed> letters;
    in_rounds(comm_, by_user_.matrix->size(), bulk_length(comm_), [&](Range round) {
      letters.resize_for_overwrite(round.size());
      parallel_chunks(round.size(), task_length, [&](Range some, int) {
        for (Count i = some.begin; i < some.end; ++i) letters[i].item = no_row;
        for_each_pick({round.begin + some.begin, round.begin + some.end},
                      [&](const Pick& pick, Count at) {
                        letters[at - round.begin] = {pick.item, note_of(pick)};
                      });
      });
      if (comm_.size() > 1) {
        letters = tell_owners(comm_, letters, [&](const Addressed& letter) {
          return letter.item == no_row ? comm_.rank() : items_.owner(letter.item);
        });
      }
      parallel_by_key(
          letters.size(), [&](std::size_t j) { return letters[j].item; },
          [&, first = own_items().begin](auto index, std::size_t count) {
            for (std::size_t j = 0; j < count; ++j) {
              const Addressed& letter = letters[index(j)];
              if (letter.item != no_row) take(letter.item - first, letter.note);
            }
          });
    });
  }

  [[nodiscard]] std::vector<double> sum(std::vector<ExactSum> terms) const {
    return comm_.sum(std::move(terms));
  }

  /// The number of picks of every item.
  [[nodiscard]] std::vector<RowNumber> all_counts() const;

  /// Calls visit(i, windows, thread) once for each own item i, on all threads. The windows come in
  /// no fixed order. `counts` are all_counts().
  void for_each_item(
      const PartnerRule& rule, std::span<const RowNumber> counts,
      const std::function<void(std::size_t, std::span<const Window>, int)>& visit) const;

 private:
  class Pass;

  /// Calls visit(pick, position) for those among some positions, in order. Not collective.
  template <class Visit>
  void for_each_pick(Range positions, Visit visit) const {
    const RatingMatrix& matrix = *by_user_.matrix;
    matrix.for_each(positions, [&](const Entry& entry, Count at) {
      if (!by_user_.has(at) || (only_likes_ && entry.value <= 0)) return;
      visit(Pick{entry.column, entry.value, matrix.times.or_none(at),
                 matrix.positions(entry.row - matrix.rows.begin).size()},
            at);
    });
  }

  Communicator comm_;
  RatingView by_user_;
  Partition items_;
  bool only_likes_;
  Count budget_;
};

}  // namespace rankfold
