#include "models/bayes/window_mean.hpp"

#include "core/parallel.hpp"
#include "models/bayes/row_prior.hpp"

namespace rankfold::bayes {
namespace {

/// Moves `mean` by a `share` of the way to `sample`. A number that has not changed keeps its bits.
template <class T>
void pull(std::span<T> mean, const T* sample, T share) {
  for (std::size_t i = 0; i < mean.size(); ++i) mean[i] += share * (sample[i] - mean[i]);
}

void pull_row(FactorTable& mean, const FactorTable& sample, std::size_t i, float share) {
  pull({mean.vector(i), mean.stride()}, sample.vector(i), share);
  pull({mean.extras(i), mean.shape().extras}, sample.extras(i), share);
}

/// The mean of p z zᵀ over all ratings, where p is their row's precision, and z its vector and
/// then a one.
std::vector<double> find_moments(const Engine& engine, Side side, const Factors& rows) {
  Factors weights = engine.make_factors(side, {.extras = 1});
  engine.for_each_row(side, [&](const Engine::OwnRow& row) {
    weights.weight(row.local) = static_cast<float>(row.ratings) * rows.extras(row.local)[precision];
  });
  const Moments moments = engine.moments(rows, &weights);
  const auto ratings = static_cast<double>(engine.ratings());
  const std::size_t k = rows.shape().k;
  std::vector<double> out(moments.products.size());
  for (std::size_t at = 0; at < out.size(); ++at) out[at] = moments.products[at] / ratings;
  for (std::size_t f = 0; f < k; ++f)
    out[f * (k + 1) + k] = out[k * (k + 1) + f] = moments.sums[f] / ratings;
  out.back() = moments.rows / ratings;
  return out;
}

}  // namespace

PerSide<double> score_variances(const Engine& engine, const Part& sample) {
  PerSide<Moments> moments;
  for (const Side side : both_sides) {
    const Factors counts = engine.rating_counts(side);
    moments[side] = engine.moments(sample[side], &counts);
  }
  // The covariance of a row's vector and bias meets the mean square of its neighbour's (v, 1).
  PerSide<double> variances;
  for (const Side side : both_sides) {
    const Moments& own = moments[side];
    const Moments& others = moments[other(side)];
    const std::size_t k = own.sums.size() - 1;
    for (std::size_t d = 0; d <= k; ++d) {
      for (std::size_t e = 0; e <= k; ++e) {
        const std::size_t at = d * (k + 1) + e;
        const double square = std::min(d, e) == k   ? others.rows
                              : std::max(d, e) == k ? others.sums[std::min(d, e)]
                                                    : others.products[at];
        variances[side] += (own.products[at] - own.sums[d] * own.sums[e] / own.rows) / own.rows *
                           square / others.rows;
      }
    }
  }
  return variances;
}

void add_rows_to_mean(const Engine& engine, Side side, const Factors& sample, Count count,
                      const Numbers& numbers, Factors& mean) {
  if (count == 1) {
    mean = sample;
    return;
  }
  const std::size_t k = sample.shape().k;
  const std::size_t stride = sample.stride();
  const float share = 1 / static_cast<float>(count);
  const PointMap neighbours(numbers[name_for(other(side), second_moments)], k);
  const auto common = static_cast<float>(numbers.at(rating_precision));
  PerThread<Buffer<float>> space(2 * stride);
  engine.for_each_row(side, [&](const Engine::OwnRow& row) {
    if (row.ratings == 0) return;
    const std::size_t i = row.local;
    float* change = space[row.thread].data();
    float* image = change + stride;
    std::transform(sample.vector(i), sample.vector(i + 1), mean.vector(i), change, std::minus());
    const float bias_change = sample.extras(i)[bias] - mean.extras(i)[bias];
    float bias_image = 0;
    std::fill_n(image, stride, 0);
    neighbours.add_product(change, bias_change, {image, &bias_image});
    const float square = kernels::dot(change, image, stride) + bias_change * bias_image;

    // Welford's update of the scores' variance, in units of the common noise.
    const float spread = (1 - share) * common * std::max(square, 0.0F);
    const float variance =
        std::lerp(1 / mean.extras(i)[precision], 1 / sample.extras(i)[precision] + spread, share);
    pull_row(mean, sample, i, share);
    mean.extras(i)[precision] = 1 / variance;
  });
}

void add_to_mean(const Engine& engine, const Part& sample, Count count, Part& mean) {
  if (count == 1) {
    mean = {};  // Before the copy, to hold no third part.
    mean = sample;
  }
  Numbers& numbers = mean.numbers;
  for (const Numbers::Array& array : sample.numbers.arrays) {
    pull(std::span(numbers[array.name]).first(array.values.size()), array.values.data(),
         1 / static_cast<double>(count));
  }

  // u · v varies by δu · v and by ū · δv: the users meet the items' sample, and the items the
  // users' mean.
  numbers[name_for(Side::items, second_moments)] =
      find_moments(engine, Side::items, sample[Side::items]);
  add_rows_to_mean(engine, Side::users, sample[Side::users], count, numbers, mean[Side::users]);
  numbers[name_for(Side::users, second_moments)] =
      find_moments(engine, Side::users, mean[Side::users]);
  add_rows_to_mean(engine, Side::items, sample[Side::items], count, numbers, mean[Side::items]);
  for (std::size_t t = both_sides.size(); t < mean.tables.size(); ++t) {
    parallel_chunks(mean.tables[t].size(), 1024, [&](Range rows, int) {
      for (Count i = rows.begin; i < rows.end; ++i)
        pull_row(mean.tables[t], sample.tables[t], i, 1 / static_cast<float>(count));
    });
  }
}

}  // namespace rankfold::bayes
