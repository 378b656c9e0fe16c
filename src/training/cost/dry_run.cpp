#include <cmath>

#include "core/error.hpp"

#include "core/units.hpp"
#include "ingest/side_features.hpp"
#include "platform/resources.hpp"
#include "rankfold/options/data.hpp"
#include "rankfold/options/training.hpp"
#include "store/ratings_file.hpp"
#include "training/cost/memory_cost.hpp"
#include "training/restart/inherited_options.hpp"
#include "training/run_options.hpp"
#include "training/train.hpp"

namespace rankfold {
namespace {

/// The length of an id, where only counts are known.
constexpr Count stated_id_bytes = 8;

/// Stands for ratings of which only the counts are known: five levels, equally common.
RatingSummary stated_summary(OptionReader& reader) {
  const auto users = reader.find(option::users);
  const auto items = reader.find(option::items);
  const auto ratings = reader.find(option::ratings);
  if (!users || !items || !ratings) {
    refuse("{} needs {}, or {}, {} and {}", spell_option("dry-run"), ratings_argument,
           option::users, option::items, option::ratings);
  }
  return {.rows = {*users, *items},
          .ratings = *ratings,
          .mean = 3,
          .deviation = std::sqrt(2.0),
          .lowest = 1,
          .highest = 5,
          .levels = {1, 2, 3, 4, 5},
          .level_counts = std::vector<Count>(5, *ratings / 5)};
}

/// Of a prepared file, only the ids are read.
std::shared_ptr<const Ratings> ratings_to_plan_for(const Communicator& comm, RatingsSource& source,
                                                   Feedback feedback) {
  const std::optional<Input>& input = source.input();
  if (!input || !is_prepared(comm, *input)) return source.get(comm, feedback);
  const Hdf5Reader file(comm, source.paths()[0]);
  expect_ratings(file);
  return std::make_shared<Ratings>(read_ids(file, comm));
}

Report bytes(double count) { return Bytes{static_cast<Count>(std::llround(count))}; }

}  // namespace

Report dry_run(const Runtime& runtime, const TrainRequest& request) {
  const Communicator& comm = runtime.comm;
  OptionReader reader(request.options);
  Cluster cluster = cluster_of(comm);
  const Count ranks = reader.find(option::ranks).value_or(comm.size());
  const bool are_running = ranks == Count(comm.size());
  const auto given_per_node = reader.find(option::ranks_per_node);
  const Count ranks_per_node =
      given_per_node.value_or(are_running ? comm.max(Count(comm.node().size())) : 1);
  if (given_per_node || !are_running)
    cluster = {Cluster::filling(ranks, ranks_per_node), cluster.threads};
  // This machine's limits hold unless other nodes are described.
  const std::optional<Bytes> given_memory = reader.find(option::node_memory);
  const Count memory = given_memory.value_or(Bytes{comm.min(node_memory())}).count;
  const Count in_reach =
      given_memory ? memory : std::min(memory, comm.min(process_memory(thread_count() - 1)));
  const MemoryLimits limits{std::min(memory / ranks_per_node, in_reach), in_reach,
                            runtime.given_budget,
                            given_memory ? ~Count{0} : comm.min(address_space(thread_count() - 1))};
  RatingSummary data = request.ratings != nullptr ? RatingSummary() : stated_summary(reader);
  RunOptions run(reader, request, Purpose::dry_run);
  const Settings inherited = request.init != nullptr
                                 ? options_for_warm_start(request.init->get(comm).record, run.given)
                                 : Settings();
  run.inherit(inherited);
  const ModelOptions model(reader.unread(), run.is_validated(), inherited);

  const auto ratings = request.ratings != nullptr
                           ? ratings_to_plan_for(comm, *request.ratings, model.feedback())
                           : nullptr;
  if (ratings) data = ratings->summary;
  if (model.times != Times::none) data.times.known = data.ratings;
  for (const Side side : both_sides) {
    const std::optional<Input>& input = request.features[side];
    if (!input) continue;
    data.features[side] = summary_of(load_features(comm, *input, side));
    data.rows[side] = std::max(data.rows[side], data.features[side].ids);
  }
  const Components components = model.build(data);
  MemoryUse use = run.memory_use(data, components, model.sweeps);
  use.reads_text = !ratings || request.ratings->needs_sorting(comm);
  if (ratings) use.lengths = lengths_of(comm, ratings->ids);
  const MemoryCost cost = cost_of(use, cluster, limits);
  const auto nodes = fewest_nodes(
      use, {Cluster::filling(ranks_per_node, ranks_per_node), cluster.threads}, limits);
  const DiskCost disk =
      run.disk_cost(data, components,
                    ratings ? id_bytes(comm, ratings->ids)
                            : stated_id_bytes * (data.rows.users + data.rows.items),
                    model.sweeps);

  return Report::Fields{
      {"users", data.rows.users},
      {"items", data.rows.items},
      {"ratings", data.ratings},
      {"ranks", ranks},
      {"memory_per_rank", bytes(cost.peak)},
      {"memory_per_node", bytes(cost.peak * static_cast<double>(std::min(ranks, ranks_per_node)))},
      {"memory_for", Report::Fields{{"ratings", bytes(cost.ratings)},
                                    {"ids", bytes(cost.ids)},
                                    {"factors", bytes(cost.factors)},
                                    {"exchange", bytes(cost.exchange)}}},
      {"exchange", describe_exchange(cost.plans, cluster.ranks())},
      {"bytes_exchanged_per_sweep", bytes(cost.traffic.bytes)},
      {"bytes_between_nodes_per_sweep", bytes(cost.traffic.between_nodes)},
      {"disk", bytes(disk.peak())},
      {"disk_for", Report::Fields{{"model", bytes(disk.model)},
                                  {"checkpoint", bytes(disk.checkpoint)},
                                  {"kept_parts", bytes(disk.kept_parts)}}},
      {"scratch_per_rank", bytes(cost.scratch)},
      {"node_memory", Bytes{memory}},
      {"ranks_per_node", ranks_per_node},
      {"fewest_nodes", nodes ? Report(*nodes) : Report()}};
}

}  // namespace rankfold
