#include "exchange/engine.hpp"

#include <atomic>
#include <numeric>

#include "exchange/ring.hpp"
#include "solvers/row_sums.hpp"

namespace rankfold {

Cluster cluster_of(const Communicator& comm) {
  Cluster cluster{comm.nodes(), static_cast<int>(comm.max(Count(thread_count())))};
  cluster.shared_bytes = SharedMemory::limit(comm, cluster.nodes);
  return cluster;
}

Engine::Engine(const Communicator& comm, PerSide<RatingView> ratings, PerSide<Partition> rows,
               std::span<const HalfSweepCost> costs, ExchangeLimits limits)
    : comm_(comm), by_user_(ratings.users), rows_(std::move(rows)), limits_(limits) {
  PerSide<std::vector<Count>> counts;
  for (const Side side : both_sides) {
    counts[side] = ratings[side].own_counts(comm, rows_[side]);
    shape_.rows[side] = rows_[side].total();
    shape_.lengths[side] = lengths_of(comm, counts[side]);
  }
  rating_count_ = comm.sum(std::reduce(counts.users.begin(), counts.users.end()));
  PerSide<ExchangePlan> plans = plan_exchange(shape_, costs, cluster_of(comm), limits);
  for (const Side side : both_sides) {
    placed_[side] =
        std::make_unique<Placement>(comm, std::move(plans[side]), ratings[side], rows_[side],
                                    rows_[other(side)], std::move(counts[side]));
  }
}

Placement Engine::place(const RatingMatrix& by_row, HalfSweepCost cost) const {
  const RatingView ratings{&by_row};
  const Side fixed = other(cost.side);
  std::vector<Count> counts = ratings.own_counts(comm_, rows_[cost.side]);
  RatingShape shape{.rows = shape_.rows};
  shape.lengths[cost.side] = lengths_of(comm_, counts);
  shape.lengths[fixed] = lengths_of(comm_, ratings.transposed().own_counts(comm_, rows_[fixed]));
  return {comm_,        plan_exchange(shape, {&cost, 1}, cluster_of(comm_), limits_)[cost.side],
          ratings,      rows_[cost.side],
          rows_[fixed], std::move(counts)};
}

RowLoss Engine::half_sweep(const Placement& ratings, const Factors& fixed, Factors& own,
                           const SolverFactory& solvers) {
  RANKFOLD_ASSERT(own.size() == ratings.own.size());
  const Stopwatch clock;
  RowUpdater updater(ratings.held(), ratings.counts, own, solvers);
  const bool is_all_at_hand = ratings.plan.groups.count() == 1;
  const bool has_travellers = ratings.plan.travelling_rows > 0;

  if (is_all_at_hand || has_travellers) {
    const FactorTable& pooled = pool_->fill(comm_, ratings.plan.groups, fixed);
    if (has_travellers) update_by_ring(comm_, ratings, pooled, updater);
    if (is_all_at_hand) updater.update({0, own.size()}, pooled);
  }
  if (!ratings.batches.empty())
    update_in_batches(comm_, ratings.batches, ratings.plan.batch_ratings, fixed, updater);

  const RowLoss loss = updater.total_loss(comm_);
  exchange_seconds_ += clock.seconds() - updater.compute_seconds();
  return loss;
}

void Engine::end_half_sweeps() {
  for (const Side side : both_sides) placed_[side]->release();
}

Count Engine::rated_rows(Side side) const {
  Count rated = 0;
  for (const LengthClass& rows : lengths(side)) rated += static_cast<Count>(rows.rows);
  return rated;
}

Count Engine::ratings_above(float cut) const {
  const RatingMatrix& matrix = *by_user_.matrix;
  std::atomic<Count> count = 0;
  parallel_chunks(matrix.size(), 16384, [&](Range chunk, int) {
    Count above = 0;
    for (Count at = chunk.begin; at < chunk.end; ++at)
      above += matrix.values[at] > cut && by_user_.has(at) ? 1 : 0;
    count += above;
  });
  return comm_.sum(count.load());
}

void Engine::for_each_row(Side side, const std::function<void(const OwnRow&)>& visit) const {
  const Placement& rows = *placed_[side];
  parallel_chunks(rows.own.size(), 256, [&](Range chunk, int thread) {
    for (Count i = chunk.begin; i < chunk.end; ++i) {
      visit({static_cast<RowNumber>(rows.own.begin + i), i, rows.count(i), thread});
    }
  });
}

Factors Engine::row_weights(Side side, const std::function<float(Count)>& weight) const {
  Factors weights = make_factors(side, {.extras = 1});
  for_each_row(side, [&](const OwnRow& row) { weights.weight(row.local) = weight(row.ratings); });
  return weights;
}

std::vector<std::vector<double>> Engine::column_products(
    const std::vector<ColumnProduct>& products) const {
  const std::vector<double> all = column_products_of(comm_, products);
  std::vector<std::vector<double>> sums;
  for (const double* next = all.data(); const ColumnProduct& product : products) {
    sums.emplace_back(next, next + product.a->shape().k + 1);
    next += sums.back().size() + 1;
  }
  return sums;
}

std::vector<double> Engine::column_means(const Factors& factors, const Factors& weights) const {
  const ColumnProduct sums{.a = &factors, .weights = &weights};
  std::vector<double> means = column_products_of(comm_, {&sums, 1});
  const double total = means.back();
  means.pop_back();
  for (double& mean : means) mean /= total;
  return means;
}

std::array<HalfSweepCost, 2> Engine::feature_costs(std::size_t k) {
  const RowShape shape{k, 2};
  const double hop_bytes = NeighbourSum::hop_bytes(shape);
  return {{{Side::users, shape, hop_bytes, 2}, {Side::items, shape, hop_bytes}}};
}

void Engine::add_features(Side side, const Features& features, std::size_t k) {
  const RatingView by_row{&features.by_row};
  features_[side] = {
      std::make_unique<Engine>(comm_, PerSide<RatingView>{by_row, by_row.transposed()},
                               PerSide<Partition>{rows_[side], features.names.rows()},
                               feature_costs(k), limits_),
      features.groups};
  features_[side].engine->pool_ = pool_;
}

double Engine::exchange_seconds() const {
  double seconds = exchange_seconds_;
  for (const Side side : both_sides) {
    if (const auto& inner = features_[side].engine) seconds += inner->exchange_seconds();
  }
  return seconds;
}

std::vector<double> Engine::mean_squares(Side side, const Factors& factors) const {
  const Factors counts = rating_counts(side);
  std::vector<double> means = column_products(factors, factors, &counts);
  for (double& mean : means) mean /= static_cast<double>(rating_count_);
  return means;
}

double Engine::imbalance(Side side) const {
  const Count work = placed_[side]->work();
  const auto busiest = static_cast<double>(comm_.max(work));
  return busiest * comm_.size() / static_cast<double>(comm_.sum(work));
}

}  // namespace rankfold
