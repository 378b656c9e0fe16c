#include "models/registry.hpp"

namespace rankfold {

ModelKind als_kind();
ModelKind hmf_kind();
ModelKind mmmf_kind();
ModelKind implicit_kind();
ModelKind bayes_kind();

const std::vector<ModelKind>& model_kinds() {
  static const std::vector kinds{als_kind(), hmf_kind(), mmmf_kind(), implicit_kind(),
                                 bayes_kind()};
  return kinds;
}

std::vector<ModelOption> model_options() {
  std::vector<ModelOption> options{
      {"factors", "K",
       "Factors per row, 1 to 512 (default 64; bayes 32). hmf takes one per layer too"},
      {"lambda", "L", "Regularisation (the default suits the data). hmf takes one per layer too"},
      {"weighting", "count|sqrt|none", "How a row's penalty grows with its ratings (default sqrt)"},
      {"bias", "none|user|both", "Which sides have a bias (default both)"},
      {"solver", "cg|cholesky|gradient",
       "Default cg; cholesky is for als and implicit, gradient for hmf and mmmf"},
      {"cg-steps", "N", "Conjugate-gradient steps per row and sweep (default 3)"},
      {"step", "C", "The step length of --solver gradient"},
      {"nonnegative", "", "als, implicit: keep every factor at or above zero"},
      {"levels", "N|LIST", "hmf, mmmf: bin ratings into N even levels, or to the nearest listed"}};
  for (const ModelKind& kind : model_kinds()) {
    options.insert(options.end(), kind.options.begin(), kind.options.end());
  }
  return options;
}

}  // namespace rankfold
