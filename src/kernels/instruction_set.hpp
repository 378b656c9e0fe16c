#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace rankfold::kernels {

/// The instruction sets that both this build and this processor have, best first, such as
/// "avx512", "avx2", "sse4" and "scalar".
const std::vector<std::string>& instruction_sets();

/// Makes every kernel use one of instruction_sets(). No kernel may be running.
void use_instruction_set(std::string_view name);

const std::string& current_instruction_set();

}  // namespace rankfold::kernels
