#include "tasks/plan.hpp"

namespace rankfold {

Plan::Plan(const Settings& given, bool stops_early, const Settings& inherited) {
  const bool is_other_model = given.contains("model") && inherited.contains("model") &&
                              given.at("model") != inherited.at("model");
  SettingsReader reader(given, is_other_model ? Settings() : inherited);
  std::vector<std::string> names;
  for (const ModelKind& kind : model_kinds()) names.push_back(kind.name);
  const ModelKind& kind = model_kinds()[reader.choice("model", names)];
  seed = reader.count("seed", 1, 0, std::numeric_limits<Count>::max());
  recipe = kind.read(reader, seed);
  schedule.sweeps = reader.count("sweeps", recipe.sweeps, 1, 10'000'000);
  if (recipe.tolerance >= 0) {
    schedule.tolerance = reader.number("tolerance", recipe.tolerance, 0, 1);
    if (stops_early || given.contains("patience"))
      schedule.patience = reader.count("patience", 3, 0, 10'000'000);
  }
  settings = reader.resolved();

  const bool has_solver = settings.contains("solver");
  reader.refuse_unread("--model " + kind.name +
                       (has_solver ? " with --solver " + settings["solver"] : ""));
}

Settings Plan::settings_of(const Model& model) const {
  Settings all = settings;
  for (const Hyperparameter& option : model.traits().hyperparameters)
    all[option.name] = spell(option.values);
  return all;
}

}  // namespace rankfold
