#include "models/model_options.hpp"

#include "core/error.hpp"
#include "models/common/feature_prior.hpp"
#include "rankfold/options/training.hpp"

namespace rankfold {

ModelOptions::ModelOptions(const Settings& given, bool stops_early, const Settings& inherited) {
  const OptionReader reader = read(given, stops_early, inherited);
  std::string what = fmt::format("{}", option::model(kind->name));
  if (settings.contains(key_of(option::solver)))
    what += fmt::format(" with {}", option::solver(settings.at(key_of(option::solver))));
  reader.refuse_unread(what);
}

Settings ModelOptions::unread(const Settings& given) {
  return ModelOptions().read(given, false, {}).unread();
}

OptionReader ModelOptions::read(const Settings& given, bool stops_early,
                                const Settings& inherited) {
  const bool is_other_model =
      given.contains(key_of(option::model)) && inherited.contains(key_of(option::model)) &&
      given.at(key_of(option::model)) != inherited.at(key_of(option::model));
  OptionReader reader(given, is_other_model ? Settings() : inherited);
  std::vector<std::string> names;
  for (const ModelKind& known : model_kinds()) names.push_back(known.name);
  reader.use_defaults({option::model(names.front())});
  kind = &model_kinds()[reader.choice(option::model, names)];
  reader.use_defaults(kind->defaults);

  seed = reader.get(option::seed);
  main_ = kind->read(reader, seed);
  for (const ComponentKind read_component : component_kinds()) {
    if (auto factory = read_component(reader, *kind, seed)) further_.push_back(std::move(factory));
  }
  OptionReader taken(reader.resolved());
  if (taken.has(option::half_life) || taken.has(option::time)) times = Times::required;
  depends_on_times = times != Times::none || taken.get(option::links) > 0 ||
                     (lists_go_by_interest(taken, *kind) && !taken.has(option::timeless));
  sweeps = reader.get(option::sweeps);
  if (kind->converges) {
    tolerance = reader.is_word(option::tolerance, automatic)
                    ? std::nullopt
                    : std::optional(reader.get(option::tolerance));
    if (stops_early || reader.is_given(option::patience)) patience = reader.get(option::patience);
  }
  settings = reader.resolved();
  return reader;
}

Components ModelOptions::build(const RatingSummary& data) const {
  const RatingSummary bulk = data.of_bulk();
  Components components{.use_times = times != Times::none};
  components.all.push_back({main_(bulk)});
  for (const ComponentFactory& make : further_) {
    if (Component component = make(bulk); component.method)
      components.all.push_back(std::move(component));
  }
  if (components.feature_factors() == 0) refuse_features(data, option::no_interest());
  return components;
}

double ModelOptions::tolerance_for(const Method& method) const {
  const double declared = OptionReader(Settings()).get(option::tolerance);
  return tolerance.value_or(method.regimen.tolerance.value_or(declared));
}

Settings ModelOptions::settings_of(const Method& method) const {
  Settings all = settings;
  for (const auto& [name, value] : method.regimen.decided) all[name] = value;
  for (const Hyperparameter& searched : method.regimen.hyperparameters) {
    if (all[searched.name] != automatic) all[searched.name] = canonical(searched.values);
  }
  return all;
}

}  // namespace rankfold
