#include "kernels/instruction_set.hpp"

#include "core/error.hpp"
#include "core/process_lock.hpp"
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

  // These change under the lock.
  std::size_t current = 0;
  std::size_t outside_scopes = 0;
  int open_scopes = 0;

  Targets() { std::ranges::transform(masks, std::back_inserter(names), name_of); }
};

Targets& targets() {
  static Targets instance;
  return instance;
}

thread_local int own_scopes = 0;

bool is_held_by_another_thread() { return targets().open_scopes > own_scopes; }

void choose(std::size_t index) {
  if (std::exchange(targets().current, index) == index) return;
  // Highway orders its targets best first, and each library falls back to the next one it has.
  hwy::DisableTargets(index == 0 ? 0 : targets().masks[index] - 1);
  hwy::GetChosenTarget().Update(hwy::SupportedTargets());
}

void choose(std::string_view name) {
  const auto found = std::ranges::find(instruction_sets(), name);
  if (found == instruction_sets().end()) {
    refuse("this processor has no instruction set \"{}\"; it has {}", name,
           fmt::join(instruction_sets(), ", "));
  }
  if (const std::string& held = targets().names[targets().current];
      held != name && is_held_by_another_thread()) {
    refuse("cannot use the instruction set {} while another thread's call uses {}", name, held);
  }
  choose(found - instruction_sets().begin());
}

}  // namespace

const std::vector<std::string>& instruction_sets() { return targets().names; }

void use_instruction_set(std::string_view name) {
  const ProcessLock<Targets> lock;
  choose(name);
}

const std::string& current_instruction_set() {
  const ProcessLock<Targets> lock;
  return targets().names[targets().current];
}

InstructionSetScope::InstructionSetScope(std::string_view name) {
  const ProcessLock<Targets> lock;
  previous_ = targets().current;
  choose(name);
  if (targets().open_scopes++ == 0) targets().outside_scopes = previous_;
  ++own_scopes;
}

InstructionSetScope::~InstructionSetScope() {
  const ProcessLock<Targets> lock;
  --own_scopes;
  if (--targets().open_scopes == 0) {
    choose(targets().outside_scopes);
  } else if (!is_held_by_another_thread()) {
    choose(previous_);
  }
}

}  // namespace rankfold::kernels
