#include "exchange/ring.hpp"

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <thread>

#include "comm/mailbox.hpp"
#include "exchange/bundle.hpp"

namespace rankfold {
namespace {

/// The main thread looks after the letters once it has added so many ratings.
constexpr Count ratings_between_looks = 8192;

/// All threads take tasks from one queue until the half-sweep ends. The main thread, which alone
/// may call MPI, also moves letters before each task and in the course of long ones.
class Ring {
 public:
  Ring(const Communicator& comm, const Placement& placement, const FactorTable& pooled,
       RowUpdater& updater)
      : comm_(comm), placement_(placement), pooled_(pooled), updater_(updater), mailbox_(comm) {
    if (!waiting_.empty()) size_bundles();
    for (std::uint32_t slot = 0; slot < slots_.size(); ++slot) refill(slot);
  }

  void work(int thread) {
    try {
      const std::unique_ptr<RowSolver> solver = updater_.solvers()();
      while (std::optional<Task> task = next_task(thread)) perform(*task, *solver, thread);
    } catch (...) {
      end();
      throw;
    }
  }

  /// The mean time that a thread has spent on tasks.
  [[nodiscard]] double busy_seconds() const { return seconds_ / thread_count(); }

 private:
  /// A letter to add to, or else a bundle to advance.
  struct Task {
    Wire::Bytes letter{};
    Buffer<float>* notes = nullptr;
    std::uint32_t slot = 0;
  };

  /// Small bundles fill the ring soon and keep few notes. Large ones cost fewer letters.
  void size_bundles() {
    const std::unique_ptr<RowSolver> solver = updater_.solvers()();
    Wire::Bytes sample(sizeof(RowNumber));
    solver->begin(updater_.row(waiting_.front().local));
    solver->list_probe(Wire::writing(sample));
    solver->list_sums(Wire::writing(sample));
    bundle_rows_ = letter_bytes / sample.size();

    Count ratings = 0;
    for (const TravellingRow& row : waiting_) ratings += placement_.counts[row.local];
    const Count groups = placement_.plan.groups.count();
    const Count most_per_hop = solver->note_arrays() > 0 ? strand_length : 16 * strand_length;
    bundle_ratings_ = std::clamp(ratings / (bundles_per_slot * slots_.size()),
                                 least_ratings_per_hop * groups, most_per_hop * groups);
  }

  /// Gives a free slot the next rows, if any are left.
  void refill(std::uint32_t slot) {
    if (waiting_.empty()) return;
    std::size_t count = 1;
    for (Count ratings = 0; count < std::min(bundle_rows_, waiting_.size()); ++count) {
      const TravellingRow& last = waiting_[count - 1];
      const TravellingRow& next = waiting_[count];
      ratings += placement_.counts[last.local];
      const bool go_together = last.lane == next.lane && last.lane != every_rank &&
                               last.strands.size() == 1 && next.strands.size() == 1;
      if (ratings >= bundle_ratings_ || !go_together) break;
    }
    slots_[slot] =
        std::make_unique<Bundle>(placement_.routes, waiting_.first(count), comm_.rank(), slot);
    waiting_ = waiting_.subspan(count);
    ++under_way_;
    queue({.slot = slot}, own_tasks_);
  }

  void queue(Task task, std::deque<Task>& tasks) {
    tasks.push_back(std::move(task));
    has_news_.notify_one();
  }

  /// Makes a task of a letter for this rank.
  void deliver(Wire::Bytes letter, std::deque<Task>& tasks) {
    const auto header = LetterHeader::of(letter);
    if (header.leg != LetterHeader::Leg::homeward) {
      queue({std::move(letter), &notes_[{header.owner, header.slot, header.strand}]}, tasks);
    } else if (slots_[header.slot]->take(header.strand, std::move(letter))) {
      queue({.slot = header.slot}, tasks);
    }
  }

  void end() {
    const std::scoped_lock lock(mutex_);
    is_over_ = true;
    has_news_.notify_all();
  }

  /// Takes in only as much as the threads can soon do, so that letters wait at their senders.
  void move_letters() {
    std::unique_lock lock(mutex_);
    std::vector<Letter> leaving = std::exchange(leaving_, {});
    const bool has_finished = under_way_ == 0;
    std::size_t queued = arrived_tasks_.size();
    lock.unlock();
    for (Letter& letter : leaving) mailbox_.send(letter.rank, std::move(letter.bytes));
    if (has_finished) mailbox_.finish();
    if (has_finished && mailbox_.all_finished()) return end();
    if (std::cmp_greater_equal(queued, 2 * thread_count())) mailbox_.progress();
    for (; std::cmp_less(queued, 2 * thread_count()); ++queued) {
      std::optional<Wire::Bytes> letter = mailbox_.receive();
      if (!letter) return;
      const std::scoped_lock delivering(mutex_);
      deliver(std::move(*letter), arrived_tasks_);
    }
  }

  std::optional<Task> next_task(int thread) {
    const bool moves_letters = thread == 0 && comm_.size() > 1;
    while (true) {
      if (moves_letters) move_letters();
      std::unique_lock lock(mutex_);
      const auto has_task = [&] { return !arrived_tasks_.empty() || !own_tasks_.empty(); };
      const auto is_over = [&] { return is_over_ || (comm_.size() == 1 && under_way_ == 0); };
      if (!moves_letters) has_news_.wait(lock, [&] { return has_task() || is_over(); });
      if (is_over()) return std::nullopt;
      if (has_task()) {
        // Other ranks' letters go first, since those ranks may be idle until they get an answer.
        std::deque<Task>& tasks = arrived_tasks_.empty() ? own_tasks_ : arrived_tasks_;
        Task task = std::move(tasks.front());
        tasks.pop_front();
        return task;
      }
      lock.unlock();
      if (thread_count() > 1) std::this_thread::yield();
    }
  }

