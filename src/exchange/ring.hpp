#pragma once

#include "exchange/placement.hpp"

namespace rankfold {

/// Updates the rows whose sums travel. `pooled` has the fixed rows of this rank's group.
/// Collective.
///
/// Groups own ascending ranges of the fixed side, so sums that visit them in order get the same
/// terms in the same order as on one rank. One pass of a row with 7 ratings, whose owner is in the
/// middle one of three groups:
///
///     owner ── probe ──▶ group 0 ── probe, sums ──▶ group 1 ── probe, sums ──▶ group 2
///       ▲                adds 0 1 2                 adds 3                     adds 4 5 6
///       └───────────────────────────────── sums ───────────────────────────────┘
///
/// Rows go in bundles, a letter each. Every owner keeps several under way, so that a rank adds to
/// some while others are on the wire.
void update_by_ring(const Communicator& comm, const Placement& placement, const FactorTable& pooled,
                    RowUpdater& updater);

}  // namespace rankfold
