#pragma once

#include <optional>

namespace rankfold {

/// The seconds until this Slurm job is killed, if this is one and it has a limit.
std::optional<double> slurm_seconds_left();

}  // namespace rankfold