  void perform(Task& task, RowSolver& solver, int thread) {
    const Stopwatch clock;
    std::vector<Letter> letters;
    if (task.notes != nullptr) {
      letters.push_back(add_to(task.letter, solver, *task.notes, thread));
    } else {
      letters = slots_[task.slot]->advance(solver, updater_, thread);
    }
    const double seconds = clock.seconds();
    const std::scoped_lock lock(mutex_);
    seconds_ += seconds;
    for (Letter& letter : letters) {
      if (letter.rank == comm_.rank()) {
        deliver(std::move(letter.bytes), own_tasks_);
      } else {
        leaving_.push_back(std::move(letter));
      }
    }
    if (!letters.empty()) return;
    refill(task.slot);
    if (--under_way_ == 0) has_news_.notify_all();
  }

  [[nodiscard]] int next_rank(const LetterHeader& header) const {
    const Groups& groups = placement_.plan.groups;
    if (comm_.rank() == header.last_rank) return header.owner;
    if (header.lane == every_rank) return comm_.rank() + 1;
    return groups.rank_at(groups.group_of(comm_.rank()) + 1, header.lane);
  }

  /// Adds this rank's ratings to the sums in a letter, and addresses it to its next rank.
  Letter add_to(const Wire::Bytes& arrived, RowSolver& solver, Buffer<float>& notes, int thread) {
    const auto header = LetterHeader::of(arrived);
    const auto ratings_of = [&](std::uint32_t i) {
      const Range segment = placement_.segment(header.first_row + i);
      const Count begin = segment.begin + header.skipped;
      return segment.within({begin, begin + header.left});
    };
    const auto note_size = [&](std::uint32_t i) {
      return solver.note_arrays() * kernels::padded(ratings_of(i).size());
    };
    std::size_t all_notes = 0;
    for (std::uint32_t i = 0; i < header.rows; ++i) all_notes += note_size(i);
    notes.resize_for_overwrite(all_notes);

    const bool has_sums = header.leg == LetterHeader::Leg::onward;
    const bool goes_home = comm_.rank() == header.last_rank;
    LetterHeader onward = header;
    onward.leg = goes_home ? LetterHeader::Leg::homeward : LetterHeader::Leg::onward;
    onward.skipped = 0;
    if (header.rows == 1) onward.left -= ratings_of(0).size();
    Letter letter{next_rank(header), {}};
    letter.bytes.reserve(has_sums ? arrived.size() : 2 * arrived.size());
    const Wire out = Wire::writing(letter.bytes);
    out.value(onward);

    const RatingMatrix& ratings = *placement_.held().matrix;
    const Count end = std::min(ratings_of(header.rows - 1).end + RatingColumns::Reader::lookahead,
                               ratings.size());
    const char* next = arrived.data() + sizeof header;
    float* its_notes = notes.data();
    Count added = 0;
    for (std::uint32_t i = 0; i < header.rows; its_notes += note_size(i++)) {
      const Range run = ratings_of(i);
      RowNumber position = 0;
      Wire::reading(next).value(position);
      RowNumber after = position == no_row ? no_row : position + run.size();
      if (!goes_home) out.value(after);
      if (position == no_row) continue;

      if (thread == 0 && comm_.size() > 1 && added >= ratings_between_looks) {
        move_letters();
        added = 0;
      }
      added += run.size() + row_overhead;
      solver.list_probe(Wire::reading(next));
      solver.clear();
      if (has_sums) solver.list_sums(Wire::reading(next, position));
      if (!run.empty()) {
        solver.add({ratings.values, run, pooled_, readers_[thread].from(run, end), position,
                    its_notes, RatingView{&ratings}.time_table()});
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
  PerThread<RatingColumns::Reader> readers_{placement_.held().matrix->columns};
  std::size_t bundle_rows_ = 1;
  Count bundle_ratings_ = 0;

  std::mutex mutex_;  ///< For all that follows.
  std::condition_variable has_news_;
  std::deque<Task> arrived_tasks_;
  std::deque<Task> own_tasks_;
  std::vector<Letter> leaving_;
  double seconds_ = 0;
  bool is_over_ = false;

  // As an owner.
  std::span<const TravellingRow> waiting_ = placement_.routes.travelling;
  std::vector<std::unique_ptr<Bundle>> slots_{slots_per_thread * thread_count()};
  std::size_t under_way_ = 0;

  /// As a holder: by owner, slot and strand. The next bundle in a slot takes them over.
  std::map<std::tuple<int, std::uint32_t, std::uint32_t>, Buffer<float>> notes_;
};

}  // namespace

void update_by_ring(const Communicator& comm, const Placement& placement, const FactorTable& pooled,
                    RowUpdater& updater) {
  Ring ring(comm, placement, pooled, updater);
  // No thread's work ends before that of the main thread has begun, so each takes one task.
  parallel_for(thread_count(), [&](std::size_t, int thread) { ring.work(thread); });
  updater.add_compute_seconds(ring.busy_seconds());
}

}  // namespace rankfold
