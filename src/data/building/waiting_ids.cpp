#include "data/building/waiting_ids.hpp"

#include <algorithm>

#include "comm/router.hpp"
#include "core/bins.hpp"
#include "core/error.hpp"
#include "core/hash.hpp"

namespace rankfold {

Count WaitingIds::shelf_for(std::uint64_t hash) const {
  return Count{bucket_of(hash)} * ranks_ * shelf_count / bucket_count;
}

Buffer<RowNumber> WaitingIds::intern(const IdList& ids, std::span<const Count> counts) {
  static_assert(table_count <= 256);
  Buffer<std::uint8_t> tables(ids.size());
  parallel_steps(ids.size(), [&](Count i) {
    const std::uint64_t hash = hash_bytes(ids[i]);
    tables[i] = (hash * shelf_count + shelf_for(hash) % shelf_count) % table_count;
  });
  const Bins bins(ids.size(), table_count, [&](std::size_t i) { return tables[i]; });
  // Each thread fills a run of this, where it would share every cache line of the tickets.
  Buffer<RowNumber> sorted(ids.size());
  parallel_chunks(table_count, ids.size() < task_length ? table_count : 1, [&](Range some, int) {
    for (Count t = some.begin; t < some.end; ++t) {
      Table& table = tables_[t];
      for (Count slot = bins.range(t).begin; slot < bins.range(t).end; ++slot) {
        const std::uint32_t i = bins.order[slot];
        const RowNumber place = table.ids.intern(ids[i]);
        if (place == table.counts.size()) table.counts.push_back(0);
        table.counts[place] += counts[i];
        sorted[slot] = (Count{place} * ranks_ + comm_.rank()) * table_count + t;
      }
    }
  });
  return bins.unsorted(sorted, [&](std::size_t i) { return tables[i]; });
}

Buffer<RowNumber> WaitingIds::check_in(const IdList& ids, std::span<const Count> counts) {
  if (ranks_ == 1) return intern(ids, counts);
  const Router router(comm_, ids.size(), [&](std::size_t i) {
    return static_cast<int>(shelf_for(hash_bytes(ids[i])) / shelf_count);
  });
  const IdList arrived = router.send_ids(ids);
  return router.reply(intern(arrived, router.send([&](std::size_t i) { return counts[i]; })));
}

Dictionary WaitingIds::finish(Side side) {
  std::vector<IdList> lists(table_count);
  std::vector<Count> sizes(table_count);
  for (std::size_t t = 0; t < table_count; ++t) sizes[t] = tables_[t].counts.size();
  const Partition places = Partition::of_sizes(sizes);
  const Count count = places.total();
  const Count slots = std::ranges::max(sizes) * table_count;
  if (comm_.max(slots) * ranks_ >= no_row)
    refuse("the input has too many {}; the limit is about 4 billion", name_of(side));

  // Each id's bucket, and its slot, by which it is found again.
  Buffer<std::uint64_t> keys(count);
  const Count at_a_time = count < task_length ? table_count : 1;
  parallel_chunks(table_count, at_a_time, [&](Range some, int) {
    for (Count t = some.begin; t < some.end; ++t) {
      lists[t] = std::exchange(tables_[t].ids, {}).take();
      for (Count place = 0; place < sizes[t]; ++place) {
        keys[places.range(narrow<int>(t)).begin + place] =
            Count{bucket_of(lists[t][place])} << 32U | (place * table_count + t);
      }
    }
  });
  const auto slot_in = [](std::uint64_t key) { return static_cast<RowNumber>(key); };
  const auto id_in = [&](std::uint64_t key) {
    return lists[slot_in(key) % table_count][slot_in(key) / table_count];
  };

  // As many bins as tables, each with a run of this rank's buckets.
  const Bins bins(count, table_count, [&](std::size_t i) {
    return (keys[i] >> 32U) * ranks_ * table_count / bucket_count % table_count;
  });
  Buffer<std::uint64_t> order(count);
  parallel_chunks(table_count, at_a_time, [&](Range some, int) {
    for (Count bin = some.begin; bin < some.end; ++bin) {
      const std::span mine(order.data() + bins.range(bin).begin, bins[bin].size());
      std::ranges::transform(bins[bin], mine.begin(), [&](std::uint32_t i) { return keys[i]; });
      std::ranges::sort(mine, [&](std::uint64_t a, std::uint64_t b) {
        return a >> 32U != b >> 32U ? a < b : id_in(a) < id_in(b);
      });
    }
  });

  const Count first = comm_.partition_of(count).range(comm_.rank()).begin;
  for (Count shelf = 0; shelf < shelf_count; ++shelf)
    shelf_starts_[shelf] = first + bins.range(shelf * (table_count / shelf_count)).begin;
  rows_ = Buffer<RowNumber>(slots);
  Buffer<Count> counts(count);
  parallel_steps(count, [&](Count i) {
    const RowNumber slot = slot_in(order[i]);
    rows_[slot] = first + i;
    counts[i] = tables_[slot % table_count].counts[slot / table_count];
  });
  IdList sorted;
  sorted.assign(count, [&](Count i) { return id_in(order[i]); });
  tables_ = std::vector<Table>();
  lists = std::vector<IdList>();
  return {comm_, std::move(sorted), counts};
}

}  // namespace rankfold
