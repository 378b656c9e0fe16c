#include "exchange/row_fetch.hpp"

#include "comm/router.hpp"
#include "data/dictionary.hpp"

namespace rankfold {
namespace {

/// Rows of at most this many bytes in all are fetched at a time, where no budget says otherwise.
constexpr std::size_t round_bytes = std::size_t{16} << 20U;

/// The rows that a thread copies at a time.
constexpr Count task_rows = 512;

}  // namespace

void RowTransfer::send_rows(int rank, const FactorTable& from, Range rows) {
  send(rank, from.vector(rows.begin), rows.size() * from.stride() * sizeof(float));
  send(rank, from.extras(rows.begin), rows.size() * from.shape().extras * sizeof(float));
}

void RowTransfer::receive_rows(int rank, FactorTable& to, Range rows) {
  receive(rank, to.vector(rows.begin), rows.size() * to.stride() * sizeof(float));
  receive(rank, to.extras(rows.begin), rows.size() * to.shape().extras * sizeof(float));
}

void copy_rows(const FactorTable& from, Range rows, FactorTable& to, Count at) {
  parallel_chunks(rows.size(), task_rows, [&](Range some, int) {
    const RowView first = from.row(rows.begin + some.begin);
    std::copy_n(first.vector, some.size() * to.stride(), to.vector(at + some.begin));
    std::copy_n(first.extras, some.size() * to.shape().extras, to.extras(at + some.begin));
  });
}

FetchPlan::FetchPlan(const Communicator& comm, const Partition& partition,
                     std::span<const RowNumber> rows)
    : size(rows.size()) {
  std::vector<Count> bounds{0};
  for (int rank = 0; rank < comm.size(); ++rank) {
    bounds.push_back(std::ranges::lower_bound(rows, partition.range(rank).end) - rows.begin());
  }
  owners = Partition(std::move(bounds));
  askers = comm.incoming(owners);
  asked = Buffer<RowNumber>(askers.total());
  comm.start_exchange(rows.data(), owners, asked.data(), askers, sizeof(RowNumber)).wait();
}

RowFetch::RowFetch(const Communicator& comm, const Factors& source, std::size_t capacity)
    : comm_(comm), source_(source), capacity_(capacity) {}

void RowFetch::start(const FetchPlan& plan, FactorTable& out) {
  plan_ = &plan;
  out.reshape(source_.shape(), plan.size);
  for (int rank = 0; rank < comm_.size(); ++rank) {
    if (rank != comm_.rank()) receives_.receive_rows(rank, out, plan.owners.range(rank));
  }
  askers_served_ = 1;
  send_next_wave();
  pack(plan.askers.range(comm_.rank()), out, plan.owners.range(comm_.rank()).begin);
}

/// Copies some of the rows that are asked for to `out`, from its row `at` on.
void RowFetch::pack(Range asked, FactorTable& out, Count at) const {
  parallel_chunks(asked.size(), task_rows, [&](Range some, int) {
    for (Count i = some.begin; i < some.end; ++i)
      out.set_row(at + i, source_.row(plan_->asked[asked.begin + i] - source_.own().begin));
  });
}

/// Each owner begins with the rank after it, so that they do not all send to the same one.
void RowFetch::send_next_wave() {
  const Partition& askers = plan_->askers;
  std::vector<int> wave;
  Count total = 0;
  for (; askers_served_ < comm_.size(); ++askers_served_) {
    const int asker = (comm_.rank() + askers_served_) % comm_.size();
    if (total > 0 && total + askers.range(asker).size() > capacity_) break;
    total += askers.range(asker).size();
    wave.push_back(asker);
  }
  if (total == 0) return;
  // What they ask for lies in one run, or in two if the wave goes past the last rank.
  const Count first = askers.range(wave.front()).begin;
  const Count in_first_run = std::min(total, askers.total() - first);
  packed_.reshape(source_.shape(), total);
  pack({first, first + in_first_run}, packed_, 0);
  pack({0, total - in_first_run}, packed_, in_first_run);
  Range rows;
  for (const int asker : wave) {
    rows = {rows.end, rows.end + askers.range(asker).size()};
    sends_.send_rows(asker, packed_, rows);
  }
}

void RowFetch::progress() {
  sends_.progress();
  receives_.progress();
}

void RowFetch::wait() {
  for (sends_.wait(); askers_served_ < comm_.size(); sends_.wait()) send_next_wave();
  receives_.wait();
}

FactorTable fetch_rows(const Communicator& comm, const Factors& source,
                       std::span<const RowNumber> rows) {
  FactorTable table;
  const FetchPlan plan(comm, source.partition(), rows);
  RowFetch fetch(comm, source, round_bytes / source.shape().bytes());
  fetch.start(plan, table);
  fetch.wait();
  return table;
}

void copy_matching_rows(const Communicator& comm, const Factors& source,
                        std::span<const RowNumber> numbers, Factors& target) {
  in_rounds(comm, numbers.size(), round_bytes / source.shape().bytes(), [&](Range chunk) {
    const Renumbering wanted(numbers.subspan(chunk.begin, chunk.size()));
    const FactorTable fetched = fetch_rows(comm, source, wanted.distinct);
    parallel_chunks(chunk.size(), task_rows, [&](Range some, int) {
      for (Count i = some.begin; i < some.end; ++i) {
        if (numbers[chunk.begin + i] != no_row)
          target.set_row(chunk.begin + i, fetched.row(wanted.index[i]));
      }
    });
  });
}

}  // namespace rankfold
