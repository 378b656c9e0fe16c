#include "models/bayes/window_mean.hpp"

#include "core/parallel.hpp"
#include "models/bayes/prediction.hpp"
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

/// Where a mean's shared numbers have the second moments of a side.
template <class T>
std::span<T> moments_in(std::span<T> shared, Side side, std::size_t k) {
  const std::size_t size = (k + 1) * (k + 1);
  return shared.last(both_sides.size() * size).subspan(static_cast<std::size_t>(side) * size, size);
}

/// Sets `out` to the mean of p z zᵀ over all ratings, where p is their row's precision, and z its
/// vector and then a one.
void find_moments(const Engine& engine, Side side, const Factors& rows, std::span<double> out) {
  Factors weights = engine.row_weights(side, [](Count n) { return static_cast<float>(n); });
  for (std::size_t i = 0; i < rows.size(); ++i) weights.extras(i)[0] *= rows.extras(i)[precision];
  const Moments moments = engine.moments(rows, &weights);
  const auto ratings = static_cast<double>(engine.ratings());
  const std::size_t k = rows.shape().k;
  for (std::size_t at = 0; at < out.size(); ++at) out[at] = moments.products[at] / ratings;
  for (std::size_t f = 0; f < k; ++f)
    out[f * (k + 1) + k] = out[k * (k + 1) + f] = moments.sums[f] / ratings;
  out.back() = moments.rows / ratings;
}

}  // namespace

void add_rows_to_mean(const Engine& engine, Side side, const Factors& sample, Count count,
                      std::span<const double> shared, Factors& mean) {
  if (count == 1) {
    mean = sample;
    return;
  }
  const std::size_t k = sample.shape().k;
  const std::size_t stride = sample.stride();
  const float share = 1 / static_cast<float>(count);
  const PointMap neighbours(moments_in(shared, other(side), k), k);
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
    const float spread =
        (1 - share) * static_cast<float>(shared[rating_precision]) * std::max(square, 0.0F);
    const float variance =
        std::lerp(1 / mean.extras(i)[precision], 1 / sample.extras(i)[precision] + spread, share);
    pull_row(mean, sample, i, share);
    mean.extras(i)[precision] = 1 / variance;
  });
}

void add_to_mean(const Engine& engine, const Part& sample, Count count, Part& mean) {
  const std::size_t k = sample[Side::users].shape().k;
  if (count == 1) {
    mean = {};  // Before the copy, to hold no third part.
    mean = sample;
    mean.shared.resize(sample.shared.size() + both_sides.size() * (k + 1) * (k + 1));
  }
  const std::span shared(mean.shared);
  pull(shared.first(sample.shared.size()), sample.shared.data(), 1 / static_cast<double>(count));

  // u · v varies by δu · v and by ū · δv: the users meet the items' sample, and the items the
  // users' mean.
  find_moments(engine, Side::items, sample[Side::items], moments_in(shared, Side::items, k));
  add_rows_to_mean(engine, Side::users, sample[Side::users], count, shared, mean[Side::users]);
  find_moments(engine, Side::users, mean[Side::users], moments_in(shared, Side::users, k));
  add_rows_to_mean(engine, Side::items, sample[Side::items], count, shared, mean[Side::items]);
  for (std::size_t t = both_sides.size(); t < mean.tables.size(); ++t) {
    parallel_chunks(mean.tables[t].size(), 1024, [&](Range rows, int) {
      for (Count i = rows.begin; i < rows.end; ++i)
        pull_row(mean.tables[t], sample.tables[t], i, 1 / static_cast<float>(count));
    });
  }
}

}  // namespace rankfold::bayes
