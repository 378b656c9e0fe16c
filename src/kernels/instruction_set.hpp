#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace rankfold::kernels {

/// The instruction sets that both this build and this processor have, best first, such as
/// "avx512", "avx2", "sse4" and "scalar".
const std::vector<std::string>& instruction_sets();

/// Makes every kernel use one of instruction_sets(), until the enclosing InstructionSetScope ends.
/// No kernel of this call may be running.
void use_instruction_set(std::string_view name);

const std::string& current_instruction_set();

/// Makes every kernel use one of instruction_sets() for as long as it lives.
///
/// Highway keeps its choice for the whole process. So while a call on one thread holds a scope, a
/// call on another that asks for a different set gets an Error, and never other bits.
class InstructionSetScope {
 public:
  explicit InstructionSetScope(std::string_view name);
  InstructionSetScope(const InstructionSetScope&) = delete;
  InstructionSetScope& operator=(const InstructionSetScope&) = delete;
  ~InstructionSetScope();

 private:
  std::size_t previous_;
};

}  // namespace rankfold::kernels
