// Every plan against one rank, for every solver, and the planner's choices.

#include <bit>
#include <numeric>
#include <set>

#include "core/hash.hpp"
#include "exchange/engine.hpp"
#include "exchange/tiles.hpp"
#include "models/bayes/row_sampler.hpp"
#include "solvers/conjugate_gradients.hpp"
#include "solvers/exact_least_squares.hpp"
#include "solvers/hinge.hpp"
#include "solvers/row_sums.hpp"
#include "support/mpi_test.hpp"
#include "support/ratings.hpp"

namespace rankfold::test {
namespace {

constexpr std::size_t k = 19;
constexpr Count every_row = 0;
constexpr Count no_row_travels = ~Count{0};

/// Items with 1, 2, 4 … 256 ratings, and one of three strands.
std::vector<Line> skewed_lines() {
  std::vector<Line> lines;
  Random random({});
  const auto add = [&](Count user, const std::string& item) {
    lines.push_back({std::to_string(user), item, static_cast<float>(1 + random.below(5))});
  };
  constexpr Count users = 2 * strand_length + 77;
  for (Count user = 0; user < users; ++user) add(user, "hit");
  for (Count item = 0; item < 45; ++item) {
    for (Count n = 0; n < Count{1} << (item % 9); ++n)
      add(random.below(users), std::to_string(item));
  }
  return lines;
}

/// The items' half-sweep under any plan, with any solver.
class ItemRig {
 public:
  explicit ItemRig(const Communicator& comm)
      : comm_(comm),
        ratings_(build(comm, skewed_lines())),
        rows_{ratings_.ids.users.rows(), ratings_.ids.items.rows()},
        engine_(comm, {by_item().transposed(), by_item()}, rows_, {}, {~Count{0}}) {}

  [[nodiscard]] Placement place(const Groups& groups = ExchangePlan().groups,
                                Count longest_at_home = no_row_travels,
                                Count longest_in_lanes = no_row_travels) const {
    const ExchangePlan plan{.groups = groups,
                            .longest_at_home = longest_at_home,
                            .longest_in_lanes = longest_in_lanes,
                            .batch_ratings = groups.count() == 1 ? 0U : 100U,
                            .travelling_rows = longest_at_home == no_row_travels ? 0.0 : 1.0};
    return {comm_,       plan,        by_item(),
            rows_.items, rows_.users, by_item().own_counts(comm_, rows_.items)};
  }

  /// For each solver, a digest of the rows that it makes and of their loss.
  std::vector<Count> digests(const Placement& placement) {
    const auto targets = [](const RowBlock& ratings, float* out) {
      ratings.read_ratings(out);
      for (std::size_t j = 0; j < ratings.block.size(); ++j) out[j] -= ratings.block.extras(j)[0];
    };
    const auto weights = [](const RowBlock& ratings, float* out) {
      ratings.read_ratings(out);
      for (std::size_t j = 0; j < ratings.block.size(); ++j) out[j] += std::abs(ratings.own[1]);
    };
    const auto terms = [](const Block& block, const float* ratings, std::size_t plane,
                          float* labels, float* bases) {
      for (std::size_t j = 0; j < block.size(); ++j) {
        labels[j] = ratings[j] > static_cast<float>(plane + 2) ? 1 : -1;
        bases[j] = block.extras(j)[0];
      }
    };
    const Penalty penalty{0.3, Weighting::sqrt};
    LeastSquaresProblem plain{.k = k, .targets = targets, .has_bias = true};
    LeastSquaresProblem weighted{.k = k, .targets = targets, .weights = weights, .own_extras = 2};
    plain.charges.ridge = weighted.charges.ridge = penalty;
    const HingeProblem layer{.k = k, .terms = terms, .biases = 1, .penalty = penalty};
    const HingeProblem planes{.k = k, .terms = terms, .planes = 3, .biases = 3, .penalty = penalty};
    const PairTerms products{shape, [](RowView row, RowView neighbour, float rating) {
                               return rating * row.vector[3] * neighbour.vector[4];
                             }};

    // The sampler gives the rows thresholds of their own if it takes them for users.
    const bayes::Constants constants({k, true, true, true, false, false, 1, true},
                                     ratings_.summary);
    std::vector<double> identity((k + 1) * (k + 1));
    for (std::size_t i = 0; i <= k; ++i) identity[i * (k + 2)] = 1;
    const auto given = [&](Side side) {
      return bayes::Conditions{
          constants, side, {}, 1, bayes::PointMap(identity, k), FactorTable({k, 1}, 1)};
    };

    const Factors users = noise(Side::users);
    const auto digest = [&](const SolverFactory& solvers) {
      Factors items = noise(Side::items);
      const RowLoss loss = engine_.half_sweep(placement, users, items, solvers);
      EXPECT_TRUE(std::isfinite(loss.data + loss.penalty));
      return std::bit_cast<Count>(loss.data) + std::bit_cast<Count>(loss.penalty) +
             comm_.sum(checksum_rows(items.vector(0), items.own(), items.stride() * sizeof(float)) +
                       checksum_rows(items.extras(0), items.own(), shape.extras * sizeof(float)));
    };
    return {digest(solvers_of<ConjugateGradients>(plain, 3)),
            digest(solvers_of<ConjugateGradients>(weighted, 2)),
            digest(solvers_of<ExactLeastSquares>(plain, false)),
            digest(solvers_of<ExactLeastSquares>(weighted, true)),
            digest(solvers_of<HingeSolver>(layer, HingeSteps{.conjugate = 3})),
            digest(solvers_of<HingeSolver>(planes, HingeSteps{.conjugate = 2})),
            digest(solvers_of<HingeSolver>(planes, HingeSteps{.length = 1e-5F})),
            digest(solvers_of<bayes::RowSampler>(given(Side::users))),
            digest(solvers_of<bayes::RowSampler>(given(Side::items))),
            digest(solvers_of<NeighbourSum>(summed)),
            digest(solvers_of<PairSum>(products))};
  }

