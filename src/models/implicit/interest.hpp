#pragma once

#include "data/rating_summary.hpp"
#include "models/method.hpp"

namespace rankfold {

inline constexpr std::uint32_t interest_sweeps = 6;

/// The interest part of a rating model: a small `implicit` model of who rated what, whatever the
/// ratings were. It says which items a user would pick at all, which no predicted rating does.
std::unique_ptr<Method> make_interest(const RatingSummary& data, std::uint64_t seed,
                                      std::optional<double> half_life);

}  // namespace rankfold
