#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/option_key.hpp"
#include "core/option_reader.hpp"
#include "data/feedback.hpp"
#include "data/rating_summary.hpp"
#include "models/components.hpp"
#include "rankfold/options/training.hpp"

namespace rankfold {

/// The value of an option whose number is found during training.
inline constexpr const char* automatic = "auto";

/// Makes a method whose options have been read and checked, once the ratings are known.
using MethodFactory = std::function<std::unique_ptr<Method>(const RatingSummary&)>;

/// The factory that calls M(options, summary).
template <class M>
MethodFactory factory_of(const auto& options) {
  return [options](const RatingSummary& data) { return std::make_unique<M>(options, data); };
}

/// A model as the registry knows it.
struct ModelKind {
  std::string name;
  std::string summary;
  Feedback feedback = Feedback::ratings;

  /// Its objective settles, so that it can stop early and be tuned. A sampler's does not.
  bool converges = true;

  Count most_factors = static_cast<Count>(option::factors.most);
  std::vector<OptionInfo> own_options{};  ///< Those that it declares itself.
  Options defaults{};                     ///< Where its own differ from the declared ones.

  /// Reads the options that it has a use for. Any other that is given is then refused.
  MethodFactory (*read)(OptionReader& reader, std::uint64_t seed) = nullptr;

  /// Other options from which `tune` should search as well, given those that it was asked for.
  std::vector<Settings> (*rivals)(Settings resolved) = nullptr;
};

/// Every model; the first is the default.
const std::vector<ModelKind>& model_kinds();

/// Makes a further component once the ratings are known. It is empty if the model has none,
/// and the component has no method if the ratings do not suit it.
using ComponentFactory = std::function<Component(const RatingSummary&)>;

/// Reads the options of a further component, after those of the `main` model.
using ComponentKind = ComponentFactory (*)(OptionReader& reader, const ModelKind& main,
                                           std::uint64_t seed);

/// Whether the model will know what a user would pick, to which trends and links add.
inline bool lists_go_by_interest(const OptionReader& reader, const ModelKind& main) {
  return main.feedback == Feedback::counts || !reader.has(option::no_interest);
}

/// In the order in which they are trained.
const std::vector<ComponentKind>& component_kinds();

}  // namespace rankfold