  void expect_tiles_agree(const Placement& placement, Count tile_rows) {
    LeastSquaresProblem problem{
        .k = k,
        .targets = [](const RowBlock& ratings, float* out) { ratings.read_ratings(out); },
        .has_bias = true};
    problem.charges.ridge = {0.3, Weighting::sqrt};
    const int steps = 3;
    const bool nonnegative = false;
    const Factors users = noise(Side::users);
    std::vector<Count> rows(placement.own.size());
    std::iota(rows.begin(), rows.end(), 0);
    for (const SolverFactory& solvers :
         {solvers_of<ConjugateGradients>(problem, steps),
          solvers_of<ExactLeastSquares>(problem, nonnegative), solvers_of<NeighbourSum>(summed)}) {
      Factors whole = noise(Side::items);
      Factors tiled = whole;
      const RowLoss expected = engine_.half_sweep(placement, users, whole, solvers);
      RowUpdater updater(placement.held(), placement.counts, tiled, solvers);
      Tiles(*placement.held().matrix, users, tile_rows * shape.bytes()).update(rows, updater);
      EXPECT_EQ(updater.total_loss(comm_).data, expected.data);
      EXPECT_TRUE(std::equal(whole.vector(0), whole.vector(whole.size()), tiled.vector(0)));
      EXPECT_TRUE(std::equal(whole.extras(0), whole.extras(whole.size()), tiled.extras(0)));
    }
  }

 private:
  static constexpr RowShape shape{k, 6};
  static constexpr RowShape summed{k, 2};

  [[nodiscard]] RatingView by_item() const { return RatingView{&ratings_.by_user}.transposed(); }

  /// The extras ascend, so that they can serve as a bias, a precision and thresholds.
  [[nodiscard]] Factors noise(Side side) const {
    Factors factors = engine_.make_factors(side, shape);
    engine_.for_each_row(side, [&](const Engine::OwnRow& row) {
      Random random({.purpose = static_cast<std::uint32_t>(side), .row = row.number});
      std::generate_n(factors.vector(row.local), k,
                      [&] { return static_cast<float>(random.uniform() - 0.5); });
      for (std::size_t e = 0; e < shape.extras; ++e) {
        factors.extras(row.local)[e] =
            static_cast<float>((static_cast<double>(e) + random.uniform()) / 3);
      }
    });
    return factors;
  }

