#include "models/bayes/row_sampler.hpp"

#include "kernels/normal.hpp"

namespace rankfold::bayes {
namespace {

/// The shape, and rate, of the Gamma prior of a row's precision. Users differ more than items.
constexpr PerSide<double> precision_shape{5, 20};

RowShape point_shape(const Constants& constants, Side side) {
  return constants.time ? constants.shape(side) : RowShape{constants.k, first_threshold};
}

/// Only the items' residuals go into the precision that all ratings share.
bool needs_residuals(const Constants& constants, Side side) {
  return constants.noise || constants.time || side == Side::items;
}

}  // namespace

RowSampler::RowSampler(const Conditions& given)
    : given_(given),
      constants_(given.constants),
      thresholds_(constants_.thresholds(given.side)),
      point_(point_shape(constants_, given.side), 1),
      equations_(constants_.k) {}

void RowSampler::begin(const Row& row) {
  number_ = given_.draws_alike ? 0 : row.number;
  random_ = constants_.random(Draw::row, given_.side, given_.step, number_);
  pass_ = thresholds_ > 0 ? Pass::thresholds : Pass::equations;
  is_first_pass_ = true;
  if (!constants_.noise) row.extras[precision] = 1;  // It may have started from a mean.
  point_.set_row(0, {row.vector, row.extras});
  bounds_ = bounds_of({row.extras + first_threshold, thresholds_});
}

void RowSampler::clear() {
  if (pass_ == Pass::thresholds) sizes_ = likelihoods_ = {};
  if (pass_ == Pass::equations) equations_.clear();
  squares_ = {};
  if (constants_.time) effects_ = {};
}

void RowSampler::take_notes(const RatingRun& run) {
  const RowView own = point_.row(0);
  const float own_bias = own.extras[bias];
  const float own_precision = given_.rating_precision * own.extras[precision];
  run.for_each_block([&](const Block& block) {
    const std::size_t count = block.size();
    float* ratings = first_.data();
    float* targets = run.note(target_note) + block.first;
    float* weights = run.note(weight_note) + block.first;
    run.read_ratings(block, ratings);
    for (std::size_t j = 0; j < count; ++j) {
      const float* extras = block.extras(j);
      targets[j] = -extras[bias];
      weights[j] = extras[precision];
    }
    if (constants_.time) note_times(run, block);
    if (!constants_.ordinal) {
      constants_.scale.standardise(ratings, count);
      for (std::size_t j = 0; j < count; ++j) targets[j] += ratings[j];
      return;
    }
    float* scores = run.note(score_note) + block.first;
    float* roots = run.note(root_note) + block.first;
    float* levels = run.note(level_note) + block.first;
    kernels::dots(block.vectors, own.vector, scores);
    for (std::size_t j = 0; j < count; ++j) scores[j] += own_bias - targets[j];
    for (std::size_t j = 0; j < count; ++j) roots[j] = std::sqrt(own_precision * weights[j]);
    std::fill_n(levels, count, 0);
    for (const float cut : constants_.levels.cuts()) {
      for (std::size_t j = 0; j < count; ++j) levels[j] += static_cast<float>(ratings[j] > cut);
    }
  });
}

void RowSampler::note_times(const RatingRun& run, const Block& block) {
  const TimeEffects& times = constants_.times;
  const float* own = point_.extras(0);
  float* targets = run.note(target_note) + block.first;
  float* slots = run.note(slot_note) + block.first;
  for (std::size_t j = 0; j < block.size(); ++j) {
    const double time = run.time(block, j);
    const std::size_t slot = times.slot(given_.side, own, time);
    slots[j] = static_cast<float>(slot);
    targets[j] -= times.change_in(given_.side, own, slot) +
                  times.change(other(given_.side), block.extras(j), time);
  }
}

void RowSampler::add_likelihoods(const RatingRun& run) {
  const std::span<const float> levels(run.note(level_note), run.size());
  if (is_first_pass_) {
    for (const float level : levels) ++sizes_[static_cast<int>(level)];
  }
  likelihood_.add({levels, run.note(score_note), run.note(root_note)}, bounds_, likelihoods_);
}

/// The bounds of each rating's level, in first_ and second_.
void RowSampler::find_bounds(const Block& block, const float* levels) {
  const std::size_t count = block.size();
  float* lower = first_.data();
  float* upper = second_.data();
  if (thresholds_ > 0) {
    for (std::size_t j = 0; j < count; ++j) {
      const auto level = static_cast<int>(levels[j]);
      lower[j] = bounds_[level];
      upper[j] = bounds_[level + 1];
    }
    return;
  }
  // Without branches, which the levels would defeat: the ends first read some other extra.
  const auto top = static_cast<int>(constants_.levels.size() - 1);
  for (std::size_t j = 0; j < count; ++j) {
    const float* cuts = block.extras(j) + first_threshold;
    const auto level = static_cast<int>(levels[j]);
    lower[j] = cuts[level - 1];
    upper[j] = cuts[std::min(level, top - 1)];
  }
  for (std::size_t j = 0; j < count; ++j) {
    const auto level = static_cast<int>(levels[j]);
    lower[j] -= static_cast<float>(static_cast<int>(level == 0)) * kernels::unbounded;
    upper[j] += static_cast<float>(static_cast<int>(level == top)) * kernels::unbounded;
  }
}

void RowSampler::draw_hidden_scores(const RatingRun& run) {
  const Random random = constants_.random(Draw::hidden_scores, given_.side, given_.step, number_);
  run.for_each_block([&](const Block& block) {
    const std::size_t count = block.size();
    const float* scores = run.note(score_note) + block.first;
    const float* roots = run.note(root_note) + block.first;
    float* targets = run.note(target_note) + block.first;
    float* lower = first_.data();
    float* upper = second_.data();
    float* draws = draws_.data();
    find_bounds(block, run.note(level_note) + block.first);
    for (std::size_t j = 0; j < count; ++j) lower[j] = (lower[j] - scores[j]) * roots[j];
    for (std::size_t j = 0; j < count; ++j) upper[j] = (upper[j] - scores[j]) * roots[j];
    random.fill_uniform_from(run.first + block.first, {draws, count});
    kernels::truncated_normal(lower, upper, count, draws);
    for (std::size_t j = 0; j < count; ++j) targets[j] += scores[j] + draws[j] / roots[j];
  });
}

void RowSampler::add_equations(const RatingRun& run) {
  const float own_precision = given_.rating_precision * point_.extras(0)[precision];
  run.for_each_block([&](const Block& block) {
    const float* weights = run.note(weight_note) + block.first;
    const float* targets = run.note(target_note) + block.first;
    for (std::size_t j = 0; j < block.size(); ++j) {
      first_[j] = own_precision * weights[j];
      second_[j] = first_[j] * targets[j];
    }
    equations_.add(block.vectors, {first_.data(), second_.data()});
  });
}

void RowSampler::add_residuals(const RatingRun& run) {
  const float own_bias = point_.extras(0)[bias];
  run.for_each_block([&](const Block& block) {
    const float* weights = run.note(weight_note) + block.first;
    const float* targets = run.note(target_note) + block.first;
    float* squares = first_.data();
    kernels::dots(block.vectors, point_.vector(0), squares);
    for (std::size_t j = 0; constants_.time && j < block.size(); ++j) {
      effects_.add(static_cast<std::size_t>(run.note(slot_note)[block.first + j]), weights[j],
                   weights[j] * (targets[j] - squares[j] - own_bias));
    }
    for (std::size_t j = 0; j < block.size(); ++j) {
      const float residual = targets[j] - squares[j] - own_bias;
      squares[j] = weights[j] * residual * residual;
    }
    kernels::add_terms(squares, block.size(), squares_);
  });
}

void RowSampler::add(const RatingRun& run) {
  if (is_first_pass_) take_notes(run);
  switch (pass_) {
    case Pass::thresholds:
      add_likelihoods(run);
      break;
    case Pass::equations:
      if (constants_.ordinal) draw_hidden_scores(run);
      add_equations(run);
      break;
    case Pass::residuals:
      add_residuals(run);
      break;
  }
}

void RowSampler::move_thresholds(const Row& row) {
  if (is_first_pass_) {
    chain_ = ThresholdChain(bounds_, thresholds_, sizes_, likelihoods_);
  } else {
    chain_.decide(bounds_, likelihoods_, constants_.shared_thresholds, random_);
  }
  if (!chain_.is_done()) {
    bounds_ = chain_.propose(random_);
    return;
  }
  bounds_ = chain_.bounds();
  std::copy_n(&bounds_[1], thresholds_, row.extras + first_threshold);
  pass_ = Pass::equations;
}

/// The system is that of ALS with the prior's precision in place of λ.
void RowSampler::add_prior(const Row& row) {
  const std::size_t stride = kernels::padded(constants_.k);
  const PointMap& prior = given_.prior_precision;
  equations_.finish(prior.square());
  kernels::mix(1, prior.last_column().vector, 1, equations_.cross(), stride);
  equations_.corner += prior.last_column().bias();

  float* mean = first_.data();
  float mean_bias = given_.prior_mean.bias(0);
  std::copy_n(given_.prior_mean.vector(0), stride, mean);
  for (const Factors* shifts : given_.shifts) {
    kernels::mix(1, shifts->vector(row.local), 1, mean, stride);
    mean_bias += shifts->bias(row.local);
  }
  prior.add_product(mean, mean_bias, {equations_.right(), &equations_.bias_right});
}

bool RowSampler::draw_row(const Row& row) {
  add_prior(row);
  equations_.add_diagonal();
  if (constants_.has_bias) equations_.eliminate_bias();
  draw_normals(random_, draws_.data(), constants_.k);

  const float reach = given_.relaxation.reach();
  const float width = given_.relaxation.width();
  const std::size_t stride = kernels::padded(constants_.k);
  float* drawn = first_.data();
  kernels::scale(width, draws_.data(), draws_.data(), stride);
  std::fill_n(drawn, stride, 0);
  if (!equations_.solve(drawn, draws_.data())) return false;
  kernels::mix(reach, drawn, 1 - reach, row.vector, stride);
  if (constants_.has_bias) {
    const float drawn_bias = equations_.bias_for(drawn) + width *
                                                              static_cast<float>(random_.normal()) /
                                                              std::sqrt(equations_.corner);
    row.extras[bias] = reach * drawn_bias + (1 - reach) * row.extras[bias];
  }
  return true;
}

RowLoss RowSampler::draw_precision(const Row& row) {
  double squares = kernels::total_of(squares_);
  if (constants_.time) {
    const float own = given_.rating_precision * row.extras[precision];
    const float size = given_.relaxation.width() / std::sqrt(own);
    squares += effects_.move(
        row.extras + constants_.times.first_effect(given_.side),
        {given_.effect_precision / own, [&] { return size * static_cast<float>(random_.normal()); },
         given_.relaxation.reach()});
    squares = std::max(squares, 0.0);
  }
  if (constants_.noise) {
    const double shape = precision_shape[given_.side];
    row.extras[precision] =
        static_cast<float>(random_.gamma(shape + static_cast<double>(row.ratings) / 2,
                                         shape + given_.rating_precision * squares / 2));
  }
  return {row.extras[precision] * squares};
}

std::optional<RowLoss> RowSampler::advance(const Row& row) {
  switch (pass_) {
    case Pass::thresholds:
      move_thresholds(row);
      break;
    case Pass::equations:
      if (!draw_row(row)) return RowLoss{NAN};
      if (!needs_residuals(constants_, given_.side)) return RowLoss{};
      point_.set_row(0, {row.vector, row.extras});
      pass_ = Pass::residuals;
      break;
    case Pass::residuals:
      return draw_precision(row);
  }
  is_first_pass_ = false;
  return std::nullopt;
}

void RowSampler::list_probe(const Wire& wire) {
  wire.value(pass_);
  wire.value(is_first_pass_);
  if (is_first_pass_ || pass_ != Pass::thresholds) list_row(wire, point_);
  if (pass_ == Pass::equations) wire.value(number_);
  if (pass_ != Pass::residuals && thresholds_ > 0) wire.numbers(bounds_.data(), thresholds_ + 2);
}

void RowSampler::list_sums(const Wire& wire) {
  switch (pass_) {
    case Pass::thresholds:
      if (is_first_pass_) wire.numbers(sizes_.data(), thresholds_ + 1);
      wire.numbers(likelihoods_.data(), thresholds_ + 1);
      break;
    case Pass::equations:
      equations_.list(wire);
      break;
    case Pass::residuals:
      wire.lanes(squares_);
      if (constants_.time) effects_.list(wire);
      break;
  }
}

void RowSampler::list_state(const Wire& wire) {
  wire.value(random_);
  if (pass_ != Pass::thresholds) return;
  wire.value(chain_);
  wire.value(number_);
  list_row(wire, point_);
}

double RowSampler::hop_bytes(const Constants& constants, Side side) {
  const double pass = pass_overhead_bytes + 1;
  const double point = wire_bytes(point_shape(constants, side));
  const auto thresholds = static_cast<double>(constants.thresholds(side));
  double bytes = pass + point + sizeof(RowNumber) + NormalEquations::wire_bytes(constants.k);
  if (needs_residuals(constants, side)) bytes += pass + point + Wire::lane_bytes();
  if (constants.time) bytes += EffectSums::wire_bytes;
  if (thresholds == 0) return bytes;
  const double passes = 1 + std::min(2.0, thresholds);
  const double by_level = (thresholds + 1) * sizeof(double);
  const double bounds = (thresholds + 2) * sizeof(float);
  return bytes + point + passes * pass + (passes + 1) * (bounds + by_level);
}

}  // namespace rankfold::bayes
