#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/settings.hpp"
#include "data/rating_summary.hpp"
#include "models/model.hpp"

namespace rankfold {

/// A model whose options have been read and checked, before any ratings have.
struct Recipe {
  std::uint32_t sweeps;  ///< The default number, per stage.
  double tolerance;      ///< The default; negative if the model has no use for one.
  bool takes_counts;     ///< Its input is counts rather than ratings.
  std::function<std::unique_ptr<Model>(const RatingSummary&)> build;
};

/// An option for `--help`.
struct ModelOption {
  std::string name;
  std::string value;  ///< Such as "K"; empty for a flag.
  std::string help;
};

struct ModelKind {
  std::string name;
  std::string summary;
  std::vector<ModelOption> options;  ///< Those that no other model has.
  Recipe (*read)(SettingsReader& settings, std::uint64_t seed);
};

/// Every model; the first is the default.
const std::vector<ModelKind>& model_kinds();

/// The options of all models.
std::vector<ModelOption> model_options();

}  // namespace rankfold
