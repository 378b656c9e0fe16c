#include "solvers/hinge.hpp"

namespace rankfold {

using kernels::dot;
using kernels::mix;

struct HingeSolver::Notes {
  std::size_t width;
  std::size_t planes;
  float* labels;
  float* scores;
  float* changes;  ///< The scores' slopes or their changes along the direction, by turns.

  [[nodiscard]] kernels::HingeTerms terms() const { return {labels, scores, width, planes}; }
};

HingeSolver::HingeSolver(const HingeProblem& problem, HingeSteps steps)
    : problem_(problem), steps_(steps) {}

void HingeSolver::begin(const Row& row) {
  pass_ = Pass::start;
  std::copy_n(row.vector, stride_, probe_.data());
  std::copy_n(row.extras, problem_.biases, probe_.data() + stride_);
  const auto ratings = static_cast<double>(row.ratings);
  const double lacking = problem_.short_length - ratings;
  const auto shortness = static_cast<float>(lacking > 0 ? lacking / problem_.short_length : 0);
  state_ = {.ridge =
                problem_.penalty.ridge(std::max(ratings, problem_.short_length - 3 * ratings))};
  state_.bias_ridge = state_.ridge * std::max(problem_.bias_share, shortness);
}

void HingeSolver::clear() {
  line_ = {};
  if (!sums_gradient()) return;
  std::ranges::fill(gradient_, 0);
  std::ranges::fill(slopes_, kernels::LaneSum());
}

void HingeSolver::score(const RatingRun& run, const Notes& notes) {
  run.for_each_block([&](const Block& block) {
    float* products = notes.changes + block.first;
    kernels::dots(block.vectors, probe_.data(), products);
    run.read_ratings(block, ratings_.data());
    for (std::size_t plane = 0; plane < problem_.planes; ++plane) {
      const std::size_t at = plane * notes.width + block.first;
      float* scores = notes.scores + at;
      problem_.terms(block, ratings_.data(), plane, notes.labels + at, scores);
      const float bias = bias_in(probe_, plane);
      for (std::size_t j = 0; j < block.size(); ++j) scores[j] += products[j] + bias;
    }
  });
  for (std::size_t array = 0; array < note_arrays(); ++array) {
    std::fill(run.note(array) + run.size(), run.note(array + 1), 0);
  }
}

void HingeSolver::add_gradient(const RatingRun& run, const Notes& notes) {
  kernels::hinge_slopes(notes.terms(), notes.changes, slopes_.data());
  for (std::size_t plane = 1; plane < problem_.planes; ++plane) {
    mix(1, notes.changes + plane * notes.width, 1, notes.changes, notes.width);
  }
  run.for_each_block([&](const Block& block) {
    kernels::add_combination(block.vectors, notes.changes + block.first, gradient_.data());
  });
}

void HingeSolver::project(const RatingRun& run, const Notes& notes) {
  const float* products = notes.changes;
  run.for_each_block([&](const Block& block) {
    kernels::dots(block.vectors, probe_.data(), notes.changes + block.first);
  });
  // Backwards, because every plane starts from the products in the first.
  for (std::size_t plane = problem_.planes; plane-- > 0;) {
    const float bias = bias_in(probe_, plane);
    float* changes = notes.changes + plane * notes.width;
    for (std::size_t j = 0; j < notes.width; ++j) changes[j] = products[j] + bias;
  }
}

void HingeSolver::add(const RatingRun& run) {
  const std::size_t planes = problem_.planes;
  const Notes notes{run.width(), planes, run.note(0), run.note(planes), run.note(2 * planes)};
  switch (pass_) {
    case Pass::start:
      score(run, notes);
      add_gradient(run, notes);
      kernels::add_hinge_line(notes.terms(), notes.changes, 0, line_);
      break;
    case Pass::gradient:
      mix(step_, notes.changes, 1, notes.scores, planes * notes.width);
      add_gradient(run, notes);
      break;
    case Pass::direction:
      project(run, notes);
      kernels::add_hinge_line(notes.terms(), notes.changes, 0, line_);
      break;
    case Pass::line:
      kernels::add_hinge_line(notes.terms(), notes.changes, step_, line_);
      break;
  }
}

/// Adds the biases' slopes and the penalty's.
void HingeSolver::complete_gradient(const Row& row) {
  mix(state_.ridge, row.vector, 1, gradient_.data(), stride_);
  for (std::size_t b = 0; b < problem_.biases; ++b) {
    gradient_[stride_ + b] = state_.bias_ridge * excess(row, b);
  }
  for (std::size_t plane = 0; problem_.biases > 0 && plane < problem_.planes; ++plane) {
    gradient_[bias_of(plane)] += kernels::total_of(slopes_[plane]);
  }
}

/// d = −M g + β d, with Polak and Ribière's β, restarted whenever that would point backwards. False
/// if the gradient has vanished.
bool HingeSolver::choose_direction(const Row& row) {
  // A bias sees a column of ones, far longer than a factor's, so M scales it down. About a third
  // of the terms are in the hinge's curved part.
  const float curved = static_cast<float>(row.ratings * problem_.planes) / 3;
  const float bias_scale =
      (state_.ridge + curved / static_cast<float>(problem_.k)) /
      (state_.bias_ridge + curved / static_cast<float>(std::max<std::size_t>(problem_.biases, 1)));
  const bool is_first = state_.steps_begun++ == 0;
  const float overlap = dot(gradient_.data(), scaled_.data(), length_);
  std::ranges::copy(gradient_, scaled_.data());
  for (std::size_t b = 0; b < problem_.biases; ++b) scaled_[stride_ + b] *= bias_scale;
  const float size = dot(gradient_.data(), scaled_.data(), length_);
  if (size < 1e-20F) return false;

  state_.beta = is_first ? 0 : std::max(0.0F, (size - overlap) / state_.gradient_size);
  state_.gradient_size = size;
  mix(-1, scaled_.data(), state_.beta, probe_.data(), length_);
  const bool is_last = state_.steps_begun == steps_.conjugate;
  state_.search = StepSearch(penalty_along(row), is_last ? steps_.stretch : 1);
  return true;
}

StepSearch::Quadratic HingeSolver::penalty_along(const Row& row) const {
  StepSearch::Quadratic line{state_.ridge * dot(row.vector, probe_.data(), stride_),
                             state_.ridge * dot(probe_.data(), probe_.data(), stride_)};
  for (std::size_t b = 0; b < problem_.biases; ++b) {
    const float change = probe_[stride_ + b];
    line.linear += state_.bias_ridge * excess(row, b) * change;
    line.quadratic += state_.bias_ridge * change * change;
  }
  return line;
}

void HingeSolver::move(const Row& row, const Coordinates& direction, float length) const {
  mix(length, direction.data(), 1, row.vector, stride_);
  for (std::size_t b = 0; b < problem_.biases; ++b) {
    row.extras[b] += length * direction[stride_ + b];
  }
}

RowLoss HingeSolver::loss(const Row& row) const {
  double penalty = double{state_.ridge} * dot(row.vector, row.vector, stride_);
  for (std::size_t b = 0; b < problem_.biases; ++b) {
    penalty += double{state_.bias_ridge} * excess(row, b) * excess(row, b);
  }
  return {state_.data_loss, penalty / 2};
}

std::optional<RowLoss> HingeSolver::advance(const Row& row) {
  if (pass_ == Pass::start) state_.data_loss = kernels::total_of(line_.value);
  if (sums_gradient()) {
    complete_gradient(row);
    if (steps_.conjugate == 0) {
      const RowLoss before = loss(row);
      move(row, gradient_, -steps_.length);
      return before;
    }
    if (!choose_direction(row)) return loss(row);
    pass_ = Pass::direction;
    return std::nullopt;
  }

  if (const auto step = state_.search.next(line_.total())) {
    pass_ = Pass::line;
    step_ = *step;
    return std::nullopt;
  }
  step_ = state_.search.best_step();
  state_.data_loss = state_.search.data_at_best();
  move(row, probe_, step_);
  const bool is_stuck = step_ == 0 && state_.beta == 0;
  if (is_stuck || state_.steps_begun == steps_.conjugate) return loss(row);
  pass_ = Pass::gradient;
  return std::nullopt;
}

void HingeSolver::list(const Wire& wire, Coordinates& point) const {
  wire.numbers(point.data(), problem_.k);
  wire.numbers(point.data() + stride_, problem_.biases);
}

void HingeSolver::list_probe(const Wire& wire) {
  wire.value(pass_);
  if (pass_ == Pass::start || pass_ == Pass::direction) {
    list(wire, probe_);
  } else {
    wire.value(step_);
  }
}

void HingeSolver::list_sums(const Wire& wire) {
  if (pass_ != Pass::gradient) wire.lanes(line_.value);
  if (!sums_gradient()) {
    wire.lanes(line_.slope);
    wire.lanes(line_.curvature);
    return;
  }
  wire.numbers(gradient_.data(), problem_.k);
  if (problem_.biases == 0) return;
  for (kernels::LaneSum& slope : slopes_) wire.lanes(slope);
}

void HingeSolver::list_state(const Wire& wire) {
  list(wire, probe_);
  list(wire, scaled_);
  wire.value(state_);
}

double HingeSolver::hop_bytes(const HingeProblem& problem, HingeSteps steps) {
  constexpr double lines_per_step = 1.3;  // Newton's first guess is usually good enough.
  const double lanes = Wire::lane_bytes();
  const double step = pass_overhead_bytes + sizeof(float);
  const double point =
      pass_overhead_bytes + static_cast<double>((problem.k + problem.biases) * sizeof(float));
  const double gradient = static_cast<double>(problem.k * sizeof(float)) +
                          (problem.biases > 0 ? static_cast<double>(problem.planes) * lanes : 0);
  const double start = point + gradient + lanes;
  if (steps.conjugate == 0) return start;
  const double search = point + 3 * lanes + lines_per_step * (step + 3 * lanes);
  return start + steps.conjugate * search + (steps.conjugate - 1) * (step + gradient);
}

}  // namespace rankfold