  Communicator comm_;
  Ratings ratings_;
  PerSide<Partition> rows_;
  Engine engine_;
};

TEST(Exchange, EveryPlanGivesTheBitsOfOneRank) {
  std::vector<Count> expected(11);
  alone([&](const Communicator& self) {
    if (!world().is_root()) return;
    ItemRig rig(self);
    expected = rig.digests(rig.place());
  });
  world().sum_in_place(expected);

  const Count ranks = world().size();
  const ThreadCountScope threads(ranks <= 3 ? 2 : 1);
  ItemRig rig(world());
  // The ranks in a group, and those on a node. The last of each may have fewer.
  std::set<std::pair<Count, Count>> layouts;
  for (const auto& [group, node] : {std::pair<Count, Count>{1, 1}, {2, 2}, {4, 2}, {6, 1}, {6, 4}})
    layouts.emplace(std::min(group, ranks), std::min(node, ranks));
  for (const auto& [group, node] : layouts) {
    const Groups groups(Cluster::filling(ranks, group), Cluster::filling(ranks, node));
    for (const auto& [at_home, in_lanes] :
         {std::pair(every_row, no_row_travels), {20, 200}, {no_row_travels, no_row_travels}}) {
      EXPECT_EQ(rig.digests(rig.place(groups, at_home, in_lanes)), expected)
          << "groups of " << group << " on nodes of " << node << ", at home up to " << at_home;
    }
  }
}

TEST(Exchange, TilesGiveTheBitsOfWholeRows) {
  if (!world().is_root()) return;
  alone([](const Communicator& self) {
    ItemRig rig(self);
    const Placement placement = rig.place();
    for (const std::size_t tile_rows : {700, 20'000}) rig.expect_tiles_agree(placement, tile_rows);
  });
}

TEST(Exchange, ReachesRatingsPastTwoBillion) {
  if (!world().is_root()) return;
  // The ratings before those of the only row are mapped, but never touched.
  constexpr Count far = (Count{1} << 31U) + 5;
  RatingMatrix matrix{
      {0, 1}, {far, far + 1}, Buffer<RowNumber>(far + 1), {{2, 4}, BitArray(far + 1, 8), {}}};
  matrix.columns[far] = matrix.values.codes.bytes()[far] = 1;
  Factors own({1, 1}, Partition({0, 1}), 0);
  FactorTable fixed({1, 1}, 2);
  fixed.vector(1)[0] = 3;
  const PairTerms products{
      .term = [](RowView, RowView neighbour, float rating) { return rating * neighbour.vector[0]; },
      .use = [](const Row& row, double sum) { row.vector[0] = static_cast<float>(sum); }};
  const SolverFactory solvers = solvers_of<PairSum>(products);
  RowUpdater({&matrix}, std::array<Count, 1>{1}, own, solvers).update({0, 1}, fixed);
  EXPECT_EQ(own.vector(0)[0], 12);
  EXPECT_EQ(matrix.entries({far, far + 1})[0].column, 1);
}

TEST(Planner, ChoosesByBytesAndMemory) {
  const RowShape row{64, 1};
  const double hop = ConjugateGradients::hop_bytes(64, 3);
  const std::vector<HalfSweepCost> costs{{Side::users, row, hop}, {Side::items, row, hop}};
  // A thousand long items, and a million short ones.
  const RatingShape tall{
      {2'000'000, 1'001'000},
      {even_lengths(2'000'000, 40'000'000), {{3, 1e6, 3e6}, {37'000, 1e3, 37e6}}}};
  const auto plan = [&](const Cluster& cluster, ExchangeLimits limits) {
    return plan_exchange(tall, costs, cluster, limits).items;
  };
  const auto group_size = [](const ExchangePlan& chosen) {
    return chosen.groups.ranks_in(0).size();
  };
  constexpr Count plenty = Count{1} << 40U;
  const Cluster network{Cluster::filling(8, 1)};

  const ExchangePlan lean = plan(network, {Count{64} << 20U});
  EXPECT_EQ(std::tuple(group_size(lean), lean.longest_at_home, lean.travelling_rows),
            std::tuple(1, 3, 1000));
  EXPECT_NEAR(lean.traffic.bytes / (3e6 * 260 * 7 / 8), 1, 0.05);
  EXPECT_LE(lean.pool_bytes + lean.batch_bytes, Count{64} << 20U);
  EXPECT_FALSE(plan(network, {plenty}).is_plain());
  EXPECT_TRUE(plan(network, {1, true}).is_plain());
  EXPECT_EQ(plan(network, {1, true}).traffic.between_nodes, 7 * 2e6 * 260);

  // The ranks of a node share one pool, unless shared memory is short.
  const ExchangePlan sharing = plan({Cluster::filling(8, 8)}, {plenty});
  EXPECT_TRUE(sharing.is_plain());
  EXPECT_EQ(std::pair(sharing.pool_bytes, sharing.traffic.between_nodes),
            std::pair(Count{2'000'000 * 260 / 8}, 0.0));
  EXPECT_EQ(plan({Cluster::filling(8, 8), 1, 4096}, {plenty}).pool_bytes, 2'000'000 * 260);

  // With very many ranks, pooling the users saves more hops than it costs. The size of the groups
  // need not divide the ranks.
  const RatingShape huge{
      {1'000'000'000, 10'000'000},
      {even_lengths(1'000'000'000, 100'000'000'000), even_lengths(10'000'000, 100'000'000'000)}};
  const Cluster many{Cluster::filling(256, 1)};
  EXPECT_EQ(group_size(plan_exchange(huge, costs, many, {Count{32} << 30U}).items), 5);
  EXPECT_EQ(group_size(plan_exchange(huge, costs, many, {Count{2} << 30U}).items), 2);
}

}  // namespace
}  // namespace rankfold::test
