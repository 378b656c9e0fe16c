#pragma once

#include <concepts>
#include <utility>

namespace rankfold {

/// Set by the CMake option RANKFOLD_ASSERTIONS, which the sanitized build turns on.
#ifdef RANKFOLD_ASSERTIONS
inline constexpr bool assertions_are_on = true;
#else
inline constexpr bool assertions_are_on = false;
#endif

namespace detail {
[[noreturn]] void assertion_failed(const char* condition, const char* file, int line);
}  // namespace detail

/// States what only a fault in rankfold can make false; bad input gets an Error instead. The
/// condition is always compiled, but evaluated only where assertions are on.
#define RANKFOLD_ASSERT(...)                       \
  (!::rankfold::assertions_are_on || (__VA_ARGS__) \
       ? void()                                    \
       : ::rankfold::detail::assertion_failed(#__VA_ARGS__, __FILE__, __LINE__))

/// Converts an integer that is known to fit.
template <std::integral To, std::integral From>
constexpr To narrow(From value) {
  RANKFOLD_ASSERT(std::in_range<To>(value));
  return static_cast<To>(value);
}

}  // namespace rankfold
