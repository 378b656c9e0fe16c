#include "data/dictionary.hpp"

#include <array>
#include <numeric>

#include "comm/router.hpp"
#include "core/hash.hpp"
#include "core/parallel.hpp"
#include "data/row_lengths.hpp"
#include "kernels/sort.hpp"

namespace rankfold {
namespace {

struct BucketLoad {
  Count bucket;
  Count rows;
  Count work;
};

/// The load of every bucket that has ids; a bucket may be listed several times.
std::vector<BucketLoad> gather_loads(const Communicator& comm,
                                     std::span<const std::uint32_t> buckets,
                                     std::span<const Count> counts) {
  // The work of a longer row is shared out among the ranks, whoever owns it.
  const Count fair = longest_fair_row(comm.sum(std::reduce(counts.begin(), counts.end())),
                                      comm.size(), comm.max(Count(thread_count())));
  std::vector<std::vector<BucketLoad>> pieces(divide_up(buckets.size(), 8 * task_length));
  parallel_for(pieces.size(), [&](std::size_t piece, int) {
    std::vector<BucketLoad>& loads = pieces[piece];
    const Range mine = Range{0, buckets.size()}.share(piece, pieces.size());
    for (Count i = mine.begin; i < mine.end; ++i) {
      if (loads.empty() || loads.back().bucket != buckets[i]) loads.push_back({buckets[i], 0, 0});
      loads.back().rows += 1;
      loads.back().work += (counts[i] <= fair ? counts[i] : 0) + row_overhead;
    }
  });
  std::vector<BucketLoad> loads;
  for (const auto& piece : pieces) loads.insert(loads.end(), piece.begin(), piece.end());
  return comm.all_gather<BucketLoad>(loads);
}

}  // namespace

Dictionary::Dictionary(const Communicator& comm, IdList ids, std::span<const Count> counts) {
  Buffer<std::uint32_t> buckets(ids.size());
  parallel_steps(ids.size(), [&](Count i) { buckets[i] = bucket_of(ids[i]); });

  std::vector<Count> bucket_rows(bucket_count);
  std::vector<Count> bucket_work(bucket_count);
  for (const BucketLoad& load : gather_loads(comm, buckets, counts)) {
    bucket_rows[load.bucket] += load.rows;
    bucket_work[load.bucket] += load.work;
  }
  buckets_ = Partition::by_work(bucket_work, comm.size());
  own_buckets_ = buckets_.range(comm.rank());
  rows_of_bucket_ =
      Partition::of_sizes(std::span(bucket_rows).subspan(own_buckets_.begin, own_buckets_.size()));

  const Router router(comm, ids.size(), [&](std::size_t i) { return buckets_.owner(buckets[i]); });
  ids_ = comm.size() == 1 ? std::move(ids) : router.send_ids(ids);
  const Buffer<Count> arrived = router.send([&](std::size_t i) { return counts[i]; });
  counts_.assign(arrived.begin(), arrived.end());
  rows_ = comm.partition_of(ids_.size());
  own_ = rows_.range(comm.rank());
}

/// Among the `candidates` of its bucket.
RowNumber Dictionary::find_own(std::string_view id, Range candidates) const {
  while (!candidates.empty()) {
    const Count middle = std::midpoint(candidates.begin, candidates.end);
    const int order = id.compare(ids_[middle]);
    if (order == 0) return own_.begin + middle;
    candidates = order < 0 ? Range{candidates.begin, middle} : Range{middle + 1, candidates.end};
  }
  return no_row;
}

/// Each step of a look-up waits for memory, so several ids take it together.
void Dictionary::find_own(const IdList& ids, Range positions, RowNumber* rows) const {
  std::array<Range, 32> candidates;
  for (Count at = 0; at * candidates.size() < positions.size(); ++at) {
    const Range some = positions.chunk(at, candidates.size());
    for (Count i = 0; i < some.size(); ++i) {
      const Range own = candidates[i] = rows_of_bucket_.range(
          static_cast<int>(bucket_of(ids[some.begin + i]) - own_buckets_.begin));
      __builtin_prefetch(&ids_.offsets[own.begin]);
      __builtin_prefetch(&ids_.offsets[own.end]);
    }
    for (const Range own : std::span(candidates).first(some.size()))
      __builtin_prefetch(ids_.bytes.data() + ids_.offsets[std::midpoint(own.begin, own.end)]);
    for (Count i = 0; i < some.size(); ++i)
      rows[some.begin + i] = find_own(ids[some.begin + i], candidates[i]);
  }
}

Buffer<RowNumber> Dictionary::find(const Communicator& comm, const IdList& ids) const {
  const auto find_each = [&](const IdList& asked) {
    Buffer<RowNumber> rows(asked.size());
    parallel_chunks(rows.size(), task_length / 8,
                    [&](Range chunk, int) { find_own(asked, chunk, rows.data()); });
    return rows;
  };
  if (comm.size() == 1) return find_each(ids);
  const Router router(comm, ids.size(),
                      [&](std::size_t i) { return buckets_.owner(bucket_of(ids[i])); });
  return router.reply(find_each(router.send_ids(ids)));
}

Buffer<RowNumber> Dictionary::find_all(const Communicator& comm, const Dictionary& that) const {
  if (comm.size() == 1) return find(comm, that.ids_);
  Buffer<RowNumber> rows(that.ids_.size());
  in_rounds(comm, rows.size(), bulk_length(comm), [&](Range chunk) {
    std::ranges::copy(find(comm, slice(that.ids_, chunk)), rows.data() + chunk.begin);
  });
  return rows;
}

IdList Dictionary::ids_of(const Communicator& comm, std::span<const RowNumber> rows) const {
  IdList answers;
  const auto answer = [&](std::span<const RowNumber> asked) {
    answers.assign(asked.size(), [&](Count j) { return ids_[asked[j] - own_.begin]; });
  };
  if (comm.size() == 1) {
    answer(rows);
    return answers;
  }
  const Router there(comm, rows.size(), [&](std::size_t i) { return rows_.owner(rows[i]); });
  answer(there.send([&](std::size_t i) { return rows[i]; }));
  // The answers arrive ordered by owner, which for ascending rows is the order of asking.
  const Router back(comm, answers.size(), [&](std::size_t j) { return there.arrivals().owner(j); });
  return back.send_ids(answers);
}

IdList slice(const IdList& ids, Range positions) {
  IdList part;
  part.assign(positions.size(), [&](Count i) { return ids[positions.begin + i]; });
  return part;
}

Renumbering::Renumbering(std::span<const RowNumber> rows) : index(rows.size()) {
  Buffer<std::uint64_t> keys(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) keys[i] = kernels::pack(rows[i], i);
  kernels::sort(keys);
  for (const std::uint64_t key : keys) {
    const RowNumber row = kernels::major_of(key);
    if (distinct.empty() || distinct.back() != row) distinct.push_back(row);
    index[kernels::minor_of(key)] = distinct.size() - 1;
  }
}

}  // namespace rankfold
