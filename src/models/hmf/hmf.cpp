// Hierarchical max-margin factorisation with bias (Hu, Chen and Xie, after Kumar et al. 2017).
// Layer q tells whether a rating is above level q; the first layer that says no gives the level.

#include <fmt/ranges.h>

#include "core/error.hpp"
#include "kernels/matrix.hpp"
#include "models/common/margin_method.hpp"
#include "models/registry.hpp"
#include "rankfold/options/training.hpp"

namespace rankfold {
namespace {

constexpr Flag balance_option{
    {.name = "balance", .help = "hmf: give the two classes of each layer equal total weight"}};

template <class T>
struct LayerValues {
  std::vector<T> values;
  bool are_inherited = false;
};

struct HmfOptions {
  MarginOptions margin;
  LayerValues<Count> factors;
  LayerValues<double> lambdas;
  bool balance;
};

// A layer's numbers.
constexpr std::string_view layer_offset = "offset";
constexpr std::string_view class_weights = "class_weights";  ///< Below its cut, and above.

/// One value for each layer, from either that or a single value. Those of an earlier model, whose
/// levels may have been others, are spread over the layers.
template <class T>
std::vector<T> per_layer(const LayerValues<T>& given, const Levels& levels,
                         const OptionInfo& option) {
  const std::size_t layers = levels.size() - 1;
  const std::size_t count = given.values.size();
  if (count != 1 && count != layers && !given.are_inherited) {
    refuse("{} has {} values, but {} levels make {} layers; give one value, or one per layer",
           option, count, levels.size(), layers);
  }
  std::vector<T> values(layers);
  for (std::size_t layer = 0; layer < layers; ++layer)
    values[layer] = given.values[(2 * layer + 1) * count / (2 * layers)];
  return values;
}

class Hmf final : public MarginMethod {
 public:
  Hmf(const HmfOptions& hmf, const RatingSummary& data)
      : MarginMethod(hmf.margin, data, 0),
        factors_(per_layer(hmf.factors, levels, option::factors)),
        lambdas_(per_layer(hmf.lambdas.values.empty() ? LayerValues<double>{{equivalent_lambda(
                                                            1.2, options.weighting, data)}}
                                                      : hmf.lambdas,
                           levels, option::lambda)),
        balance_(hmf.balance) {
    layout.add_biases(options.bias);
    layout.numbers.declare(layer_offset, {0});
    layout.numbers.declare(class_weights, {1, 1});
    options.steps.stretch = 1.4F;
    regimen.measure = Measure::zero_one;
    regimen.stages = {Stages::Kind::layers, narrow<std::uint32_t>(levels.size() - 1)};
    regimen.hyperparameters = {{key_of(option::lambda), lambdas_}};
    if (hmf.factors.values.size() > 1)
      regimen.decided = {{key_of(option::factors), fmt::format("{}", fmt::join(factors_, ","))}};
    describe_half_sweeps(std::ranges::max_element(factors_) - factors_.begin());
  }

  [[nodiscard]] std::vector<TableSpec> tables(std::size_t layer) const override {
    std::vector<TableSpec> specs = layout.tables;
    for (TableSpec& table : specs) table.shape.k = factors_[layer];
    return specs;
  }

  void initialise(Engine& engine, Part& part, std::uint32_t layer) const override {
    const double above = static_cast<double>(engine.ratings_above(levels.cuts()[layer])) /
                         static_cast<double>(engine.ratings());
    const double minority = std::min(above, 1 - above);
    if (balance_ && minority > 0) part.numbers[class_weights] = {0.5 / (1 - above), 0.5 / above};
    part.numbers.at(layer_offset) =
        offset_share(engine, minority) * std::copysign(1 - minority / (1 - minority), above - 0.5);
    if (minority == 0) return;
    // Short vectors take sweeps to grow, but long ones would need shorter gradient steps.
    const double length = options.steps.length > 0 ? 0.5 : 1;
    randomise(engine, Side::items, part[Side::items], options.seed, layer, length);
  }

  void add_evidence(const Pair& pair, std::span<double> level) const override {
    if (level[0] == static_cast<double>(pair.part) && says_above(pair)) level[0] += 1;
  }

  [[nodiscard]] Prediction predict(std::span<double> level) const override {
    return {levels[static_cast<std::size_t>(level[0])]};
  }

