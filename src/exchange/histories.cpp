// Each user's rank puts the history in order, and sends the owner of each item the stretch around
// that pick. Stretches that overlap go as one, so a rank gets no history twice. Where all of them
// would not fit the budget, the items take turns.

#include "exchange/histories.hpp"

#include <atomic>
#include "core/overflow.hpp"
#include "exchange/row_updater.hpp"
#include "kernels/sort.hpp"

namespace rankfold {
namespace {

/// What is said of each place of a stretch, beside its item. The damping takes the upper bits.
enum Mark : std::uint8_t { starts_stretch = 1, starts_moment = 2, has_window = 4 };
constexpr unsigned damping_shift = 3;

/// About what an item and its marks take once they have arrived.
constexpr Count bytes_per_place = 3;

/// The stretches of one round, packed and spillable.
class Arrival {
 public:
  Arrival(std::span<const RowNumber> items, std::span<const std::uint8_t> marks, Count all_items)
      : size_(items.size()), item_bits_(bits_for(all_items)) {
    std::atomic<unsigned> used = has_window;
    parallel_chunks(size_, scan_length, [&](Range some, int) {
      used |= std::reduce(&marks[some.begin], marks.data() + some.end, 0U, std::bit_or());
    });
    mark_bits_ = std::bit_width(used.load());
    bytes_ = Buffer<std::uint8_t>::spillable(round_up(size_, 8) * (item_bits_ + mark_bits_) / 8 +
                                             kernels::packing_slack);
    parallel_chunks(size_, task_length, [&](Range some, int) {
      const std::vector<std::uint32_t> wide(&marks[some.begin], marks.data() + some.end);
      kernels::pack_bits(items.subspan(some.begin, some.size()), item_bits_, bytes_.data(),
                         this->items(some.begin).first_bit);
      kernels::pack_bits(wide, mark_bits_, bytes_.data(), this->marks(some.begin).first_bit);
    });
  }

  [[nodiscard]] Count size() const { return size_; }
  [[nodiscard]] kernels::Bits items(Count from) const {
    return {bytes_.data(), from * item_bits_, item_bits_};
  }
  [[nodiscard]] kernels::Bits marks(Count from) const {
    return {bytes_.data(), round_up(size_, 8) * item_bits_ + from * mark_bits_, mark_bits_};
  }

  /// GCC drops a call that does nothing but prefetch, unless it has been inlined first.
  [[gnu::always_inline]] void prefetch(Count at) const {
    for (const kernels::Bits bits : {items(at), marks(at)})
      __builtin_prefetch(bits.bytes + bits.first_bit / 8);
  }

 private:
  Count size_;
  unsigned item_bits_;
  unsigned mark_bits_ = 0;
  Buffer<std::uint8_t> bytes_;
};

/// Stretches, and the rank that each place is for.
struct Stretches {
  std::vector<RowNumber> items;
  std::vector<std::uint8_t> marks;
  std::vector<int> ranks;
};

int damping_of(Count length) { return static_cast<int>(std::bit_width((length - 1) / 2048)); }

/// A pair's lot, which depends on nothing else.
std::uint64_t lot_of(RowNumber user, RowNumber item) {
  std::uint64_t lot = kernels::pack(user, item);
  for (int round = 0; round < 2; ++round) lot = (lot ^ (lot >> 32U)) * 0x9E3779B97F4A7C15U;
  return lot;
}

struct Step {
  double moment;  ///< Its time, or its basket.
  std::uint32_t lot;
  RowNumber item;

  bool operator<(const Step& that) const {
    return std::tie(moment, lot, item) < std::tie(that.moment, that.lot, that.item);
  }
};

}  // namespace

/// The turn of the items whose numbers leave one remainder.
class Histories::Pass {
 public:
  Pass(const Histories& all, const PartnerRule& rule, std::span<const RowNumber> counts, Count turn,
       Count turns)
      : all_(all), rule_(rule), counts_(counts), turn_(turn), turns_(turns) {}

