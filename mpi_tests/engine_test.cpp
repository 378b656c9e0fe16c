#include <map>
#include <numeric>

#include "core/hash.hpp"
#include "core/parallel.hpp"
#include "data/splits/holdout.hpp"
#include "models/bayes/rated_draw.hpp"
#include "solvers/row_sums.hpp"
#include "support/mpi_test.hpp"
#include "support/ratings.hpp"

namespace rankfold::test {
namespace {

using Cells = std::map<std::pair<std::string, std::string>, float>;

/// Every rank's ratings by (row id, column id), after checking that columns ascend.
Cells cells_of(const RatingMatrix& matrix, const Dictionary& rows, const Dictionary& columns) {
  const auto all_ids = [](const Dictionary& dictionary) {
    std::vector<RowNumber> numbers(dictionary.size());
    std::iota(numbers.begin(), numbers.end(), 0);
    return dictionary.ids_of(world(), numbers);
  };
  const IdList row_ids = all_ids(rows);
  const IdList column_ids = all_ids(columns);
  const auto entries = world().all_gather<Entry>(matrix.entries({0, matrix.size()}));
  EXPECT_TRUE(std::ranges::is_sorted(entries, {},
                                     [](const Entry& e) { return std::pair(e.row, e.column); }));
  Cells cells;
  for (const Entry& entry : entries) {
    cells[{std::string(row_ids[entry.row]), std::string(column_ids[entry.column])}] = entry.value;
  }
  return cells;
}

TEST(Ratings, MatchAMapOfTheLines) {
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    // From one line, which leaves most ranks with nothing, to many with repeats and many levels.
    const auto lines = draw_lines(seed, 1 + seed * seed * 10, 1 + 4 * seed, 1 + 2 * seed,
                                  seed % 3 == 2 ? 1000 : 5);
    const bool adds = seed % 2 == 0;
    Cells expected;
    for (const Line& line : lines) {
      float& cell = expected[{line.user, line.item}];
      cell = line.value + (adds ? cell : 0);
    }
    const Repeats repeats = adds ? Repeats::add_up : Repeats::last_stands;
    const Ratings ratings = build(world(), lines, repeats);
    EXPECT_EQ(cells_of(ratings.by_user, ratings.ids.users, ratings.ids.items), expected);
    EXPECT_EQ(ratings.provenance.repeats, lines.size() - expected.size());
    alone([&](const Communicator& self) {
      const RatingSummary summary = build(self, lines, repeats).summary;
      EXPECT_EQ(ratings.summary.fingerprint, summary.fingerprint);
      EXPECT_EQ(ratings.summary.deviation, summary.deviation);
    });
  }
}

TEST(Ratings, AHoldoutLeavesEveryRowARating) {
  const Ratings ratings = build(world(), draw_lines(1, 300, 150, 100, 5));
  const auto& [users, items] = ratings.ids;
  const Holdout parts = hold_out(world(), ratings, {1, 0, 0.9});
  const RatingView training{&ratings.by_user, false, &parts.is_held};
  EXPECT_THAT(training.own_counts(world(), users.rows()), testing::Each(testing::Gt(0)));
  EXPECT_THAT(training.transposed().own_counts(world(), items.rows()),
              testing::Each(testing::Gt(0)));
  Cells joined =
      cells_of(ratings.by_user.filtered([&](const Entry&, Count at) { return training.has(at); }),
               users, items);
  Cells held = cells_of(parts.held_out, users, items);
  EXPECT_GT(held.size(), 50);
  joined.merge(held);
  EXPECT_TRUE(held.empty());
  EXPECT_EQ(joined, cells_of(ratings.by_user, users, items));
}

TEST(Dictionary, BalancesCountsPastFourBillion) {
  std::vector<std::string> names(840);
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = std::to_string(i);
  std::ranges::sort(names, {},
                    [](const std::string& name) { return std::pair(bucket_of(name), name); });
  IdList ids;
  for (std::size_t i = 0; world().is_root() && i < names.size(); ++i) ids.push_back(names[i]);
  const Dictionary dictionary(world(), ids, std::vector<Count>(ids.size(), 5'000'000'000));
  EXPECT_NEAR(dictionary.own().size(), 840.0 / world().size(), 7);
  EXPECT_THAT(std::vector(dictionary.own_counts().begin(), dictionary.own_counts().end()),
              testing::Each(5'000'000'000));
  IdList asked;
  asked.push_back(names[777]);
  asked.push_back("stranger");
  const auto found = dictionary.find(world(), asked);
  EXPECT_EQ(std::pair(found[0], found[1]), std::pair(777U, no_row));
}

/// An engine over some ratings.
struct Rig {
  Ratings ratings;
  Engine engine;

  Rig(const Communicator& comm, std::span<const Line> lines, Count budget)
      : ratings(build(comm, lines)),
        engine(comm, {{&ratings.by_user}, RatingView{&ratings.by_user}.transposed()},
               {ratings.ids.users.rows(), ratings.ids.items.rows()},
               std::array{RatedPrior::products(2, Side::users, 1),
                          RatedPrior::products(2, Side::items, 1)},
               {budget}) {}

  /// Row r is (r, 1/(r + 1)), with the extra −r.
  [[nodiscard]] Factors numbered(Side side) const {
    Factors factors = engine.make_factors(side, {2, 1});
    engine.for_each_row(side, [&](const Engine::OwnRow& row) {
      const auto number = static_cast<float>(row.number);
      std::ranges::copy(std::array{number, 1 / (number + 1)}, factors.vector(row.local));
      factors.extras(row.local)[0] = -number;
    });
    return factors;
  }
};

TEST(HalfSweep, EveryRowSeesItsNeighbours) {
  set_thread_count(2);
  // The items have thousands of ratings each, far more than the small budget lets a batch hold.
  const auto lines = draw_lines(1, 30000, 6000, 9, 5);
  for (const Count budget : {Count{1}, Count{1} << 30U}) {
    Rig rig(world(), lines, budget);
    for (const Side side : both_sides) {
      std::vector<float> expected(rig.engine.rows(side));
      const RatingView view{&rig.ratings.by_user, side == Side::items};
      for (const Entry& entry : world().all_gather<Entry>(view.entries({0, view.matrix->size()}))) {
        expected[entry.row] += static_cast<float>(entry.column);
      }
      Factors own = rig.numbered(side);
      rig.engine.half_sweep(side, rig.numbered(other(side)), own,
                            solvers_of<NeighbourSum>(own.shape()));
      for (std::size_t i = 0; i < own.size(); ++i) {
        EXPECT_EQ(own.vector(i)[0], expected[own.own().begin + i]);
        EXPECT_EQ(own.extras(i)[0], -expected[own.own().begin + i]);
      }
    }
  }
  set_thread_count(1);
}

TEST(Engine, MomentsAreRightAndDoNotDependOnTheRanks) {
  const auto lines = draw_lines(2, 5000, 1500, 3, 5);
  const Rig rig(world(), lines, 1);
  const Factors users = rig.numbered(Side::users);
  const Moments moments = rig.engine.moments(users);
  const Factors counts = rig.engine.rating_counts(Side::users);
  const Moments weighted = rig.engine.moments(users, &counts);
  EXPECT_EQ(weighted.rows, rig.engine.ratings());
  const std::vector<double> squares = rig.engine.column_products(users, users);
  for (std::size_t i = 0; i < 3; ++i) {
    for (std::size_t j = 0; j < 3; ++j) {
      double sum = 0;
      double product = 0;
      for (Count row = 0; row < rig.engine.rows(Side::users); ++row) {
        const auto number = static_cast<double>(row);
        const std::array x{number, 1 / (number + 1), -number};
        sum += x.at(i);
        product += x.at(i) * x.at(j);
      }
      EXPECT_NEAR(moments.sums[i] / sum, 1, 1e-5);
      EXPECT_NEAR(moments.products[3 * i + j] / product, 1, 1e-5);
    }
    EXPECT_NEAR(squares[i] / moments.products[4 * i], 1, 1e-5);
    EXPECT_NEAR(weighted.products[4 * i] / 5000 / rig.engine.mean_squares(Side::users, users)[i],
                weighted.rows / 5000, 1e-5);
  }
  alone([&](const Communicator& self) {
    const Rig one(self, lines, 1);
    EXPECT_EQ(one.engine.moments(one.numbered(Side::users)).products, moments.products);
  });
}

TEST(RatedPrior, DrawsFromTheRidgePosterior) {
  if (!world().is_root()) return;
  alone([](const Communicator& self) {
    // F has the rows (1, 0), (1, 1)/√2 and (1, 1)/√2 in the items x and y, so with λ = 1 the system
    // is [3 1; 1 2], whose inverse is [2 −1; −1 3] / 5. Every row of X − μ is 1, and Λ is 4.
    Rig rig(self,
            std::vector<Line>{
                {"a", "x", 1}, {"b", "x", 1}, {"b", "y", 1}, {"c", "x", 1}, {"c", "y", 1}},
            1);
    const bayes::Constants constants({.k = 1, .rated_prior = true, .seed = 1}, rig.ratings.summary);
    Factors rows = rig.engine.make_factors(Side::users, {1, 2});
    for (std::size_t i = 0; i < 3; ++i) rows.vector(i)[0] = 3;
    Numbers numbers;
    bayes::RowPrior::declare(numbers, Side::users, 1);
    const bayes::RowPrior row_prior(numbers, Side::users);
    row_prior.weight_precision() = 1;
    row_prior.mean().front() = 2;
    row_prior.precision().front() = 4;
    Factors weights = rig.engine.make_factors(Side::items, {1, 1});
    RatedPrior prior(rig.engine, Side::users, weights);

    const std::size_t x = rig.ratings.ids.items.own_ids()[0] == "x" ? 0 : 1;
    const double mean = (2 * (1 + std::sqrt(2.0)) - std::sqrt(2.0)) / 5;
    constexpr std::uint32_t draws = 6000;
    double sum = 0;
    double squares = 0;
    for (std::uint32_t sweep = 0; sweep < draws; ++sweep) {
      bayes::draw_weights(rig.engine, constants, prior, rows, nullptr, row_prior, {0, sweep}, {});
      sum += weights.vector(x)[0];
      squares += std::pow(weights.vector(x)[0] - mean, 2);
    }
    EXPECT_NEAR(sum / draws, mean, 0.015);
    EXPECT_NEAR(squares / draws, 2.0 / 5 / 4, 0.007);
  });
}

}  // namespace
}  // namespace rankfold::test
