#pragma once

#include "store/records.hpp"

namespace rankfold {

/// The options that a warm start takes from its source, where the command does not give them: those
/// of the model and its training, but none whose meaning a `given` option changes.
Settings options_for_warm_start(const ModelRecord& source, const Settings& given);

}  // namespace rankfold
