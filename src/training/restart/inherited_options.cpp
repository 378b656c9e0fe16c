#include "training/restart/inherited_options.hpp"

namespace rankfold {

Settings options_for_warm_start(const ModelRecord& source, const Settings& given) {
  struct Dependence {
    const char* option;
    const char* suits;  ///< The option whose value it was chosen for.
  };
  constexpr std::array dependences{
      Dependence{"lambda", "weighting"},       Dependence{"lambda", "levels"},
      Dependence{"lambda", "nonnegative"},     Dependence{"sweeps", "solver"},
      Dependence{"tolerance", "solver"},       Dependence{"solver", "nonnegative"},
      Dependence{"lambda", "penalty-exponent"}};

  Settings options = source.settings;
  for (const Dependence& dependence : dependences) {
    const auto now = given.find(dependence.suits);
    const auto before = source.settings.find(dependence.suits);
    // A flag that is off is not stored.
    if (now != given.end() &&
        now->second != (before != source.settings.end() ? before->second : "false"))
      options.erase(dependence.option);
  }
  if (!source.run.history) options["no-history"] = "true";
  return options;
}

}  // namespace rankfold
