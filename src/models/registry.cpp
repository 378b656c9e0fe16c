#include "models/registry.hpp"

namespace rankfold {

// One line for each model, whose folder defines NAME_kind().
// clang-format off
#define RANKFOLD_MODELS(MODEL) \
  MODEL(als)                   \
  MODEL(hmf)                   \
  MODEL(mmmf)                  \
  MODEL(implicit)              \
  MODEL(bayes)                 \
  MODEL(biases)                \
  /* The first is the default. */
// clang-format on

#define RANKFOLD_DECLARE(name) ModelKind name##_kind();
#define RANKFOLD_CALL(name) name##_kind(),

RANKFOLD_MODELS(RANKFOLD_DECLARE)

const std::vector<ModelKind>& model_kinds() {
  static const std::vector<ModelKind> kinds{RANKFOLD_MODELS(RANKFOLD_CALL)};
  return kinds;
}

}  // namespace rankfold
