#include "models/common/feature_prior.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <numeric>

#include "core/error.hpp"
#include "core/spelling.hpp"
#include "models/common/regression.hpp"
#include "models/common/rows.hpp"

namespace rankfold {
namespace {

using OwnRow = Engine::OwnRow;

// A side's numbers.
constexpr std::string_view feature_offset = "feature_offset";
constexpr std::string_view shift_length = "feature_length";  ///< Zero to leave shifts as they are.
/// For each group, that of its weights on the factors and then on the bias.
constexpr std::string_view group_variances = "feature_variances";

/// A row with few ratings is mostly its prior, and says little about features.
Factors reliabilities(const Engine& engine, Side side, float half) {
  return engine.row_weights(side, [=](Count ratings) {
    const auto n = static_cast<float>(ratings);
    return n / (n + half);
  });
}

/// How much a row's place by features still counts: all without ratings, and half with `half`.
float novelty(Count ratings, float half) {
  const float ratio = static_cast<float>(ratings) / half;
  return 1 / (1 + ratio * ratio);
}

/// The weighted mean of the rows less their shifts.
std::vector<double> mean_rest(const Engine& engine, const Factors& rows, const Factors& shifts,
                              const Factors& weights) {
  std::vector<double> mean = engine.column_means(rows, weights);
  std::ranges::transform(mean, engine.column_means(shifts, weights), mean.begin(), std::minus());
  return mean;
}

/// The regression of one side's rows on their features, in one sweep.
class FeatureFit {
 public:
  /// `variances` are those of the groups' weights, in units of the rows' noise.
  FeatureFit(const Engine& engine, Side side, const Factors& rows, Factors& shifts,
             Factors& weights, std::span<double> variances, float half_reliable)
      : engine_(engine),
        side_(side),
        features_(*engine.features(side).engine),
        groups_(engine.features(side).groups),
        rows_(rows),
        shifts_(shifts),
        variances_(variances),
        reliabilities_(reliabilities(engine, side, half_reliable)),
        regression_({features_, Side::users, true,
                     [this](const OwnRow& row) { return scale_of(row.local); }},
                    weights) {}

  void run(bool learns, int steps) {
    const Factors& residuals = set_residuals();
    const std::vector<double> squares =
        learns ? engine_.column_products(residuals, residuals, &reliabilities_)
               : std::vector<double>();
    Factors correlations = regression_.correlate();
    if (learns) learn_variances(correlations, squares);

    const auto ridges = [&](std::size_t which) {
      Factors table = features_.make_factors(Side::items, {.extras = 1});
      std::ranges::transform(groups_, table.extras(0), [&](std::size_t group) {
        return static_cast<float>(1 / (variances_[2 * group + which] + 1e-12));
      });
      return table;
    };
    const Factors of_factors = ridges(0);
    const Factors of_bias = ridges(1);
    regression_.solve(std::move(correlations), {0, &of_factors, &of_bias}, {steps});
    regression_.multiply(regression_.weights, shifts_, false);
  }

 private:
  [[nodiscard]] float scale_of(std::size_t i) const { return std::sqrt(reliabilities_.weight(i)); }

  /// What neither the features nor a mean explain, with each row scaled.
  const Factors& set_residuals() {
    const Point mean(mean_rest(engine_, rows_, shifts_, reliabilities_));
    Factors& residuals = regression_.by_row;
    engine_.for_each_row(side_, [&](const OwnRow& row) {
      const float scale = scale_of(row.local);
      scale_row(scale, rows_, residuals, row.local);
      add_to_row(-scale, shifts_.row(row.local), residuals, row.local);
      add_to_row(-scale, mean.view(), residuals, row.local);
    });
    return residuals;
  }

