#pragma once

#include "data/ratings.hpp"
#include "exchange/histories.hpp"
#include "exchange/moments.hpp"
#include "exchange/placement.hpp"

namespace rankfold {

/// The ranks of a running job. Collective.
Cluster cluster_of(const Communicator& comm);

/// What a model can do with the training ratings. It hides the ranks: every result is the same on
/// any number of them, under any plan. Every member that sums, places or sweeps is collective.
class Engine {
 public:
  /// Plans the exchange for half-sweeps like `costs`, and places the ratings accordingly. The
  /// matrix behind the users' view must outlive this.
  Engine(const Communicator& comm, PerSide<RatingView> ratings, PerSide<Partition> rows,
         std::span<const HalfSweepCost> costs, ExchangeLimits limits);

  [[nodiscard]] Count rows(Side side) const { return rows_[side].total(); }
  [[nodiscard]] Count ratings() const { return rating_count_; }

  /// The rows that have any ratings.
  [[nodiscard]] Count rated_rows(Side side) const;

  /// How many ratings are above `cut`.
  [[nodiscard]] Count ratings_above(float cut) const;

  /// A factor of zeros.
  [[nodiscard]] Factors make_factors(Side side, RowShape shape) const {
    return {shape, rows_[side], comm_.rank()};
  }

  /// Updates each row of `own`, which belongs to `side`, from its ratings and the rows of `fixed`,
  /// and returns the sum of their losses. Rows without ratings stay as they are.
  RowLoss half_sweep(Side side, const Factors& fixed, Factors& own, const SolverFactory& solvers) {
    return half_sweep(*placed_[side], fixed, own, solvers);
  }

  /// Frees what only half-sweeps need. None may follow. Not collective.
  void end_half_sweeps();

  /// Places other ratings, such as those for validation, for half-sweeps like `cost`.
  [[nodiscard]] Placement place(const RatingMatrix& by_row, HalfSweepCost cost) const;

  RowLoss half_sweep(const Placement& ratings, const Factors& fixed, Factors& own,
                     const SolverFactory& solvers);

  struct OwnRow {
    RowNumber number;
    std::size_t local;
    Count ratings;
    int thread;
  };

  /// Calls `visit` for each row that this rank owns, on all threads. Not collective.
  void for_each_row(Side side, const std::function<void(const OwnRow&)>& visit) const;

  /// A weight for each row of `side`, from its number of ratings. Not collective.
  [[nodiscard]] Factors row_weights(Side side, const std::function<float(Count)>& weight) const;

  [[nodiscard]] Factors rating_counts(Side side) const {
    return row_weights(side, [](Count n) { return static_cast<float>(n); });
  }

  [[nodiscard]] Moments moments(const Factors& factors, const Factors* weights = nullptr) const {
    return moments_of(comm_, factors, weights);
  }

  /// For each of the k + 1 columns that Moments covers.
  [[nodiscard]] std::vector<double> column_products(const Factors& a, const Factors& b,
                                                    const Factors* weights = nullptr) const {
    return column_products({{&a, &b, weights}}).front();
  }

  /// Several of those, for which the ranks wait for each other only once.
  [[nodiscard]] std::vector<std::vector<double>> column_products(
      const std::vector<ColumnProduct>& products) const;

  /// The weighted mean of each of those columns.
  [[nodiscard]] std::vector<double> column_means(const Factors& factors,
                                                 const Factors& weights) const;

  /// Of the weights of some rows.
  [[nodiscard]] double total(const Factors& weights) const {
    return column_products({{&weights}}).front().front();
  }

  [[nodiscard]] std::vector<double> sum(std::vector<ExactSum> terms) const {
    return comm_.sum(std::move(terms));
  }

  /// The mean square of each of the k + 1 columns that Moments covers, over the ratings of `side`.
  [[nodiscard]] std::vector<double> mean_squares(Side side, const Factors& factors) const;

  [[nodiscard]] const RowLengths& lengths(Side side) const { return shape_.lengths[side]; }

  /// The same where each of this rank's rows has another number than that of its ratings.
  [[nodiscard]] RowLengths lengths(std::span<const Count> counts) const {
    return lengths_of(comm_, counts);
  }

  /// The times of one of this rank's users' ratings, if they are kept. Not collective.
  [[nodiscard]] Buffer<double> times_of_user(std::size_t local) const {
    return by_user_.times(by_user_.matrix->positions(local));
  }

  [[nodiscard]] Histories histories(bool only_likes) const {
    return {comm_, by_user_, rows_.items, only_likes, limits_.budget};
  }

  /// The features of one side as ratings, whose users are that side's rows.
  struct FeatureMatrix {
    std::unique_ptr<Engine> engine;
    std::span<const std::uint32_t> groups;  ///< Of this rank's features.
  };

  /// The half-sweeps over features that a sweep makes, with rows of `k` factors.
  static std::array<HalfSweepCost, 2> feature_costs(std::size_t k);

  /// Places `features`, which must outlive this, for half-sweeps over rows of up to `k` factors.
  void add_features(Side side, const Features& features, std::size_t k);

  [[nodiscard]] const FeatureMatrix& features(Side side) const { return features_[side]; }

  [[nodiscard]] const ExchangePlan& plan(Side side) const { return placed_[side]->plan; }

  /// The busiest rank's work in a half-sweep of `side`, over the mean.
  [[nodiscard]] double imbalance(Side side) const;

  /// The time that this rank has spent so far on exchange, waiting for other ranks included.
  [[nodiscard]] double exchange_seconds() const;

 private:
  Communicator comm_;
  RatingView by_user_;
  PerSide<Partition> rows_;
  ExchangeLimits limits_;
  RatingShape shape_;
  Count rating_count_ = 0;
  PerSide<std::unique_ptr<Placement>> placed_;
  PerSide<FeatureMatrix> features_;
  std::shared_ptr<Pool> pool_ = std::make_shared<Pool>();  ///< Also that of the features' engines.
  double exchange_seconds_ = 0;
};

}  // namespace rankfold
