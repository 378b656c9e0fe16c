#include <cmath>

#include "core/error.hpp"
#include "core/hash.hpp"
#include "core/units.hpp"
#include "platform/resources.hpp"
#include "tasks/cost.hpp"
#include "tasks/plan.hpp"
#include "tasks/report.hpp"
#include "tasks/run_options.hpp"
#include "tasks/train.hpp"
#include "training/inherited_options.hpp"

namespace rankfold {
namespace {

/// The length of an id, where only counts are known.
constexpr Count stated_id_bytes = 8;

/// Stands for ratings of which only the counts are known: five levels, equally common.
RatingSummary stated_summary(Settings& settings) {
  const auto users = take_count(settings, "users", 1, no_row - 1);
  const auto items = take_count(settings, "items", 1, no_row - 1);
  const auto ratings = take_count(settings, "ratings");
  if (!users || !items || !ratings)
    refuse("--dry-run needs RATINGS, or --users, --items and --ratings");
  return {{*users, *items},
          *ratings,
          3,
          std::sqrt(2.0),
          1,
          5,
          {1, 2, 3, 4, 5},
          std::vector<Count>(5, *ratings / 5)};
}

}  // namespace

void dry_run(const Job& job, const RatingsInput& input, Settings settings) {
  const Communicator& comm = job.comm;
  const bool json = take_flag(settings, "json");
  const Count ranks = take_count(settings, "ranks", 1, bucket_count).value_or(comm.size());
  const Count ranks_per_node =
      take_count(settings, "ranks-per-node", 1, bucket_count)
          .value_or(ranks == Count(comm.size()) ? comm.max(Count(comm.node().size())) : 1);
  const Count memory = take_size(settings, "node-memory").value_or(comm.min(node_memory()));
  Ratings ratings;
  if (input.paths.empty()) ratings.summary = stated_summary(settings);
  const Settings given = settings;
  RunOptions run(settings, {});
  const Settings inherited =
      run.init.empty()
          ? Settings()
          : options_for_warm_start(ModelRecord::read(Hdf5Reader(comm, run.init)), given);
  run.inherit(inherited, given);
  const Plan plan(settings, run.is_validated(), inherited);

  const bool is_prepared = input.is_prepared(comm);
  if (is_prepared) {
    const Hdf5Reader file(comm, input.paths[0]);
    expect_ratings(file);
    ratings = read_ids(file, comm);
  } else if (!input.paths.empty()) {
    ratings = load_ratings(comm, input, plan.feedback());
  }
  const auto model = plan.recipe.build(ratings.summary);
  Workload workload = run.workload(ratings.summary, *model, !is_prepared);
  if (!input.paths.empty()) workload.lengths = lengths_of(comm, ratings.ids);
  const Cluster node{static_cast<int>(ranks_per_node), cluster_of(comm).threads};
  const Cluster cluster{static_cast<int>(ranks), node.threads, ranks <= ranks_per_node};
  const JobCost cost = cost_of(workload, cluster, memory / ranks_per_node, job.given_budget);
  const auto nodes = fewest_nodes(workload, node, memory, job.given_budget);
  const Count rows = ratings.summary.rows.users + ratings.summary.rows.items;
  const DiskCost disk =
      run.disk_cost(ratings.summary, *model,
                    input.paths.empty() ? stated_id_bytes * rows : id_bytes(comm, ratings.ids),
                    plan.schedule.sweeps);

  const auto size = [&](double bytes) {
    return json ? Report(std::llround(bytes)) : Report(format_size(bytes));
  };
  print_report(job.console,
               {{"users", ratings.summary.rows.users},
                {"items", ratings.summary.rows.items},
                {"ratings", ratings.summary.ratings},
                {"ranks", ranks},
                {"memory_per_rank", size(cost.peak)},
                {"memory_for",
                 {{"ratings", size(cost.ratings)},
                  {"ids", size(cost.ids)},
                  {"factors", size(cost.factors)},
                  {"exchange", size(cost.exchange)}}},
                {"exchange", describe_exchange(cost.plans, cluster.ranks)},
                {"bytes_exchanged_per_sweep", size(cost.traffic())},
                {"disk", size(disk.peak())},
                {"disk_for",
                 {{"model", size(disk.model)},
                  {"checkpoint", size(disk.checkpoint)},
                  {"kept_parts", size(disk.kept_parts)}}},
                {"node_memory", size(static_cast<double>(memory))},
                {"ranks_per_node", ranks_per_node},
                {"fewest_nodes", nodes ? Report(*nodes) : Report()}},
               json);
}

}  // namespace rankfold
