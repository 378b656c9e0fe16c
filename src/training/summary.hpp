#pragma once

// What a run tells the user before its first sweep and after its last. Both are collective.

#include "training/run_options.hpp"

namespace rankfold {

/// `peak` is the memory that each rank is expected to need.
void note_start(const Runtime& runtime, const Settings& settings, const Engine& engine, double peak,
                double seconds);

void note_result(const Runtime& runtime, const Regimen& regimen, const Progress& progress,
                 const std::optional<Path>& output, double seconds);

}  // namespace rankfold
