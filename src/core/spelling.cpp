#include "core/spelling.hpp"

#include <absl/strings/ascii.h>

#include <utility>

namespace rankfold {
namespace {

thread_local OptionSpeller speller_in_use = nullptr;

}  // namespace

OptionSpeller current_speller() { return speller_in_use; }

SpellingScope::SpellingScope(OptionSpeller speller)
    : previous_(std::exchange(speller_in_use, speller)) {}

SpellingScope::~SpellingScope() { speller_in_use = previous_; }

std::string spell_option(std::string_view name, std::string_view value) {
  if (speller_in_use != nullptr) return speller_in_use(name, value);
  std::string keyword = absl::AsciiStrToLower(std::string(name));
  std::ranges::replace(keyword, '-', '_');
  return fmt::format("`{}{}{}`", keyword, value.empty() ? "" : "=", value);
}

}  // namespace rankfold