  /// A step of Fisher scoring. Let s be a feature's correlation with the residuals and with its own
  /// share of the fit, and d its sum of squares. With the noise σ², s² has the mean σ² (d + v d²).
  /// A group gets a variance v only from what it has beyond two standard errors of chance.
  void learn_variances(const Factors& correlations, std::span<const double> squares) {
    enum Sum : std::size_t { observed, by_chance, information, chance_squared, sum_count };
    const Factors& weights = regression_.weights;
    const auto add_feature = [&](Count i, std::span<ExactSum> terms) {
      Point s(weights.shape().k);
      const float d = correlations.extras(i)[Regression::spare];
      s.assign(correlations.vector(i), correlations.bias(i) + d * weights.bias(i));
      kernels::mix(d, weights.vector(i), 1, s.vector(), weights.stride());
      const std::array sizes{kernels::dot(s.vector(), s.vector(), weights.stride()),
                             s.bias() * s.bias()};
      for (std::size_t which = 0; which < 2; ++which) {
        const std::size_t at = 2 * std::size_t{groups_[i]} + which;
        const double a = 1 / ((1 + variances_[at] * d) * (1 + variances_[at] * d));
        ExactSum* sums = &terms[at * sum_count];
        sums[observed] += a * sizes[which];
        sums[by_chance] += a * d;
        sums[information] += a * d * d;
        sums[chance_squared] += a * d * a * d;
      }
    };
    const std::vector<double> totals =
        engine_.sum(sums_over(groups_.size(), variances_.size() * sum_count, add_feature));
    const double rows = engine_.total(reliabilities_);

    for (std::size_t at = 0; at < variances_.size(); ++at) {
      const auto columns = at % 2 == 0 ? squares.first(squares.size() - 1) : squares.last(1);
      const double all = std::accumulate(columns.begin(), columns.end(), 0.0);
      const double* sums = &totals[at * sum_count];
      variances_[at] = 0;
      if (all <= 0 || sums[information] <= 0) continue;
      const double dimensions =
          all * all / std::inner_product(columns.begin(), columns.end(), columns.begin(), 0.0);
      const double excess = sums[observed] * rows / all - sums[by_chance] -
                            2 * std::sqrt(2 * sums[chance_squared] / dimensions);
      variances_[at] = std::max(excess, 0.0) / sums[information];
    }
  }

