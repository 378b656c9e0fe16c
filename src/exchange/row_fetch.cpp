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

/// Starts to move the vectors and then the extras.
std::vector<Transfer> start_both(const Communicator& comm, const FactorTable& from,
                                 const Partition& outgoing, FactorTable& to,
                                 const Partition& incoming) {
  std::vector<Transfer> transfers;
  transfers.push_back(comm.start_exchange(from.vector(0), outgoing, to.vector(0), incoming,
                                          from.stride() * sizeof(float)));
  transfers.push_back(comm.start_exchange(from.extras(0), outgoing, to.extras(0), incoming,
                                          from.shape().extras * sizeof(float)));
  return transfers;
}

}  // namespace

void gather_rows(const Communicator& comm, const Factors& factors, FactorTable& all) {
  const Partition& rows = factors.partition();
  all.reshape(factors.shape(), rows.total());
  comm.all_gather(factors.vector(0), all.vector(0), rows, all.stride() * sizeof(float));
  comm.all_gather(factors.extras(0), all.extras(0), rows, all.shape().extras * sizeof(float));
}

RowFetch::RowFetch(const Communicator& comm, const Factors& source, std::size_t capacity)
    : comm_(comm), source_(source), capacity_(capacity) {}

void RowFetch::start(std::span<const RowNumber> rows, FactorTable& out) {
  out.reshape(source_.shape(), rows.size());
  std::vector<Count> bounds{0};
  for (int rank = 0; rank < comm_.size(); ++rank) {
    const Count end = source_.partition().range(rank).end;
    bounds.push_back(std::ranges::lower_bound(rows, end) - rows.begin());
  }
  const Partition owners(std::move(bounds));
  askers_ = comm_.incoming(owners);
  asked_.resize_for_overwrite(askers_.total());
  comm_.start_exchange(rows.data(), owners, asked_.data(), askers_, sizeof(RowNumber)).wait();

  receives_ = start_both(comm_, source_, nothing(comm_), out, owners);
  next_asker_ = 0;
  send_next_wave();
  const Range own = owners.range(comm_.rank());
  for (Count i = own.begin; i < own.end; ++i)
    out.set_row(i, source_.row(rows[i] - source_.own().begin));
}

void RowFetch::send_next_wave() {
  std::vector<Count> sizes(comm_.size());
  for (Count total = 0; next_asker_ < comm_.size(); ++next_asker_) {
    const Count size = next_asker_ == comm_.rank() ? 0 : askers_.range(next_asker_).size();
    if (total > 0 && total + size > capacity_) break;
    total += sizes[next_asker_] = size;
  }
  const Partition wave = Partition::of_sizes(sizes);
  packed_.reshape(source_.shape(), wave.total());
  for (int rank = 0; rank < comm_.size(); ++rank) {
    const RowNumber* rows = asked_.data() + askers_.range(rank).begin;
    for (Count i = wave.range(rank).begin; i < wave.range(rank).end; ++i) {
      packed_.set_row(i, source_.row(*rows++ - source_.own().begin));
    }
  }
  sends_ = start_both(comm_, packed_, wave, packed_, nothing(comm_));
}

void RowFetch::progress() {
  for (Transfer& transfer : sends_) transfer.progress();
  for (Transfer& transfer : receives_) transfer.progress();
}

void RowFetch::wait() {
  while (true) {
    for (Transfer& transfer : sends_) transfer.wait();
    if (next_asker_ == comm_.size()) break;
    send_next_wave();
  }
  for (Transfer& transfer : receives_) transfer.wait();
}

FactorTable fetch_rows(const Communicator& comm, const Factors& source,
                       std::span<const RowNumber> rows) {
  FactorTable table;
  RowFetch fetch(comm, source, round_bytes / source.shape().bytes());
  fetch.start(rows, table);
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
