#include "solvers/exact_least_squares.hpp"

#include <cmath>

namespace rankfold {

void ExactLeastSquares::begin(const Row& row) {
  terms_.begin(row);
  const bool is_short =
      !is_nonnegative_ && problem_.gram == nullptr && row.ratings <= ShortRow::longest(problem_.k);
  short_length_ = is_short ? row.ratings : 0;
}

void ExactLeastSquares::clear() {
  if (short_length_ > 0) return short_row_.resize(short_length_);
  equations().clear();
  constant_ = {};
}

void ExactLeastSquares::add(const RatingRun& run) {
  run.for_each_block([&](const Block& block) {
    const kernels::Terms terms = terms_.spelled_out(run, block);
    if (short_length_ > 0) return short_row_.add(run.first + block.first, block.vectors, terms);
    equations().add(block.vectors, terms);
    kernels::add_terms(terms.constants, block.size(), constant_);
  });
}

void ExactLeastSquares::list_probe(const Wire& wire) {
  wire.value(short_length_);
  terms_.list(wire);
}

void ExactLeastSquares::list_sums(const Wire& wire) {
  if (short_length_ > 0) return short_row_.list(wire);
  equations().list(wire);
  wire.lanes(constant_);
}

double ExactLeastSquares::hop_bytes(std::size_t k) {
  return pass_overhead_bytes + sizeof(std::uint16_t) + NormalEquations::wire_bytes(k) +
         Wire::lane_bytes();
}

double ExactLeastSquares::solve_equations(const Row& row) {
  NormalEquations& system = equations();
  double objective = double{kernels::total_of(constant_)} +
                     kernels::spell_out(charges_.of(row), diagonal_.vector(), pull_.vector());
  system.finish(problem_.gram);
  system.add_diagonal(diagonal_.vector());
  kernels::mix(1, pull_.vector(), 1, system.right(), kernels::padded(problem_.k));
  if (problem_.has_bias) {
    system.corner += diagonal_.bias();
    system.bias_right += pull_.bias();
    system.eliminate_bias();
  }
  if (is_nonnegative_) {
    objective -= nonnegative_.solve(system.matrix(), system.right(), row.vector).value_or(NAN);
  } else if (!system.solve(row.vector)) {
    return NAN;
  }
  if (problem_.has_bias) row.bias() = system.bias_for(row.vector);
  return objective - system.gain();
}

std::optional<RowLoss> ExactLeastSquares::advance(const Row& row) {
  return charges_.loss(row, short_length_ > 0
                                ? short_row_.solve(charges_.of(row), row.vector, row.extras)
                                : solve_equations(row));
}

}  // namespace rankfold
