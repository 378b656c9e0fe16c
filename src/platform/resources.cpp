#include "platform/resources.hpp"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <charconv>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "core/parallel.hpp"
#include "core/units.hpp"

namespace rankfold {
namespace {

namespace fs = std::filesystem;

constexpr double unlimited = std::numeric_limits<double>::infinity();
constexpr double mebibyte = 1 << 20;

/// The positive number at the start of an environment variable, or infinity.
double from_environment(const char* name) {
  const char* text = std::getenv(name);
  double value = 0;
  if (text != nullptr) std::from_chars(text, text + std::strlen(text), value);
  return value > 0 ? value : unlimited;
}

/// Word `index` of a file if that is a positive number, otherwise infinity.
double from_file(const fs::path& path, int index = 0) {
  std::ifstream file(path);
  std::string word;
  for (int i = 0; i <= index; ++i) file >> word;
  const double value = parse_number(word).value_or(0);
  return value > 0 ? value : unlimited;
}

/// The least limit_in(folder) over this process's cgroups of either version, and their ancestors.
double cgroup_limit(const std::function<double(const fs::path&)>& limit_in) {
  double least = unlimited;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const auto fields = split(line, ':');  // hierarchy:controllers:path
    if (fields.size() < 3) continue;
    fs::path folder = fs::path("/sys/fs/cgroup") / fields[1];
    least = std::min(least, limit_in(folder));
    for (const fs::path& name : fs::path(fields[2]).relative_path()) {
      least = std::min(least, limit_in(folder /= name));
    }
  }
  return least;
}

double cpu_quota(const fs::path& group) {
  const double quota =
      std::min(from_file(group / "cpu.max"), from_file(group / "cpu.cfs_quota_us"));
  if (quota == unlimited) return unlimited;
  return quota / std::min(from_file(group / "cpu.max", 1), from_file(group / "cpu.cfs_period_us"));
}

/// A size in /proc/self/status.
Count own_status(std::string_view key) {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != key) continue;
  status >> word;
  return parse_count(word).value_or(0) * 1024;
}

constexpr Count thread_stack = Count{8} << 20U;
constexpr Count thread_heap = Count{64} << 20U;

/// A ulimit also counts what is `mapped` but not `used`, as most of a library or a stack is.
template <class Resource>
Count room_under(Resource resource, const char* mapped, const char* used, Count to_come) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return ~Count{0};
  const Count taken = own_status(mapped) + to_come;
  return std::max(limit.rlim_cur + own_status(used), taken) - taken;
}

}  // namespace

int usable_threads(const Communicator& comm) {
  const cpu_set_t mine = usable_cores();
  const std::vector<cpu_set_t> all = comm.gather_on_node(mine);

  if (const double asked = from_environment("OMP_NUM_THREADS"); asked != unlimited) {
    return static_cast<int>(std::clamp(asked, 1.0, double{CPU_SETSIZE}));
  }
  // A core that several ranks may run on counts as a fraction for each.
  double cores = 0;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    const auto has_core = [&](const cpu_set_t& set) { return CPU_ISSET(core, &set); };
    if (has_core(mine)) cores += 1.0 / static_cast<double>(std::ranges::count_if(all, has_core));
  }
  const double on_node = std::min(cgroup_limit(cpu_quota), from_environment("SLURM_CPUS_ON_NODE"));
  cores = std::min(cores, on_node / comm.node().size());
  return std::max(1, static_cast<int>(cores + 1e-6));
}

Count node_memory() {
  const double installed =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  const double cgroup = cgroup_limit([](const fs::path& group) {
    return std::min(from_file(group / "memory.max"), from_file(group / "memory.limit_in_bytes"));
  });
  const double slurm =
      std::min(from_environment("SLURM_MEM_PER_NODE"),
               from_environment("SLURM_MEM_PER_CPU") * from_environment("SLURM_CPUS_ON_NODE"));
  return static_cast<Count>(std::min({installed, cgroup, slurm * mebibyte}));
}

Count address_space(int new_threads) {
  return room_under(RLIMIT_AS, "VmSize:", "VmRSS:", (thread_stack + thread_heap) * new_threads);
}

Count process_memory(int new_threads) {
  return std::min(address_space(new_threads),
                  room_under(RLIMIT_DATA, "VmData:", "RssAnon:", thread_stack * new_threads));
}

Count memory_per_rank(const Communicator& comm, int new_threads) {
  return comm.min(std::min(node_memory() / comm.node().size(), process_memory(new_threads)));
}

Count private_memory() { return own_status("RssAnon:"); }

// Unlike getrusage, this does not include what the launcher held before it started us.
Count peak_memory() { return own_status("VmHWM:"); }

}  // namespace rankfold
