#pragma once

// A message names an option by its declaration, and the front end of the call spells it:
//
//     refuse("raise {}, or use {}", option::cg_steps, option::solver("cholesky"));
//
// gives "raise --cg-steps, or use --solver cholesky" on the command line. That happens as the
// message is made, so nothing ever searches a message, and a user's own text in it stays as it is.

#include <fmt/format.h>

#include <concepts>

#include "rankfold/options/general.hpp"

namespace rankfold {

/// The speller of this thread's call; null for the library's own.
OptionSpeller current_speller();

/// Sets that for as long as it lives.
class SpellingScope {
 public:
  explicit SpellingScope(OptionSpeller speller);
  SpellingScope(const SpellingScope&) = delete;
  SpellingScope& operator=(const SpellingScope&) = delete;
  ~SpellingScope();

 private:
  OptionSpeller previous_;
};

/// An option, or with a value that setting of it.
std::string spell_option(std::string_view name, std::string_view value = {});

/// The ratings that a call is given, which the command line calls by this name.
inline constexpr OptionInfo ratings_argument{.name = "RATINGS"};

}  // namespace rankfold

template <std::derived_from<rankfold::OptionInfo> T>
struct fmt::formatter<T> : fmt::formatter<std::string> {
  auto format(const T& option, fmt::format_context& context) const {
    return fmt::formatter<std::string>::format(rankfold::spell_option(option.name), context);
  }
};

template <>
struct fmt::formatter<rankfold::Setting> : fmt::formatter<std::string> {
  auto format(const rankfold::Setting& setting, fmt::format_context& context) const {
    return fmt::formatter<std::string>::format(rankfold::spell_option(setting.name, setting.text),
                                               context);
  }
};
