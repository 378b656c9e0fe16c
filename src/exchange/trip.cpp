#include "exchange/trip.hpp"

namespace rankfold {

Trip::Trip(const Placement& placement, std::span<const TravellingRow> rows, int owner,
           std::uint32_t seat)
    : placement_(placement),
      rows_(rows),
      owner_(owner),
      seat_(seat),
      is_done_(rows.size()),
      returned_(rows.front().strands.size()) {}

bool Trip::take(std::uint32_t convoy, Wire::Bytes letter) {
  returned_[convoy] = std::move(letter);
  return --awaited_ == 0;
}

std::vector<Letter> Trip::address_letters() const {
  std::vector<Letter> letters(returned_.size());
  for (std::uint32_t convoy = 0; convoy < letters.size(); ++convoy) {
    const Strand& first = placement_.strands[rows_.front().strands.begin + convoy];
    Waybill waybill{.leg = Waybill::Leg::outward,
                    .owner = owner_,
                    .seat = seat_,
                    .convoy = convoy,
                    .first_segment = first.segment,
                    .strands = static_cast<std::uint32_t>(rows_.size()),
                    .last_group = first.last_group};
    letters[convoy].rank = placement_.groups.rank_at(first.first_group, first.lane);
    Wire::writing(letters[convoy].bytes).value(waybill);
  }
  return letters;
}

std::vector<Letter> Trip::advance(RowSolver& solver, RowUpdater& updater, int thread) {
  std::vector<const char*> sums;
  sums.reserve(returned_.size());
  for (const Wire::Bytes& letter : returned_)
    sums.push_back(has_begun_ ? letter.data() + sizeof(Waybill) : nullptr);
  const Wire::Bytes saved = std::exchange(saved_, {});
  const char* next_saved = saved.data();
  saved_.reserve(saved.size());

  const auto take_up = [&] {
    solver.list_probe(Wire::reading(next_saved));
    solver.list_state(Wire::reading(next_saved));
    solver.clear();
    solver.list_sums(Wire::reading(sums.front()));
    for (const char*& strand : std::span(sums).subspan(1)) solver.list_sums(Wire::adding(strand));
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
    for (std::size_t convoy = 0; convoy < letters.size(); ++convoy) {
      const Wire wire = Wire::writing(letters[convoy].bytes);
      RowNumber position = is_done_[i] ? no_row : narrow<RowNumber>(convoy * strand_length);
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
