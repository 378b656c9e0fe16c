#include "api/own_context.hpp"
#include "comm/native.hpp"

namespace rankfold {

Context::Context(MPI_Comm comm, const ContextOptions& options)
    : Context(context_on(duplicate(comm), options)) {}

}  // namespace rankfold