  void gather() {
    const Communicator& comm = all_.comm_;
    const RatingMatrix& matrix = *all_.by_user_.matrix;
    // A pick may go to as many ranks as it has partners.
    const Count length = std::max({bulk_length(comm), Count{1} << 19U, matrix.size() / 1024}) /
                         std::min(comm.size(), 16);
    std::vector<Range> rounds = cut_by_work(matrix, {0, matrix.rows.size()}, length, 1);
    rounds.resize(comm.max(Count{rounds.size()}));
    for (const Range users : rounds) {
      const std::vector<Range> runs = cut_by_work(matrix, users, task_length / 8, 1);
      written_.resize(std::max(written_.size(), runs.size()));
      parallel_for(runs.size(), [&](std::size_t run, int thread) {
        Stretches& out = written_[run];
        out.items.clear();
        out.marks.clear();
        out.ranks.clear();
        write(runs[run], scratch_[thread], out);
      });
      send(std::span(written_).first(runs.size()));
    }
  }

  void visit(const std::function<void(std::size_t, std::span<const Window>, int)>& visit_item) {
    written_ = std::vector<Stretches>();
    const Range own = all_.own_items();
    Buffer<RowNumber> sizes(own.size());
    for_each_window({0, own.size()}, [&](Count item, Count) { ++std::atomic_ref(sizes[item]); });
    std::vector<Count> firsts;
    running_sums(own.size(), [&](Count item) { return sizes[item]; }, firsts);

    // A counting sort of the places with windows, for a range of items at a time.
    Count at_a_time = 0;
    for (const Arrival& arrival : arrivals_) at_a_time += arrival.size() / 32;
    at_a_time = std::max(at_a_time, 8 * bulk_length(all_.comm_));
    Buffer<Count> sorted(std::min(at_a_time, firsts.back()));
    for (Range some; some.end < own.size();) {
      const Count first = firsts[some.begin = some.end];
      some.end = std::max<Count>(
          some.begin + 1, std::ranges::upper_bound(firsts, first + at_a_time) - firsts.begin() - 1);
      sorted.resize_for_overwrite(firsts[some.end] - first);
      for_each_window(some, [&](Count item, Count place) {
        sorted[firsts[item] - first + --std::atomic_ref(sizes[item])] = place;
      });
      parallel_chunks(some.size(), 8, [&](Range items, int thread) {
        for (Count i = some.begin + items.begin; i < some.begin + items.end; ++i) {
          if (!is_in_turn(own.begin + i)) continue;
          const std::span places(sorted.data() + (firsts[i] - first), firsts[i + 1] - firsts[i]);
          visit_item(i, windows_at(places, scratch_[thread]), thread);
        }
      });
    }
  }

 private:
  struct Scratch {
    std::vector<Step> steps;
    std::vector<std::uint64_t> chosen;  ///< A rank, and a place in the history.
    std::vector<Window> windows;
    std::vector<Range> extents;  ///< Of each window in its arrival.
    Buffer<RowNumber> items;
  };

  [[nodiscard]] bool is_in_turn(Count item) const { return turns_ == 1 || item % turns_ == turn_; }

  void write(Range users, Scratch& scratch, Stretches& out) const {
    const RatingMatrix& matrix = *all_.by_user_.matrix;
    std::vector<Step>& steps = scratch.steps;
    Count user = users.begin;
    const auto finish_user = [&] {
      const Count length = matrix.positions(user++).size();
      if (steps.size() > 1) write_history(scratch, damping_of(length), out);
      steps.clear();
    };
    all_.for_each_pick(matrix.positions(users), [&](const Pick& pick, Count at) {
      while (at >= matrix.offsets[user + 1]) finish_user();
      const std::uint64_t lot = lot_of(static_cast<RowNumber>(matrix.rows.begin + user), pick.item);
      const double moment =
          rule_.reach == 0
              ? static_cast<double>(
                    (((lot >> 8U) & 0xFFFFFFU) * divide_up(pick.length, rule_.basket)) >> 24U)
          : std::isnan(pick.time) ? -HUGE_VAL
                                  : pick.time;
      steps.push_back({moment, kernels::major_of(lot), pick.item});
    });
    if (!users.empty()) finish_user();
  }

