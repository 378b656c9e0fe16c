#include "training/cost/disk_cost.hpp"

#include <sys/stat.h>

#include "core/error.hpp"
#include "core/spelling.hpp"
#include "core/units.hpp"
#include "rankfold/options/training.hpp"
#include "store/ratings_file.hpp"

namespace rankfold {
namespace {

/// HDF5's own structures and the records, for each part and for each of its arrays of numbers.
constexpr double overhead = 8192;
constexpr double array_overhead = 400;

double part_bytes(const DiskUse& job, const PartSpec& part) {
  double bytes = overhead;
  for (const Numbers::Array& array : part.method.layout.numbers.arrays)
    bytes += array_overhead + static_cast<double>(array.values.size() * sizeof(double));
  for (const TableSpec& table : part.tables) {
    bytes += static_cast<double>(table.rows(job.data)) *
             static_cast<double>((table.shape.k + table.shape.extras) * sizeof(float));
  }
  return bytes;
}

double ratings_bytes(const DiskUse& job) {
  const Count rows = job.data.rows.users + job.data.rows.items;
  const double value_bits = job.data.levels.empty() ? 32 : bits_for(job.data.levels.size());
  const double per_rating = (bits_for(job.data.rows.items) + value_bits) / 8 +
                            static_cast<double>(time_bytes_in_file(job.data));
  return static_cast<double>(job.id_bytes + rows * 2 * sizeof(Count)) +
         (job.history ? static_cast<double>(job.data.ratings) * per_rating : 0);
}

bool share_a_file_system(const Path& one, const Path& another) {
  struct stat first{};
  struct stat second{};
  return stat(one.c_str(), &first) == 0 && stat(another.c_str(), &second) == 0 &&
         first.st_dev == second.st_dev;
}

void expect_room(const Path& folder, double needed, std::string_view purpose,
                 bool is_scratch = false) {
  std::error_code error;
  const std::filesystem::space_info space = std::filesystem::space(folder, error);
  // Some file systems do not tell.
  if (error || space.capacity == 0 || needed <= static_cast<double>(space.available)) return;
  fail(
      "this job needs about {} more of disk in {} for {}, and {} is free; free some, or choose "
      "another disk with {}",
      format_size(needed), folder.string(), purpose,
      format_size(static_cast<double>(space.available)),
      is_scratch ? fmt::format("{}", option::scratch_dir)
                 : fmt::format("{} or {}", option::output, option::checkpoint_dir));
}

}  // namespace

Count id_bytes(const Communicator& comm, const PerSide<Dictionary>& ids) {
  return comm.sum(Count{ids.users.own_ids().bytes.size() + ids.items.own_ids().bytes.size()});
}

DiskCost::DiskCost(const DiskUse& job) {
  const Stages& stages = job.components.main().regimen.stages;
  const double copies = job.keeps_best || stages.has_means() ? 2 : 1;
  double last = 0;
  double unwritten = 0;  // Parts that wait in memory for a further component.
  for (const PartSpec& part : job.components.parts(stages.parts(job.sweeps))) {
    const bool is_main = part.component.name.empty();
    (is_main || job.checkpoints ? kept_parts : unwritten) +=
        std::exchange(last, part_bytes(job, part));
    if (job.checkpoints) checkpoint = std::max(checkpoint, is_main ? copies * last : last);
  }
  model = overhead + ratings_bytes(job) + kept_parts + unwritten + last;
}

std::string DiskCost::describe() const {
  std::string text =
      fmt::format("at most about {}: the model {}", format_size(peak()), format_size(model));
  if (checkpoint > 0) text += ", each checkpoint " + format_size(checkpoint);
  if (kept_parts > 0) text += ", kept parts " + format_size(kept_parts);
  return text;
}

void DiskCost::check_room(const Communicator& comm, const Path& output,
                          const CheckpointFolder& folder) const {
  const auto written = static_cast<double>(folder.bytes(CheckpointFolder::state_prefix) +
                                           folder.bytes(CheckpointFolder::part_prefix));
  comm.on_root([&] {
    std::error_code ignored;
    const Path beside =
        std::filesystem::weakly_canonical(std::filesystem::absolute(output, ignored), ignored)
            .parent_path();
    expect_room(beside, model, "the model");
    const bool is_one_disk = share_a_file_system(beside, folder.path());
    if (is_one_disk) {
      expect_room(beside, peak() - written, "the model and its checkpoints");
    } else {
      expect_room(folder.path(), in_folder() - written, "its checkpoints");
    }
    if (scratch.folder.empty()) return;
    expect_room(scratch.folder, scratch.peak, "scratch files", true);
    if (share_a_file_system(beside, scratch.folder)) {
      expect_room(beside, scratch.lasting + (is_one_disk ? peak() - written : model),
                  "the model and scratch files", true);
    }
  });
}

}  // namespace rankfold
