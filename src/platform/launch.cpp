#include "platform/launch.hpp"

#include <cstdlib>
#include <fstream>

#include "comm/session.hpp"
#include "core/error.hpp"
#include "core/parallel.hpp"
#include "core/units.hpp"

namespace rankfold {
namespace {

std::string_view variable(const char* name) {
  const char* text = std::getenv(name);
  return text != nullptr ? text : "";
}

/// Open MPI's and MPICH's start their helpers with srun, whose variables the ranks inherit.
bool was_started_by_mpirun() {
  return !variable("OMPI_COMM_WORLD_SIZE").empty() || !variable("MPI_LOCALNRANKS").empty();
}

/// The shell of `srun --pty` or `salloc` has a controlling terminal, and other tasks have none.
bool is_interactive() { return std::ifstream("/dev/tty").is_open(); }

/// A batch script that was submitted from a step inherits that step's variables.
bool is_in_batch_script() {
  std::ifstream words(fmt::format("/proc/{}/cmdline", variable("SLURM_TASK_PID")));
  for (std::string word; std::getline(words, word, '\0');) {
    if (word.ends_with("/slurm_script")) return true;
  }
  return false;
}

Count count_in(const char* name) { return parse_count(variable(name)).value_or(1); }

/// Whether Slurm's variables count other processes than this one's siblings.
bool has_inherited_a_step() {
  return count_in("SLURM_STEP_NUM_TASKS") > 1 &&
         (was_started_by_mpirun() || is_interactive() || is_in_batch_script());
}

void refuse_any_launcher() {
  const bool is_task = !has_inherited_a_step();
  std::vector<const char*> sizes{"OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE"};
  if (is_task || was_started_by_mpirun())
    sizes.insert(sizes.end(), {"PMI_SIZE", "MPI_LOCALNRANKS"});
  if (is_task) sizes.push_back("SLURM_STEP_NUM_TASKS");
  std::erase_if(sizes, [](const char* name) { return count_in(name) <= 1; });
  if (sizes.empty()) return;
  refuse(
      "this build of rankfold has no MPI, so each of the launcher's {} ranks would do the whole "
      "job. Start one process, which uses all its cores, or install rankfold from source where MPI "
      "is (see docs/install.md). For tasks that are meant to be separate, unset {}",
      count_in(sizes.front()), fmt::join(sizes, " and "));
}

}  // namespace

void refuse_unconnected_tasks(const Communicator& world) {
  if (!has_mpi()) return refuse_any_launcher();
  const Count tasks = count_in("SLURM_STEP_NUM_TASKS");
  if (world.size() > 1 || tasks <= 1 || has_inherited_a_step()) return;
  refuse(
      "srun started {} tasks that MPI did not connect, so each would do the whole job. Give srun "
      "the --mpi type of your MPI library (see srun --mpi=list), or use mpirun. For tasks that are "
      "meant to be separate, unset SLURM_STEP_NUM_TASKS",
      tasks);
}

void unbind_colliding_threads(const Communicator& world) {
  const cpu_set_t mine = usable_cores();
  const auto overlapping = std::ranges::count_if(world.gather_on_node(mine), [&](cpu_set_t theirs) {
    CPU_AND(&theirs, &theirs, &mine);
    return CPU_COUNT(&theirs) > 0;
  });
  if (overlapping > 1) unbind_threads();
}

}  // namespace rankfold
