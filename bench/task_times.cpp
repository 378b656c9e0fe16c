// Preloaded by bench/threads. It runs every parallel region on one thread, though the program has
// cut its work for many, and times each task and the serial stretch before each region. At the end
// it writes a line for each place in the program that starts regions:
//
//     regions, serial seconds before them, their work, their least time on the threads, and a stack

#include <dlfcn.h>
#include <execinfo.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <map>
#include <utility>

namespace {

using Stack = std::array<void*, 8>;

struct Place {
  long regions = 0;
  double serial = 0;
  double work = 0;
  double least = 0;
};

double now() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

struct Recorder {
  std::map<Stack, Place> places;
  int depth = 0;
  double mark = 0;  ///< When the present task or serial stretch began.
  double work = 0;
  double longest = 0;

  double lap() {
    const double before = std::exchange(mark, now());
    return mark - before;
  }

  Recorder() = default;
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;

  ~Recorder() {
    places[{}].serial += lap();
    for (const auto& [stack, place] : places) {
      std::fprintf(stderr, "tasks %ld %f %f %f", place.regions, place.serial, place.work,
                   place.least);
      for (void* frame : stack) {
        Dl_info found{};
        if (frame == nullptr || dladdr(frame, &found) == 0) continue;
        std::fprintf(stderr, " %tx",
                     static_cast<char*>(frame) - static_cast<char*>(found.dli_fbase));
      }
      std::fputc('\n', stderr);
    }
  }
} recorder;

template <class Function>
Function* original(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

using Bound = unsigned long long;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): these are libgomp's names.
extern "C" [[gnu::visibility("default")]] void GOMP_parallel(void (*body)(void*), void* data,
                                                             unsigned threads, unsigned flags) {
  static auto* const run = original<decltype(GOMP_parallel)>("GOMP_parallel");
  if (++recorder.depth > 1) {
    run(body, data, 1, flags);
  } else {
    const double serial = recorder.lap();
    Stack stack{};
    backtrace(stack.data(), stack.size());
    stack[0] = nullptr;
    recorder.work = recorder.longest = 0;
    recorder.lap();
    run(body, data, 1, flags);
    Place& place = recorder.places[stack];
    ++place.regions;
    place.serial += serial;
    place.work += recorder.work;
    place.least += std::max(recorder.longest, recorder.work / threads);
    recorder.lap();
  }
  --recorder.depth;
}

/// A thread calls this when it has finished a task.
extern "C" [[gnu::visibility("default")]] bool GOMP_loop_ull_nonmonotonic_dynamic_next(Bound* begin,
                                                                                       Bound* end) {
  static auto* const next =
      original<bool(Bound*, Bound*)>("GOMP_loop_ull_nonmonotonic_dynamic_next");
  if (recorder.depth == 1) {
    const double task = recorder.lap();
    recorder.work += task;
    recorder.longest = std::max(recorder.longest, task);
  }
  return next(begin, end);
}
// NOLINTEND(readability-identifier-naming)
