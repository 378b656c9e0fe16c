#include "models/bayes/row_sampler.hpp"

#include "kernels/normal.hpp"

namespace rankfold::bayes {
namespace {

/// The shape, and rate, of the Gamma prior of a row's precision. Users differ more than items.
constexpr PerSide<double> precision_shape{5, 20};

}  // namespace

void RowSampler::load(const Row& row) {
  for (Buffer<float>* array : {&targets_, &weights_, &scores_, &roots_}) {
    array->resize_for_overwrite(kernels::padded(row.size()));
  }
  levels_.resize_for_overwrite(row.size());
  const float own_precision = given_.rating_precision * row.extras[precision];
  row.for_each_block([&](const Block& block) {
    const std::size_t count = block.size();
    float* ratings = &targets_[block.first];
    float* weights = &weights_[block.first];
    row.read_ratings(block, ratings);
    for (std::size_t j = 0; j < count; ++j) weights[j] = block.extras(j)[precision];
    if (!design_.ordinal) {
      design_.scale.standardise(ratings, count);
      for (std::size_t j = 0; j < count; ++j) ratings[j] -= block.extras(j)[bias];
      return;
    }
    float* scores = &scores_[block.first];
    float* roots = &roots_[block.first];
    kernels::dots(block.vectors, row.vector, scores);
    for (std::size_t j = 0; j < count; ++j) scores[j] += row.extras[bias] + block.extras(j)[bias];
    for (std::size_t j = 0; j < count; ++j) roots[j] = std::sqrt(own_precision * weights[j]);
    float* levels = first_.data();
    std::fill_n(levels, count, 0);
    for (const float cut : design_.levels.cuts()) {
      for (std::size_t j = 0; j < count; ++j) levels[j] += static_cast<float>(ratings[j] > cut);
    }
    std::copy_n(levels, count, &levels_[block.first]);
  });
}

void RowSampler::draw_hidden_scores(const Row& row, Random& random) {
  const std::size_t top = design_.levels.size() - 1;
  row.for_each_block([&](const Block& block) {
    const float* scores = &scores_[block.first];
    const float* roots = &roots_[block.first];
    for (std::size_t j = 0; j < block.size(); ++j) {
      const float* cuts =
          (given_.side == Side::users ? row.extras : block.extras(j)) + first_threshold;
      const std::size_t level = levels_[block.first + j];
      // Without branches, which the levels would defeat.
      const std::array lower{cuts[std::max<std::size_t>(level, 1) - 1], -kernels::unbounded};
      const std::array upper{cuts[std::min(level, top - 1)], kernels::unbounded};
      first_[j] = (lower[level == 0 ? 1 : 0] - scores[j]) * roots[j];
      second_[j] = (upper[level == top ? 1 : 0] - scores[j]) * roots[j];
    }
    random.fill_uniform({draws_.data(), block.size()});
    kernels::truncated_normal(first_.data(), second_.data(), block.size(), draws_.data());
    float* targets = &targets_[block.first];
    for (std::size_t j = 0; j < block.size(); ++j) targets[j] = scores[j] + draws_[j] / roots[j];
    for (std::size_t j = 0; j < block.size(); ++j) targets[j] -= block.extras(j)[bias];
  });
}

/// The system is that of ALS with the prior's precision in place of λ.
bool RowSampler::draw_row(const Row& row, Random& random) {
  const std::size_t stride = kernels::padded(design_.k);
  const PointMap& prior = given_.prior_precision;
  equations_.reset(prior.square());
  std::copy_n(prior.last_column().vector, stride, equations_.cross());
  equations_.corner = prior.last_column().extras[0];

  float* mean = first_.data();
  float mean_bias = given_.prior_mean.extras(0)[0];
  std::copy_n(given_.prior_mean.vector(0), stride, mean);
  if (given_.shifts != nullptr) {
    kernels::mix(1, given_.shifts->vector(row.local), 1, mean, stride);
    mean_bias += given_.shifts->extras(row.local)[0];
  }
  prior.add_product(mean, mean_bias, {equations_.right(), &equations_.bias_right});

  const float own_precision = given_.rating_precision * row.extras[precision];
  row.for_each_block([&](const Block& block) {
    for (std::size_t j = 0; j < block.size(); ++j) {
      first_[j] = own_precision * weights_[block.first + j];
      second_[j] = first_[j] * targets_[block.first + j];
    }
    equations_.add(block, {first_.data(), second_.data()});
  });
  equations_.add_ridge(0);
  if (design_.has_bias) equations_.eliminate_bias();
  draw_normals(random, draws_.data(), design_.k);
  if (!equations_.solve(row.vector, draws_.data())) return false;
  if (design_.has_bias) {
    row.extras[bias] = equations_.bias_for(row.vector) +
                       static_cast<float>(random.normal()) / std::sqrt(equations_.corner);
  }
  return true;
}

double RowSampler::weighted_squares(const Row& row) {
  double sum = 0;
  row.for_each_block([&](const Block& block) {
    float* squares = first_.data();
    kernels::dots(block.vectors, row.vector, squares);
    const float own_bias = row.extras[bias];
    for (std::size_t j = 0; j < block.size(); ++j) {
      const float residual = targets_[block.first + j] - squares[j] - own_bias;
      squares[j] = weights_[block.first + j] * residual * residual;
    }
    sum += kernels::totals(squares, block.size()).sum;
  });
  return sum;
}

RowLoss RowSampler::operator()(const Row& row) {
  Random random = design_.random(Draw::row, given_.side, given_.step, row.number);
  load(row);
  if (design_.ordinal) {
    if (given_.side == Side::users) {
      thresholds_.draw({levels_, scores_.data(), roots_.data()}, design_.shared_thresholds,
                       row.extras + first_threshold, random);
    }
    draw_hidden_scores(row, random);
  }
  if (!draw_row(row, random)) return {NAN};
  if (!design_.noise && given_.side == Side::users) return {};

  const double squares = weighted_squares(row);
  if (design_.noise) {
    const double shape = precision_shape[given_.side];
    row.extras[precision] =
        static_cast<float>(random.gamma(shape + static_cast<double>(row.size()) / 2,
                                        shape + given_.rating_precision * squares / 2));
  }
  return {row.extras[precision] * squares};
}

}  // namespace rankfold::bayes