  const Engine& engine_;
  Side side_;
  Engine& features_;
  std::span<const std::uint32_t> groups_;
  const Factors& rows_;
  Factors& shifts_;
  std::span<double> variances_;
  Factors reliabilities_;
  Regression regression_;
};

}  // namespace

void refuse_features(const RatingSummary& data, const Setting& setting) {
  if (!data.has_feature_table()) return;
  refuse("{} and {} do not apply with {}", option::user_features, option::item_features, setting);
}

FeaturePrior::FeaturePrior(const RatingSummary& data, PartLayout& layout)
    : k_(layout.shape(Side::users).k) {
  for (const Side side : both_sides) {
    if (data.features[side].count == 0) continue;
    groups_[side] = data.features[side].groups;
    half_reliable_[side] = static_cast<float>(0.1 * data.mean_length(side));
    // A warm start learns all of this anew.
    shift_tables_[side] = layout.add_table(name_for(side, "shifts"), side, false);
    weight_tables_[side] = layout.add_table(name_for(side, "features"), side, false);
    layout.tables.back().is_by_feature = true;
    layout.numbers.declare(name_for(side, feature_offset), std::vector<double>(k_ + 1));
    layout.numbers.declare(name_for(side, shift_length), {0});
    layout.numbers.declare(name_for(side, group_variances), std::vector<double>(2 * groups_[side]));
  }
}

void FeaturePrior::update(Engine& engine, Part& part, Side side, std::uint32_t sweep) const {
  if (!has(side)) return;
  FeatureFit fit(engine, side, part[side], part.tables[shift_table(side)],
                 part.tables[weight_table(side)], part.numbers[name_for(side, group_variances)],
                 half_reliable_[side]);
  const bool learns = sweep < learning_sweeps;
  fit.run(learns, learns ? 4 : 1);
}

void FeaturePrior::place_unrated(const Engine& engine, Part& part, Purpose purpose) const {
  for (const Side side : both_sides) {
    if (!has(side)) continue;
    const Factors& shifts = part.tables[shift_table(side)];
    const Factors weights = purpose == Purpose::lists
                                ? reliabilities(engine, side, half_reliable_[side])
                                : engine.rating_counts(side);
    part.numbers[name_for(side, feature_offset)] = mean_rest(engine, part[side], shifts, weights);
    if (purpose == Purpose::lists) {
      const std::vector<double> squares = engine.column_products(shifts, shifts, &weights);
      part.numbers.at(name_for(side, shift_length)) =
          std::sqrt(std::accumulate(squares.begin(), squares.end(), 0.0) / engine.total(weights));
    }
    engine.for_each_row(side, [&](const OwnRow& row) {
      if (row.ratings == 0) place(part, side, row.local);
    });
  }
}

Point FeaturePrior::place_of(const Part& part, Side side, std::size_t i) const {
  const std::vector<double>& start = part.numbers[name_for(side, feature_offset)];
  const Factors& shifts = part.tables[shift_table(side)];
  const double length =
      std::sqrt(kernels::dot(shifts.vector(i), shifts.vector(i), shifts.stride()));
  const double wanted = part.numbers.at(name_for(side, shift_length));
  const double factor = wanted > 0 && length > 1e-3 * wanted ? wanted / length : 1;
  Point point(k_);
  for (std::size_t d = 0; d < k_; ++d)
    point.vector()[d] = static_cast<float>(start[d] + factor * shifts.vector(i)[d]);
  point.bias() = static_cast<float>(start[k_] + shifts.bias(i));
  return point;
}

void FeaturePrior::place(Part& part, Side side, std::size_t i) const {
  const Point point = place_of(part, side, i);
  std::copy_n(point.vector(), k_, part[side].vector(i));
  part[side].bias(i) = point.bias();
}

std::optional<Factors> FeaturePrior::prior_shifts(const Engine& engine, const Part& part, Side side,
                                                  const OtherMeans& others) const {
  // In training, a row with few ratings may be rare instead of new.
  const float half_novel = others.sweep ? 0.8F : 1.5F;
  const Factors* plain = shifts(part, side, others.sweep);
  if (plain == nullptr) return std::nullopt;
  Point gap(part.numbers[name_for(side, feature_offset)]);
  if (!others.common.empty()) gap.add(-1, Point(others.common));
  Factors result = engine.make_factors(side, plain->shape());
  engine.for_each_row(side, [&](const OwnRow& row) {
    const float share = novelty(row.ratings, half_novel);
    result.set_row(row.local, plain->row(row.local));
    add_to_row(share, gap.view(), result, row.local);
    if (others.by_row != nullptr)
      add_to_row(-share, others.by_row->row(row.local), result, row.local);
  });
  return result;
}

void FeaturePrior::lean_to_places(const Engine& engine, Part& part, bool are_new) const {
  if (!has(Side::items)) return;
  Factors& items = part[Side::items];
  const float half_novel = (are_new ? 2.0F : 1.0F) * std::max(half_reliable_.items, 2.0F);
  engine.for_each_row(Side::items, [&](const OwnRow& row) {
    if (row.ratings == 0) return;
    const float share = novelty(row.ratings, half_novel);
    kernels::mix(share, place_of(part, Side::items, row.local).vector(), 1 - share,
                 items.vector(row.local), items.stride());
  });
}

std::string FeaturePrior::describe(const Numbers& numbers) const {
  std::vector<std::string> texts;
  for (const Side side : both_sides) {
    if (!has(side)) continue;
    const std::vector<double>& variances = numbers[name_for(side, group_variances)];
    std::size_t in_use = 0;
    for (std::size_t group = 0; group < groups_[side]; ++group)
      in_use += variances[2 * group] + variances[2 * group + 1] > 0 ? 1 : 0;
    texts.push_back(fmt::format("{} of {} groups of the {}' features help", in_use, groups_[side],
                                name_of(side)));
  }
  return fmt::format("{}", fmt::join(texts, "; "));
}

}  // namespace rankfold
