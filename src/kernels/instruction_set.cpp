#include "kernels/instruction_set.hpp"

#include "core/error.hpp"
#include "kernels/targets.hpp"

// After targets.hpp.
#include <fmt/format.h>
#include <hwy/highway.h>

#include <algorithm>

namespace rankfold::kernels {
namespace {

std::string name_of(std::int64_t target) {
  if (target == HWY_AVX3) return "avx512";
  if (target == HWY_AVX2) return "avx2";
  if (target == HWY_SSE4) return "sse4";
  return target == HWY_NEON ? "neon" : "scalar";
}

struct Targets {
  std::vector<std::int64_t> masks = hwy::SupportedAndGeneratedTargets();
  std::vector<std::string> names;
  std::size_t current = 0;

  Targets() { std::ranges::transform(masks, std::back_inserter(names), name_of); }
};

Targets& targets() {
  static Targets instance;
  return instance;
}

}  // namespace

const std::vector<std::string>& instruction_sets() { return targets().names; }

void use_instruction_set(std::string_view name) {
  const auto found = std::ranges::find(instruction_sets(), name);
  if (found == instruction_sets().end()) {
    refuse("this processor has no instruction set \"{}\"; it has {}", name,
           fmt::join(instruction_sets(), ", "));
  }
  targets().current = found - instruction_sets().begin();
  // Highway orders its targets best first, and each library falls back to the next one it has.
  hwy::DisableTargets(targets().masks[targets().current] - 1);
  hwy::GetChosenTarget().Update(hwy::SupportedTargets());
}

const std::string& current_instruction_set() { return targets().names[targets().current]; }

}  // namespace rankfold::kernels
