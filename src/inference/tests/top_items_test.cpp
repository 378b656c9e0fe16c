// Lists that skip most items, against scoring all of them, on every instruction set.

#include "inference/lists/search/top_items.hpp"

#include <gtest/gtest.h>

#include <numeric>

#include "core/parallel.hpp"
#include "core/random.hpp"
#include "kernels/instruction_set.hpp"

namespace rankfold {
namespace {

using Rises = ScoreShape::Rises;

/// How rows are drawn.
struct Spread {
  double size;             ///< Of a typical number.
  double tail;             ///< Of the rows' lengths, in powers of e.
  double common;           ///< A part that all rows share. A large one leaves near ties.
  bool is_coarse = false;  ///< Numbers are −1, 0 or 1, so that rows repeat and some are zero.
};

constexpr std::array<Spread, 6> spreads{
    {{1, 0, 0}, {0.1, 2, 0}, {1e-3, 0, 1}, {1e-17, 1, 0}, {1e12, 1, 0}, {1, 0, 0, true}}};

class Lists : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override { kernels::use_instruction_set(GetParam()); }

  FactorTable draw(std::size_t rows, std::size_t k, Spread spread) {
    FactorTable table({k, 1}, rows);
    for (std::size_t i = 0; i < rows; ++i) {
      const double size = spread.size * std::exp(spread.tail * random.normal());
      const auto number = [&] {
        const double value = spread.common + size * random.normal();
        return static_cast<float>(spread.is_coarse ? std::round(std::tanh(value)) : value);
      };
      std::generate_n(table.vector(i), k, number);
      table.extras(i)[0] = number();
    }
    return table;
  }

  static Scoring::Rows rows_from(const PartRows& parts) {
    return [&parts](std::size_t part, std::span<const RowNumber> rows) {
      FactorTable table(parts[part].shape(), rows.size());
      for (std::size_t i = 0; i < rows.size(); ++i) table.set_row(i, parts[part].row(rows[i]));
      return table;
    };
  }

  /// Checks the sieve against the scores of all items, and those against `exact`.
  void check(Scoring scoring, const PartRows& queries, const PartRows& items, Count top,
             const std::function<std::pair<double, double>(std::size_t, RowNumber)>& exact) {
    scoring.numbers.resize(items.size());
    scoring.row_bytes = items[0].shape().bytes();
    scoring.items = rows_from(items);
    ASSERT_TRUE(can_be_sieved(scoring));
    std::vector<RowNumber> all(items[0].size());
    std::iota(all.begin(), all.end(), 0);
    std::vector<RowNumber> seen;
    std::ranges::copy_if(all, std::back_inserter(seen),
                         [&](auto) { return random.uniform() < 0.1; });
    const std::vector<Barred> barred(queries[0].size(), {{seen}});
    const std::vector<std::span<const RowNumber>> everything(barred.size(), all);

    const Communicator& comm = Communicator::alone();
    const std::vector<Scored> expected =
        TopItems(comm, scoring, nullptr, top, 1U << 30U).find(queries, barred, everything);
    for (const Count budget : {Count{1} << 30U, Count{1}}) {
      const ThreadCountScope threads(budget == 1 ? 2 : 1);
      const std::vector<Scored> found =
          TopItems(comm, scoring, all, top, budget).find(queries, barred);
      ASSERT_EQ(found.size(), expected.size());
      for (std::size_t at = 0; at < found.size(); ++at) {
        ASSERT_EQ(found[at].item, expected[at].item) << "place " << at;
        ASSERT_EQ(found[at].score, expected[at].score);
      }
    }
    for (std::size_t query = 0; query < barred.size(); ++query) {
      const auto list = std::span(expected).subspan(query * top, top);
      for (const RowNumber item : all) {
        const auto [score, tolerance] = exact(query, item);
        const auto place = std::ranges::find(list, item, &Scored::item);
        if (std::ranges::binary_search(seen, item)) {
          ASSERT_EQ(place, list.end());
        } else if (place != list.end()) {
          ASSERT_NEAR(place->score, score, tolerance);
        } else {
          ASSERT_LE(score - tolerance, list.back().score);
        }
      }
    }
  }

  /// u · v, and the sum of its terms' sizes.
  static std::pair<double, double> product(const FactorTable& queries, std::size_t query,
                                           const FactorTable& items, RowNumber item) {
    std::pair<double, double> sums;
    for (std::size_t f = 0; f < items.shape().k; ++f) {
      const double term = double{queries.vector(query)[f]} * items.vector(item)[f];
      sums = {sums.first + term, sums.second + std::abs(term)};
    }
    return sums;
  }

  Random random{{1, 0, 0, 0, 0}};
};

TEST_P(Lists, ByOneProductAreThoseOfAllItems) {
  constexpr std::array<std::size_t, 5> factors{1, 3, 32, 65, 1100};
  std::size_t turn = 0;
  for (const Spread spread : spreads) {
    for (const std::size_t k : factors) {
      SCOPED_TRACE(testing::Message() << "turn " << ++turn);
      const float bias = turn % 2 == 0 ? 1 : 0;
      const PartRows queries{draw(k > 100 ? 3 : 11, k, spread)};
      const PartRows items{draw(k > 100 ? 150 : 1100 + turn, k, spread)};
      const auto add_scores = [bias](const ScoreRun& run) {
        for (std::size_t j = 0; j < run.count; ++j)
          run.scores[j] = run.products[j] + bias * run.item_extras[j];
      };
      check({.add_scores = add_scores,
             .shape = {bias > 0 ? Rises::with_biased_product : Rises::with_product}},
            queries, items, std::array<Count, 3>{1, 10, 140}[turn % 3],
            [&](std::size_t query, RowNumber item) {
              const auto [sum, size] = product(queries[0], query, items[0], item);
              const double extra = bias * items[0].extras(item)[0];
              return std::pair(sum + extra, 1e-5 * (size + std::abs(extra)) + 1e-40);
            });
    }
  }
}

// A gain of 2 lets an item far below zero in the last part overtake all others.
TEST_P(Lists, ByABlendAreThoseOfAllItems) {
  for (const float gain : {0.0F, 0.05F, 0.3F, 2.0F}) {
    for (const double common : {0.0, -0.3}) {
      SCOPED_TRACE(testing::Message() << "gain " << gain << ", common " << common);
      const PartRows queries{draw(19, 5, {0.4, 0.3, 0}), draw(19, 8, {0.2, 0, std::abs(common)})};
      const PartRows items{draw(900, 5, {0.4, 0.3, 0}), draw(900, 8, {0.1, 0.5, common})};
      const auto add_scores = [gain](const ScoreRun& run) {
        for (std::size_t j = 0; j < run.count; ++j) {
          const float p = run.products[j];
          run.scores[j] = run.part == 0 ? 3 + p + run.item_extras[j]
                                        : p + gain * (run.scores[j] - 3) * std::abs(p);
        }
      };
      check({.add_scores = add_scores, .shape = {Rises::with_biased_product}, .blend = {{3, gain}}},
            queries, items, 10, [&](std::size_t query, RowNumber item) {
              const double above =
                  product(queries[0], query, items[0], item).first + items[0].extras(item)[0];
              const double p = product(queries[1], query, items[1], item).first;
              return std::pair(p + gain * above * std::abs(p), 1e-4);
            });
    }
  }
}

INSTANTIATE_TEST_SUITE_P(All, Lists, testing::ValuesIn(kernels::instruction_sets()),
                         [](const auto& set) { return set.param; });

}  // namespace
}  // namespace rankfold