  void write_history(Scratch& scratch, int damping, Stretches& out) const {
    std::vector<Step>& steps = scratch.steps;
    if (rule_.reach > 0) {
      std::sort(steps.begin(), steps.end());
      return write_stretches(steps, rule_.reach, damping, scratch.chosen, out);
    }
    if (!std::ranges::is_sorted(steps, {}, &Step::moment))
      std::ranges::sort(steps, {}, &Step::moment);
    for (auto first = steps.begin(); first != steps.end();) {
      const auto end =
          std::ranges::upper_bound(first, steps.end(), first->moment, {}, &Step::moment);
      write_stretches({first, end}, steps.size(), damping, scratch.chosen, out);
      first = end;
    }
  }

  /// Writes what lies within `reach` of the steps that get a window.
  void write_stretches(std::span<const Step> steps, std::size_t reach, int damping,
                       std::vector<std::uint64_t>& chosen, Stretches& out) const {
    chosen.clear();
    for (std::size_t at = 0; at < steps.size(); ++at) {
      const Step& step = steps[at];
      if (is_in_turn(step.item) && (Count{step.lot} * counts_[step.item]) >> 32U < rule_.most_picks)
        chosen.push_back(kernels::pack(all_.items_.owner(step.item), at));
    }
    if (all_.comm_.size() > 1) std::ranges::sort(chosen);
    int rank = -1;
    std::size_t end = 0;  // Of what that rank has got.
    for (const std::uint64_t one : chosen) {
      const std::size_t at = kernels::minor_of(one);
      const std::size_t first = at - std::min(at, reach);
      const auto owner = static_cast<int>(kernels::major_of(one));
      unsigned start = 0;
      if (std::exchange(rank, owner) != owner || first > end) {
        start = starts_stretch | starts_moment;
        end = first;
      }
      for (; end < std::min(at + reach + 1, steps.size()); ++end, start = 0) {
        if (start == 0 && steps[end].moment != steps[end - 1].moment) start = starts_moment;
        out.items.push_back(steps[end].item);
        out.marks.push_back(start | (damping << damping_shift));
        out.ranks.push_back(rank);
      }
      out.marks[out.marks.size() - (end - at)] |= has_window;
    }
  }

  void send(std::span<const Stretches> pieces) {
    std::vector<Count> starts;
    running_sums(pieces.size(), [&](Count i) { return pieces[i].items.size(); }, starts);
    const auto joined = [&]<class T>(std::vector<T> Stretches::* field) {
      Buffer<T> all(starts.back());
      parallel_for(pieces.size(), [&](std::size_t i, int) {
        std::ranges::copy(pieces[i].*field, all.data() + starts[i]);
      });
      return all;
    };
    Buffer<RowNumber> items = joined(&Stretches::items);
    Buffer<std::uint8_t> marks = joined(&Stretches::marks);
    if (all_.comm_.size() > 1) {
      const Buffer<int> ranks = joined(&Stretches::ranks);
      const Router router(all_.comm_, ranks.size(), [&](std::size_t i) { return ranks[i]; });
      items = router.send([&](std::size_t i) { return items[i]; });
      marks = router.send([&](std::size_t i) { return marks[i]; });
    }
    arrivals_.emplace_back(items, marks, all_.items());
  }

  /// Calls use(i, place) for each window of some own items i, on all threads. A place is the number
  /// of an arrival, and a position in it.
  template <class Use>
  void for_each_window(Range some, Use use) const {
    const Count first = all_.own_items().begin;
    for (std::size_t round = 0; round < arrivals_.size(); ++round) {
      const Arrival& arrival = arrivals_[round];
      parallel_chunks(arrival.size(), task_length, [&](Range chunk, int) {
        std::array<RowNumber, task_length> items;
        kernels::unpack_bits(arrival.items(chunk.begin), {items.data(), chunk.size()});
        const kernels::Bits marks = arrival.marks(chunk.begin);
        std::array<std::uint16_t, task_length> found;
        Count count = 0;
        for (Count j = 0; j < chunk.size(); ++j) {
          found[count] = j;
          count += items[j] - (first + some.begin) < some.size() ? 1 : 0;
        }
        for (const Count j : std::span(found).first(count)) {
          if ((marks[j] & has_window) != 0)
            use(items[j] - first, kernels::pack(round, chunk.begin + j));
        }
      });
    }
  }

