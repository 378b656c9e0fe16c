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

// One line for each further component, whose folder defines read_NAME().
#define RANKFOLD_COMPONENTS(COMPONENT) \
  COMPONENT(interest)                  \
  COMPONENT(trend)                     \
  COMPONENT(links)                     \
  /* They are trained in this order. */
// clang-format on

#define RANKFOLD_DECLARE(name) ModelKind name##_kind();
#define RANKFOLD_CALL(name) name##_kind(),

RANKFOLD_MODELS(RANKFOLD_DECLARE)

const std::vector<ModelKind>& model_kinds() {
  static const std::vector<ModelKind> kinds{RANKFOLD_MODELS(RANKFOLD_CALL)};
  return kinds;
}

#define RANKFOLD_DECLARE_READ(name) std::remove_pointer_t<ComponentKind> read_##name;
#define RANKFOLD_READ(name) read_##name,

RANKFOLD_COMPONENTS(RANKFOLD_DECLARE_READ)

const std::vector<ComponentKind>& component_kinds() {
  static const std::vector<ComponentKind> kinds{RANKFOLD_COMPONENTS(RANKFOLD_READ)};
  return kinds;
}

}  // namespace rankfold
