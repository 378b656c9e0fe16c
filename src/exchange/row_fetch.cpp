#include "exchange/row_fetch.hpp"

#include "comm/router.hpp"
#include "data/dictionary.hpp"

namespace rankfold {
namespace {

/// Rows of at most this many bytes in all are fetched at a time, where no budget says otherwise.
constexpr std::size_t round_bytes = std::size_t{16} << 20U;

Partition nothing(const Communicator& comm) {
  return Partition(std::vector<Count>(comm.size() + 1));
}

}  // namespace

RowTransfer::RowTransfer(const Communicator& comm, const FactorTable& from,
                         const Partition& outgoing, FactorTable& to, const Partition& incoming)
    : vectors_(comm.start_exchange(from.vector(0), outgoing, to.vector(0), incoming,
                                   from.stride() * sizeof(float))),
      extras_(comm.start_exchange(from.extras(0), outgoing, to.extras(0), incoming,
                                  from.shape().extras * sizeof(float))) {}

void RowTransfer::progress() {
  vectors_.progress();
  extras_.progress();
}

void RowTransfer::wait() {
  vectors_.wait();
  extras_.wait();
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
  receives_ = RowTransfer(comm_, source_, nothing(comm_), out, plan.owners);
  next_asker_ = 0;
  send_next_wave();
  pack(comm_.rank(), out, plan.owners.range(comm_.rank()).begin);
}

/// Copies the rows that one rank has asked for to `out`, from its row `at` on.
void RowFetch::pack(int asker, FactorTable& out, Count at) const {
  const Range asked = plan_->askers.range(asker);
  for (Count i = asked.begin; i < asked.end; ++i) {
    out.set_row(at++, source_.row(plan_->asked[i] - source_.own().begin));
  }
}

void RowFetch::send_next_wave() {
  std::vector<Count> sizes(comm_.size());
  for (Count total = 0; next_asker_ < comm_.size(); ++next_asker_) {
    const Count size = next_asker_ == comm_.rank() ? 0 : plan_->askers.range(next_asker_).size();
    if (total > 0 && total + size > capacity_) break;
    total += sizes[next_asker_] = size;
  }
  const Partition wave = Partition::of_sizes(sizes);
  packed_.reshape(source_.shape(), wave.total());
  for (int rank = 0; rank < comm_.size(); ++rank) {
    if (sizes[rank] > 0) pack(rank, packed_, wave.range(rank).begin);
  }
  sends_ = RowTransfer(comm_, packed_, wave, packed_, nothing(comm_));
}

void RowFetch::progress() {
  sends_.progress();
  receives_.progress();
}

void RowFetch::wait() {
  for (sends_.wait(); next_asker_ < comm_.size(); sends_.wait()) send_next_wave();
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
    for (Count i = chunk.begin; i < chunk.end; ++i) {
      if (numbers[i] != no_row) target.set_row(i, fetched.row(wanted.index[i - chunk.begin]));
    }
  });
}

}  // namespace rankfold
