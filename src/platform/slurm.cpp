#include "platform/slurm.hpp"

#include <array>
#include <cstdio>
#include <cstdlib>
#include <ctime>

#include "core/units.hpp"

namespace rankfold {

std::optional<double> slurm_seconds_left() {
  const char* job = std::getenv("SLURM_JOB_ID");
  if (job == nullptr || !parse_count(job)) return std::nullopt;
  // Slurm sets the end time from version 23.02 on. Before that, the controller has to be asked.
  const char* end_time = std::getenv("SLURM_JOB_END_TIME");
  if (const auto end = parse_number(end_time != nullptr ? end_time : ""))
    return *end - static_cast<double>(std::time(nullptr));
  FILE* squeue = popen("timeout 20 squeue -h -j \"$SLURM_JOB_ID\" -o '%A %L' 2>/dev/null", "r");
  if (squeue == nullptr) return std::nullopt;
  // The id of an array's last task also names the whole array, so there may be several lines.
  std::optional<double> left;
  std::array<char, 64> id{};
  std::array<char, 64> time{};
  while (std::fscanf(squeue, "%63s %63s", id.data(), time.data()) == 2) {
    if (std::string_view(id.data()) == job) left = parse_duration(time.data());
  }
  pclose(squeue);
  return left;
}

}  // namespace rankfold
