#include "data/packing/rating_columns.hpp"

#include <array>

#include "core/attention.hpp"
#include "core/bins.hpp"
#include "core/process_lock.hpp"

namespace rankfold {
namespace {

using kernels::gap_block_length;
using kernels::GapBlock;
using kernels::Gaps;

struct Largest {
  RowNumber column = 0;
  void operator+=(Largest that) { column = std::max(column, that.column); }
};

RowNumber modulus_for(std::span<const RowNumber> columns) {
  const Largest largest = parallel_sum(columns.size(), 8 * task_length, [&](Range chunk) {
    return Largest{kernels::spread_of(columns.subspan(chunk.begin, chunk.size())).most};
  });
  return largest.column < RowNumber{1} << 31U ? largest.column + 1 : 0;
}

/// Calls visit(block, gaps, width) for each block of `columns`, on all threads.
template <class Visit>
void for_each_block(std::span<const RowNumber> columns, RowNumber modulus, Visit visit) {
  parallel_chunks(columns.size(), task_length, [&](Range chunk, int) {
    Gaps gaps;
    for (Count first = chunk.begin; first < chunk.end; first += gap_block_length) {
      const auto own = columns.subspan(first, std::min<Count>(gap_block_length, chunk.end - first));
      const unsigned width = kernels::find_gaps(own, modulus, gaps);
      visit(first / gap_block_length, gaps, width);
    }
  });
}

}  // namespace

void RatingColumns::append(std::span<const RowNumber> columns) {
  RANKFOLD_ASSERT(!is_plain() || plain_.empty());
  if (columns.empty()) return;
  Piece piece{{size(), size() + columns.size()}, modulus_for(columns), {}};
  const Count count = piece.block_count();
  Buffer<std::uint8_t> widths(count);
  for_each_block(columns, piece.modulus,
                 [&](Count block, const Gaps&, unsigned width) { widths[block] = width; });
  std::vector<Count> before;
  running_sums(count, [&](Count block) { return widths[block]; }, before);

  const GapBlock end{0, narrow<std::uint32_t>(before.back())};
  piece.blocks = Buffer<GapBlock>::spillable(
      count + 1 + divide_up(end.first_byte() + kernels::packing_slack, sizeof end));
  piece.blocks[count] = end;
  auto* bytes = reinterpret_cast<std::uint8_t*>(&piece.blocks[count + 1]);
  for_each_block(columns, piece.modulus, [&](Count block, const Gaps& gaps, unsigned width) {
    piece.blocks[block] = {columns[block * gap_block_length], narrow<std::uint32_t>(before[block])};
    kernels::pack_bits(gaps, width, bytes + piece.blocks[block].first_byte());
  });
  pieces_.push_back(std::move(piece));
  is_plain_ = false;
}

void RatingColumns::append(Range places, const NumberSource& source) {
  constexpr Count at_a_time = 8 * task_length;
  const Count length =
      std::max({Count{1} << 20U, at_a_time * thread_count(), places.size() / 1024});
  Buffer<RowNumber> columns;
  for (Count i = 0; i * length < places.size(); ++i) {
    const Range piece = places.chunk(i, length);
    columns.resize_for_overwrite(piece.size());
    parallel_chunks(piece.size(), at_a_time, [&](Range some, int) {
      source({piece.begin + some.begin, piece.begin + some.end}, &columns[some.begin]);
    });
    append(columns);
  }
}

void RatingColumns::pack() {
  if (!is_plain()) return;
  *this = RatingColumns(size(), [&](Range places, RowNumber* out) { read(places, out); });
}

void RatingColumns::spill() const {
  plain_.spill();
  for (const Piece& piece : pieces_) piece.blocks.spill();
}

const RatingColumns::Piece* RatingColumns::piece_at(Count at) const {
  return &*std::ranges::upper_bound(pieces_, at, {},
                                    [](const Piece& one) { return one.places.end; });
}

void RatingColumns::prefetch_start(Count at) const {
  if (!is_plain() && at < size()) __builtin_prefetch(piece_at(at)->block_at(at));
}

void RatingColumns::prefetch(Range places) const {
  if (is_plain() || places.empty()) return;
  const Piece* piece = piece_at(places.begin);
  const GapBlock* first = piece->block_at(places.begin);
  const Count blocks = places.size() / gap_block_length + 2;
  const Count bytes = blocks * (first[1].first_byte() - first->first_byte());
  const std::uint8_t* gaps = piece->gaps() + first->first_byte();
  // The processor takes over from there.
  for (Count at = 0; at < std::min<Count>(bytes, 1024); at += 64)
    __builtin_prefetch(gaps + at, 0, 2);
}

const RowNumber* RatingColumns::unpack(Range places, RowNumber* room) const {
  if (places.empty()) return room;
  const Piece* piece = piece_at(places.begin);
  const Count skipped = (places.begin - piece->places.begin) % gap_block_length;
  for (Count at = places.begin - skipped; at < places.end; at = piece++->places.end) {
    kernels::add_up_gaps(piece->block_at(at),
                         divide_up(std::min(places.end, piece->places.end) - at, gap_block_length),
                         piece->gaps(), piece->modulus, room + (at + skipped - places.begin));
  }
  return room + skipped;
}

void RatingColumns::unpack_all() const {
  static WorkMutex mutex;
  const std::scoped_lock lock(mutex);
  if (is_plain()) return;
  const Attention none(nullptr);
  plain_ = Buffer<RowNumber>::spillable(size());
  parallel_chunks(size(), 2 * task_length,
                  [&](Range some, int) { read(some, &plain_[some.begin]); });
  std::atomic_ref(is_plain_).store(true);
}

void RatingColumns::Reader::refill(Range places) {
  if (columns_->is_plain()) {
    ready_ = {0, columns_->size()};
    first_ = columns_->data();
    return;
  }
  room_.resize_for_overwrite(places.size() + spare_room);
  first_ = columns_->unpack(ready_ = places, room_.data());
}

void RatingColumns::in_runs(Range places,
                            const std::function<void(const RowNumber*, Range)>& visit) const {
  if (is_plain()) return visit(plain_.data() + places.begin, places);
  constexpr Count length = 2048;
  alignas(64) std::array<RowNumber, length + spare_room> room;
  for (Count i = 0; i * length < places.size(); ++i)
    visit(unpack(places.chunk(i, length), room.data()), places.chunk(i, length));
}

void RatingColumns::read(Range places, RowNumber* out) const {
  in_runs(places,
          [&](const RowNumber* run, Range own) { out = std::copy_n(run, own.size(), out); });
}

Buffer<RowNumber> RatingColumns::read(Range places) const {
  auto columns = Buffer<RowNumber>(places.size());
  parallel_chunks(places.size(), 2 * task_length, [&](Range some, int) {
    read({places.begin + some.begin, places.begin + some.end}, &columns[some.begin]);
  });
  return columns;
}

}  // namespace rankfold