  /// They last until the next call with this `scratch`.
  std::span<const Window> windows_at(std::span<const Count> places, Scratch& scratch) const {
    const auto arrival_of = [&](std::size_t n) { return &arrivals_[kernels::major_of(places[n])]; };
    constexpr std::size_t ahead = 8;
    scratch.windows.clear();
    scratch.extents.clear();
    Count total = 0;
    for (std::size_t n = 0; n < places.size(); ++n) {
      if (n + ahead < places.size())
        arrival_of(n + ahead)->prefetch(kernels::minor_of(places[n + ahead]));
      const Count at = kernels::minor_of(places[n]);
      const kernels::Bits marks = arrival_of(n)->marks(0);
      const auto extent = [&](Mark bound, Range limits) {
        Range found{at, at + 1};
        while (found.begin > limits.begin && (marks[found.begin] & bound) == 0) --found.begin;
        while (found.end < limits.end && (marks[found.end] & bound) == 0) ++found.end;
        return found;
      };
      const Count size = arrival_of(n)->size();
      const Count reach = rule_.reach > 0 ? rule_.reach : size;
      const Range all =
          extent(starts_stretch, {at - std::min(at, reach), std::min(at + reach + 1, size)});
      const Range tied = rule_.reach > 0 ? extent(starts_moment, all) : all;
      scratch.windows.push_back({{},
                                 at - all.begin,
                                 {tied.begin - all.begin, tied.end - all.begin},
                                 static_cast<int>(marks[at] >> damping_shift)});
      total += scratch.extents.emplace_back(all).size();
    }
    scratch.items.resize_for_overwrite(total + 16);
    RowNumber* next = scratch.items.data();
    for (std::size_t n = 0; n < places.size(); ++n) {
      const Range all = scratch.extents[n];
      if (const std::size_t later = n + ahead; later < places.size()) {
        for (const Count end : {scratch.extents[later].begin, scratch.extents[later].end})
          arrival_of(later)->prefetch(end);
      }
      // Whole vectors are the quickest to unpack.
      const Count length = std::min(round_up(all.size(), 16), arrival_of(n)->size() - all.begin);
      kernels::unpack_bits(arrival_of(n)->items(all.begin), {next, length});
      scratch.windows[n].items = {std::exchange(next, next + all.size()), all.size()};
    }
    return scratch.windows;
  }

  const Histories& all_;
  const PartnerRule& rule_;
  std::span<const RowNumber> counts_;
  Count turn_;
  Count turns_;
  PerThread<Scratch> scratch_;
  std::vector<Stretches> written_;
  std::vector<Arrival> arrivals_;
};

std::vector<RowNumber> Histories::all_counts() const {
  Buffer<RowNumber> own(own_items().size());
  tell_items([](const Pick&) { return true; }, [&](Count item, bool) { ++own[item]; });
  return comm_.all_gather<RowNumber>(own);
}

void Histories::for_each_item(
    const PartnerRule& rule, std::span<const RowNumber> counts,
    const std::function<void(std::size_t, std::span<const Window>, int)>& visit) const {
  const Range own = own_items();
  const Count windows = parallel_sum(own.size(), task_length, [&](Range some) {
    Count sum = 0;
    for (Count i = some.begin; i < some.end; ++i)
      sum += std::min<Count>(counts[own.begin + i], rule.most_picks);
    return sum;
  });
  const Count places = comm_.max(windows) * (rule.reach > 0 ? 2 * rule.reach + 1 : rule.basket);
  // Each turn reads all histories, so beyond a few the stretches rather go to scratch files. They
  // are read in no order, so only as many as the kernel can cache.
  constexpr Count most_turns = 16;
  const Count wanted = std::max(comm_.max(by_user_.matrix->size()), places / most_turns + 1);
  const Count bytes =
      comm_.min(std::max(budget_, std::min(wanted * bytes_per_place, cache_at_hand())));
  const Count room = std::max(bytes / bytes_per_place, Count{1} << 16U);
  const Count turns = comm_.sum(by_user_.matrix->size()) <= room ? 1 : divide_up(places + 1, room);
  for (Count turn = 0; turn < turns; ++turn) {
    Pass pass(*this, rule, counts, turn, turns);
    pass.gather();
    pass.visit(visit);
  }
}

}  // namespace rankfold
