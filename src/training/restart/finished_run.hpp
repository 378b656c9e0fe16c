#pragma once

#include <string>

#include "store/records.hpp"

namespace rankfold {

/// How the run that is asked for `now` differs from the one that wrote its output; empty if it is
/// that run again, and so has nothing to do.
///
/// An option that the command does not give has the finished run's value, whatever today's default
/// is. But a command that may `overwrite`, and drops an option that the earlier one gave, asks for
/// another model.
std::string difference_from_finished(const RunRecord& finished, const RunRecord& now,
                                     bool overwrite);

}  // namespace rankfold
