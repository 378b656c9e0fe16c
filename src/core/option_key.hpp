#pragma once

#include <string>

#include "rankfold/option.hpp"

namespace rankfold {

/// Where Settings keep an option. Going by its declaration, a misspelt name does not compile.
inline std::string key_of(const OptionInfo& option) { return std::string(option.name); }

}  // namespace rankfold
