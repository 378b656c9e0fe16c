#include "exchange/ring.hpp"

#include <map>

#include "comm/mailbox.hpp"
#include "exchange/trip.hpp"

namespace rankfold {
namespace {

/// The trips that an owner keeps under way for each of its threads.
constexpr std::size_t seats_per_thread = 4;

/// Up to about this size, MPI libraries send a letter without waiting for its receiver.
constexpr std::size_t letter_bytes = std::size_t{56} << 10U;

class Ring {
 public:
  Ring(const Communicator& comm, const Placement& placement, const FactorTable& pooled,
       RowUpdater& updater)
      : comm_(comm), placement_(placement), pooled_(pooled), updater_(updater), mailbox_(comm) {
    for (int thread = 0; thread < thread_count(); ++thread) solvers_.push_back(updater.solvers()());
    for (std::uint32_t seat = 0; seat < seats_.size(); ++seat) free_seats_.push_back(seat);
    if (!waiting_.empty()) size_trips();
  }

  void run() {
    for (bool has_finished = false; !has_finished || !mailbox_.all_finished();) {
      collect_tasks();
      updater_.compute(tasks_.size(),
                       [&](std::size_t i, int thread) { perform(tasks_[i], thread); });
      for (Task& task : tasks_) {
        if (task.results.empty()) free_seats_.push_back(task.seat);
        for (Letter& letter : task.results) mailbox_.send(letter.rank, std::move(letter.bytes));
      }
      tasks_.clear();
      if (has_finished || !waiting_.empty() || free_seats_.size() < seats_.size()) continue;
      mailbox_.finish();
      has_finished = true;
    }
  }

 private:
  /// A letter to add to, or else a trip to advance.
  struct Task {
    Wire::Bytes letter{};
    Buffer<float>* notes = nullptr;
    std::uint32_t seat = 0;
    std::vector<Letter> results{};
  };

  /// Short trips fill the ring soon and keep few notes. Long ones cost fewer letters.
  void size_trips() {
    RowSolver& solver = *solvers_.front();
    Wire::Bytes sample(sizeof(RowNumber));
    solver.begin(updater_.row(waiting_.front().local));
    solver.list_probe(Wire::writing(sample));
    solver.list_sums(Wire::writing(sample));
    trip_rows_ = letter_bytes / sample.size();

    Count ratings = 0;
    for (const TravellingRow& row : waiting_) ratings += placement_.counts[row.local];
    const Count groups = placement_.groups.count;
    trip_ratings_ = std::clamp(ratings / (8 * seats_.size()), 256 * groups, strand_length * groups);
  }

  std::span<const TravellingRow> take_next_trip() {
    std::size_t count = 1;
    for (Count ratings = 0; count < std::min(trip_rows_, waiting_.size()); ++count) {
      ratings += placement_.counts[waiting_[count - 1].local];
      const bool are_whole =
          waiting_[count - 1].strands.size() == 1 && waiting_[count].strands.size() == 1;
      if (ratings >= trip_ratings_ || !are_whole) break;
    }
    return std::exchange(waiting_, waiting_.subspan(count)).first(count);
  }

  /// Takes only as much as the threads can do at once, so that letters are soon passed on.
  void collect_tasks() {
    for (; !free_seats_.empty() && !waiting_.empty(); free_seats_.pop_back()) {
      const std::uint32_t seat = free_seats_.back();
      seats_[seat] = std::make_unique<Trip>(placement_, take_next_trip(), comm_.rank(), seat);
      tasks_.push_back({.seat = seat});
    }
    while (tasks_.size() < 2 * solvers_.size() - 1) {
      std::optional<Wire::Bytes> letter = mailbox_.receive();
      if (!letter) break;
      Waybill waybill{};
      const char* next = letter->data();
      Wire::reading(next).value(waybill);
      if (waybill.leg != Waybill::Leg::homeward) {
        tasks_.push_back(
            {std::move(*letter), &notes_[{waybill.owner, waybill.seat, waybill.convoy}]});
      } else if (seats_[waybill.seat]->take(waybill.convoy, std::move(*letter))) {
        tasks_.push_back({.seat = waybill.seat});
      }
    }
  }