  [[nodiscard]] double loss(const Pair& pair, float rating) const override {
    return says_above(pair) == (rating > levels.cuts()[pair.part]) ? 0 : 1;
  }

  [[nodiscard]] std::string part_loss_name() const override { return "zero_one_error"; }

  // The level decides, and within a level the mean score of all layers.
  void add_scores(const ScoreRun& run) const override {
    float* level = run.scores;
    float* total = run.scores + kernels::right_tile;
    if (run.part == 0) {
      std::fill_n(level, run.count, levels[0]);
      std::fill_n(total, run.count, 0);
    }
    const float base =
        run.user_extras[bias_column] + static_cast<float>(run.numbers->at(layer_offset));
    const float below = levels[run.part];
    const float above = levels[run.part + 1];
    for (std::size_t j = 0; j < run.count; ++j) {
      const float score = run.products[j] + run.item_extras[j] + base;
      total[j] += score;
      const float next = score >= 0 ? above : below;
      level[j] = level[j] == below ? next : level[j];
    }
    for (std::size_t j = 0; run.part + 1 == run.parts && j < run.count; ++j) {
      run.scores[j] = levels.score(level[j], total[j] / static_cast<float>(run.parts));
    }
  }

  [[nodiscard]] bool restates_bias(Side side, const Numbers& numbers) const override {
    return side == Side::users && numbers.at(layer_offset) != 0;
  }

  void restate_extras(Side side, const Numbers& numbers, std::span<float> extras) const override {
    if (side == Side::users) extras[bias_column] += static_cast<float>(numbers.at(layer_offset));
  }

 private:
  [[nodiscard]] bool says_above(const Pair& pair) const {
    return score_of(pair, factors_[pair.part]) + pair.numbers.at(layer_offset) >= 0;
  }

  /// How much of the best constant score a layer adds to every score, so that rows with few ratings
  /// lean to the larger class. The paper adds none, which is also better once rows are long. A
  /// layer that is nearly all one class needs it all, or else rows would fall to the rare level by
  /// chance.
  [[nodiscard]] double offset_share(const Engine& engine, double minority) const {
    constexpr double rare = 1e-3;
    constexpr double long_row = 20;
    if (minority == 0 || (!balance_ && minority < rare)) return 1;
    if (balance_ || !options.bias.items) return 0;
    const double mean_row =
        2 * static_cast<double>(engine.ratings()) /
        static_cast<double>(engine.rows(Side::users) + engine.rows(Side::items));
    return 1 / (1 + (mean_row / long_row) * (mean_row / long_row));
  }

  [[nodiscard]] HingeProblem problem(Side side, const Numbers& numbers,
                                     std::size_t layer) const override {
    const std::array label{static_cast<float>(-numbers[class_weights].front()),
                           static_cast<float>(numbers[class_weights].back())};
    const auto base = static_cast<float>(numbers.at(layer_offset));
    const auto terms = [=, cut = levels.cuts()[layer]](const Block& block, const float* ratings,
                                                       std::size_t, float* labels, float* bases) {
      for (std::size_t j = 0; j < block.size(); ++j) {
        labels[j] = label[ratings[j] > cut ? 1 : 0];
        bases[j] = base + block.bias(j);
      }
    };
    return {.k = factors_[layer],
            .terms = terms,
            .biases = options.bias[side] ? 1U : 0U,
            .penalty = {lambdas_[layer], options.weighting}};
  }

  std::vector<Count> factors_;
  std::vector<double> lambdas_;
  bool balance_;
};

MethodFactory read_hmf(OptionReader& reader, std::uint64_t seed) {
  return factory_of<Hmf>(
      HmfOptions{.margin = MarginOptions(reader, seed),
                 .factors = {reader.list(option::factors), !reader.is_given(option::factors)},
                 .lambdas = {reader.list(up_to(option::lambda, largest_coefficient)),
                             !reader.is_given(option::lambda)},
                 .balance = reader.get(balance_option)});
}

}  // namespace

ModelKind hmf_kind() {
  return {.name = "hmf",
          .summary = "hierarchical max-margin factorisation: predicts whole levels",
          .own_options = {balance_option},
          .defaults = {option::cg_steps(1), option::tolerance("0.0002")},
          .read = read_hmf};
}

}  // namespace rankfold
