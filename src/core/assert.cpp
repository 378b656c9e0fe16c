#include "core/assert.hpp"

#include <cstdio>
#include <cstdlib>

namespace rankfold::detail {

void assertion_failed(const char* condition, const char* file, int line) {
  std::fprintf(stderr, "%s:%d: assertion failed: %s\n", file, line, condition);
  std::abort();
}

}  // namespace rankfold::detail