  void perform(Task& task, int thread) {
    RowSolver& solver = *solvers_[thread];
    if (task.notes != nullptr) {
      task.results.push_back(add_to(task.letter, solver, *task.notes));
    } else {
      task.results = seats_[task.seat]->advance(solver, updater_, thread);
    }
  }

  /// Adds this rank's segments to the sums of a convoy, and addresses it to its next stop.
  Letter add_to(const Wire::Bytes& arrived, RowSolver& solver, Buffer<float>& notes) const {
    const char* next = arrived.data();
    Waybill waybill{};
    Wire::reading(next).value(waybill);
    const bool has_sums = waybill.leg == Waybill::Leg::onward;
    const bool goes_home = placement_.groups.group_of(comm_.rank()) == waybill.last_group;
    waybill.leg = goes_home ? Waybill::Leg::homeward : Waybill::Leg::onward;
    Letter letter{goes_home ? waybill.owner : comm_.rank() + placement_.groups.size, {}};
    letter.bytes.reserve(has_sums ? arrived.size() : 2 * arrived.size());
    const Wire out = Wire::writing(letter.bytes);
    out.value(waybill);

    const auto segment = [&](std::uint32_t i) {
      return placement_.segment(waybill.first_segment + i);
    };
    const auto note_size = [&](std::uint32_t i) {
      return solver.note_arrays() * kernels::padded(segment(i).size());
    };
    std::size_t all_notes = 0;
    for (std::uint32_t i = 0; i < waybill.strands; ++i) all_notes += note_size(i);
    notes.resize_for_overwrite(all_notes);

    const RatingMatrix& ratings = *placement_.held().matrix;
    float* its_notes = notes.data();
    for (std::uint32_t i = 0; i < waybill.strands; its_notes += note_size(i++)) {
      RowNumber position = 0;
      Wire::reading(next).value(position);
      RowNumber after = position == no_row ? no_row : position + segment(i).size();
      if (!goes_home) out.value(after);
      if (position == no_row) continue;

      solver.list_probe(Wire::reading(next));
      solver.clear();
      if (has_sums) solver.list_sums(Wire::reading(next, position));
      if (!segment(i).empty()) {
        solver.add({ratings.values, segment(i), pooled_,
                    ratings.columns_at({segment(i).begin, ratings.size()}), position, its_notes,
                    ratings.time_table()});
      }
      if (!goes_home) solver.list_probe(out);
      solver.list_sums(Wire::writing(letter.bytes, position));
    }
    RANKFOLD_ASSERT(next == arrived.data() + arrived.size());
    return letter;
  }

  const Communicator& comm_;
  const Placement& placement_;
  const FactorTable& pooled_;
  RowUpdater& updater_;
  Mailbox mailbox_;
  std::vector<std::unique_ptr<RowSolver>> solvers_;  ///< For each thread.
  std::vector<Task> tasks_;

  // As an owner.
  std::span<const TravellingRow> waiting_ = placement_.travelling;
  std::vector<std::unique_ptr<Trip>> seats_{seats_per_thread * thread_count()};
  std::vector<std::uint32_t> free_seats_;
  std::size_t trip_rows_ = 1;
  Count trip_ratings_ = 0;

  /// As a holder: by owner, seat and convoy. The next trip in a seat takes them over.
  std::map<std::tuple<int, std::uint32_t, std::uint32_t>, Buffer<float>> notes_;
};

}  // namespace

void update_by_ring(const Communicator& comm, const Placement& placement, const FactorTable& pooled,
                    RowUpdater& updater) {
  Ring(comm, placement, pooled, updater).run();
}

}  // namespace rankfold
