#include "inference/lists/search/key_bounds.hpp"

#include "inference/lists/search/coarse_items.hpp"

namespace rankfold {
namespace {

/// A share that covers the rounding of floats.
constexpr double float_margin = 1e-3;

}  // namespace

std::pair<double, double> KeyBound::below(double worst) const {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (!ceilings.empty()) {
    double high = -infinity;
    for (const Ceiling& line : ceilings) high = std::max(high, (worst - line.at_zero) / line.slope);
    return {-infinity, high};
  }
  // With a boost above one, a product far below zero can have a high key.
  if (worst > 0) return {boost > 1 ? worst / (1 - boost) : -infinity, worst / (1 + boost)};
  return {-infinity, boost < 1 ? worst / (1 - boost) : -infinity};
}

FactorTable joined_items(const PartRows& items) {
  RowShape shape;
  for (const FactorTable& part : items) shape.k += part.shape().k + 1;
  FactorTable joined(shape, items.front().size());
  for (std::size_t i = 0; i < joined.size(); ++i) {
    float* next = joined.vector(i);
    for (const FactorTable& part : items) {
      next = std::copy_n(part.vector(i), part.shape().k, next);
      *next++ = part.bias(i);
    }
  }
  return joined;
}

void join_query(const PartRows& queries, std::size_t query, float* out) {
  const float share = 1 / static_cast<float>(queries.size());
  for (const FactorTable& part : queries) {
    out = std::transform(part.vector(query), part.vector(query) + part.shape().k, out,
                         [share](float value) { return share * value; });
    *out++ = share;
  }
}

KeyBounds::KeyBounds(const Scoring& scoring, const PartRows& items) {
  const bool blends_products = scoring.blend && scoring.shape.rises != ScoreShape::Rises::unknown;
  if (!blends_products && !goes_by_mean_product(scoring)) return;
  for (const FactorTable& table : std::span(items).first(items.size() - (scoring.blend ? 1 : 0))) {
    const auto [k, extras] = table.shape();
    Extremes& part = parts_.emplace_back();
    part.least_extras.assign(extras, INFINITY);
    part.most_extras.assign(extras, -INFINITY);
    for (std::size_t i = 0; i < table.size(); ++i) {
      part.longest = std::max(part.longest, Extended{table.vector(i), k, table.bias(i)}.length());
      for (std::size_t e = 0; e < extras; ++e) {
        part.least_extras[e] = std::min(part.least_extras[e], table.extras(i)[e]);
        part.most_extras[e] = std::max(part.most_extras[e], table.extras(i)[e]);
      }
    }
  }
}

float KeyBounds::reach(const Search& search, std::size_t query, std::size_t part) const {
  const FactorTable& rows = search.queries[part];
  const double length = Extended{rows.vector(query), rows.shape().k, 1}.length();
  return static_cast<float>((1 + float_margin) * length * parts_[part].longest);
}

KeyBound KeyBounds::of(const Search& search, std::size_t query, ItemScorer& scorer) const {
  const Scoring& scoring = search.scoring;
  if (goes_by_mean_product(scoring)) {
    std::vector<PartLimits> limits;
    limits.reserve(parts_.size());
    for (std::size_t part = 0; part < parts_.size(); ++part) {
      limits.push_back({scoring.numbers[part], search.queries[part].extras(query),
                        parts_[part].least_extras.data(), parts_[part].most_extras.data(),
                        reach(search, query, part)});
    }
    return {.ceilings = scoring.ceilings(limits)};
  }
  if (!scoring.blend || scoring.blend->gain == 0) return {};
  double highest = scoring.shape.highest;
  if (!parts_.empty())
    highest =
        scorer.score_with(query, [&](std::size_t part) { return reach(search, query, part); });
  highest += 1e-5 * std::abs(highest);
  const double boost = std::max(0.0, scoring.blend->gain * (highest - scoring.blend->centre));
  return {boost + float_margin * (1 + boost)};
}

}  // namespace rankfold
