#pragma once

#include <array>
#include <cstddef>

namespace rankfold::kernels {

/// The floats in a vector of the instruction set in use.
std::size_t lane_count();

/// A running sum in which term j of a call goes to lane j % lane_count(). It can be broken off
/// after any term and taken up elsewhere with the same bits, if its lanes are turned so that the
/// next term's comes first. With four lanes:
///
///     terms a b c d e f in one call       (a + e, b + f, c, d)
///     a b c                               (a, b, c, 0)
///     turned by three, then d e f         (d, a + e, b + f, c), which turns back to the same
struct alignas(64) LaneSum {
  std::array<float, 16> lanes{};
};

/// Adds `count` terms. The conventions of rows.hpp hold.
void add_terms(const float* terms, std::size_t count, LaneSum& sum);

float total_of(const LaneSum& sum);

}  // namespace rankfold::kernels
