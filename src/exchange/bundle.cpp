#include "exchange/bundle.hpp"

namespace rankfold {

Bundle::Bundle(const Routes& routes, std::span<const TravellingRow> rows, int owner,
               std::uint32_t slot)
    : routes_(routes),
      rows_(rows),
      owner_(owner),
      slot_(slot),
      is_done_(rows.size()),
      returned_(rows.front().strands.size()) {}

bool Bundle::take(std::uint32_t strand, Wire::Bytes letter) {
  returned_[strand] = std::move(letter);
  return --awaited_ == 0;
}

std::vector<Letter> Bundle::address_letters() const {
  std::vector<Letter> letters(returned_.size());
  const TravellingRow& first = rows_.front();
  for (std::uint32_t i = 0; i < letters.size(); ++i) {
    const Strand& strand = routes_.strands[first.strands.begin + i];
    LetterHeader header{.leg = LetterHeader::Leg::outward,
                        .owner = owner_,
                        .slot = slot_,
                        .strand = i,
                        .first_row = first.number,
                        .rows = static_cast<std::uint32_t>(rows_.size()),
                        .skipped = strand.skipped,
                        .left = strand_length,
                        .lane = first.lane,
                        .last_rank = strand.last_rank};
    letters[i].rank = strand.first_rank;
    Wire::writing(letters[i].bytes).value(header);
  }
  return letters;
}

std::vector<Letter> Bundle::advance(RowSolver& solver, RowUpdater& updater, int thread) {
  std::vector<const char*> sums;
  sums.reserve(returned_.size());
  for (const Wire::Bytes& letter : returned_)
    sums.push_back(has_begun_ ? letter.data() + sizeof(LetterHeader) : nullptr);
  const Wire::Bytes saved = std::exchange(saved_, {});
  const char* next_saved = saved.data();
  saved_.reserve(saved.size());

  const auto take_up = [&] {
    solver.list_probe(Wire::reading(next_saved));
    solver.list_state(Wire::reading(next_saved));
    solver.clear();
    solver.list_sums(Wire::reading(sums.front()));
    for (const char*& later : std::span(sums).subspan(1)) solver.list_sums(Wire::adding(later));
  };

  std::vector<Letter> letters = address_letters();
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    const Row row = updater.row(rows_[i].local);
    if (!has_begun_) {
      solver.begin(row);
    } else if (!is_done_[i]) {
      take_up();
      const std::optional<RowLoss> loss = solver.advance(row);
      if (loss) updater.add_loss(thread, *loss);
      is_done_[i] = loss.has_value();
    }
    for (std::size_t strand = 0; strand < letters.size(); ++strand) {
      const Wire wire = Wire::writing(letters[strand].bytes);
      RowNumber position = is_done_[i] ? no_row : narrow<RowNumber>(strand * strand_length);
      wire.value(position);
      if (!is_done_[i]) solver.list_probe(wire);
    }
    if (is_done_[i]) continue;
    solver.list_probe(Wire::writing(saved_));
    solver.list_state(Wire::writing(saved_));
  }
  has_begun_ = true;
  awaited_ = letters.size();
  if (std::ranges::count(is_done_, false) == 0) letters.clear();
  return letters;
}

}  // namespace rankfold
