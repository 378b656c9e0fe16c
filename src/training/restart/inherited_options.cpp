#include "training/restart/inherited_options.hpp"

#include "models/implicit/implicit_options.hpp"
#include "models/registry.hpp"

namespace rankfold {

Settings options_for_warm_start(const ModelRecord& source, const Settings& given) {
  struct Dependence {
    OptionInfo option;
    OptionInfo suits;  ///< The option whose value it was chosen for.
  };
  const std::initializer_list<Dependence> dependences{
      {option::lambda, option::weighting},   {option::lambda, option::levels},
      {option::lambda, option::nonnegative}, {option::lambda, penalty_exponent_option},
      {option::sweeps, option::solver},      {option::tolerance, option::solver},
      {option::solver, option::nonnegative}};

  Settings options = source.settings;
  for (const Dependence& dependence : dependences) {
    const auto now = given.find(key_of(dependence.suits));
    const auto before = source.settings.find(key_of(dependence.suits));
    // A flag that is off is not stored.
    if (now != given.end() &&
        now->second != (before != source.settings.end() ? before->second : "false"))
      options.erase(key_of(dependence.option));
  }
  if (!source.run.history) options[key_of(option::no_history)] = "true";
  return options;
}

}  // namespace rankfold
