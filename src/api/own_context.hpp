#pragma once

#include "comm/communicator.hpp"
#include "rankfold/context.hpp"

namespace rankfold {

/// A context on a communicator that rankfold's own program has made, so that a failure in either
/// reaches the ranks that wait in the other. Collective.
Context context_on(const Communicator& comm, const ContextOptions& options);

}  // namespace rankfold
