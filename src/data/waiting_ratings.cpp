#include "data/waiting_ratings.hpp"

namespace rankfold {

void WaitingRatings::begin_run(std::uint32_t order) {
  end_run();
  runs_.push_back({size_, 0, order});
}

void WaitingRatings::end_run() {
  if (runs_.empty()) return;
  runs_.back().size = narrow<std::uint32_t>(size_ - runs_.back().begin);
  if (runs_.back().size == 0) runs_.pop_back();
}

void WaitingRatings::put_in_order() {
  end_run();
  std::ranges::sort(runs_, {}, [](const Run& run) { return std::pair(run.order, run.begin); });
}

void WaitingRatings::take(Count count, std::vector<Entry>& entries, std::vector<double>& times) {
  entries.clear();
  times.clear();
  while (entries.size() < count) {
    Run& run = runs_[next_run_];
    const std::size_t at = run.begin % slab_entries;
    const std::size_t taken =
        std::min({Count{run.size}, count - entries.size(), slab_entries - at});
    const Entry* first = slabs_[run.begin / slab_entries].data() + at;
    entries.insert(entries.end(), first, first + taken);
    if (!time_slabs_.empty()) {
      const double* time = time_slabs_[run.begin / slab_entries].data() + at;
      times.insert(times.end(), time, time + taken);
    }
    run.begin += taken;
    run.size -= taken;
    if (run.size == 0) ++next_run_;
  }
}

}  // namespace rankfold
