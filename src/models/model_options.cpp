#include "models/model_options.hpp"

#include "core/error.hpp"
#include "models/common/decay.hpp"
#include "models/common/feature_prior.hpp"
#include "models/implicit/interest.hpp"
#include "rankfold/options/training.hpp"

namespace rankfold {

ModelOptions::ModelOptions(const Settings& given, bool stops_early, const Settings& inherited) {
  const OptionReader reader = read(given, stops_early, inherited);
  std::string what = fmt::format("{}", option::model(kind->name));
  if (settings.contains("solver"))
    what += fmt::format(" with {}", option::solver(settings.at("solver")));
  reader.refuse_unread(what);
}

Settings ModelOptions::unread(const Settings& given) {
  return ModelOptions().read(given, false, {}).unread();
}

OptionReader ModelOptions::read(const Settings& given, bool stops_early,
                                const Settings& inherited) {
  const bool is_other_model = given.contains("model") && inherited.contains("model") &&
                              given.at("model") != inherited.at("model");
  OptionReader reader(given, is_other_model ? Settings() : inherited);
  std::vector<std::string> names;
  for (const ModelKind& known : model_kinds()) names.push_back(known.name);
  reader.use_defaults({option::model(names.front())});
  kind = &model_kinds()[reader.choice(option::model, names)];
  reader.use_defaults(kind->defaults);

  seed = reader.get(option::seed);
  build = kind->read(reader, seed);
  OptionReader taken(reader.resolved());
  const std::optional<double> half_life = read_half_life(taken);
  if (half_life || taken.get(option::time)) {
    times = Times::required;
    build = [plain = build](const RatingSummary& data) {
      auto method = plain(data);
      method->use_times();
      return method;
    };
  }
  if (kind->feedback == Feedback::ratings && !reader.get(option::no_interest)) {
    build = [plain = build, interest_seed = seed, half_life](const RatingSummary& data) {
      auto method = plain(data.of_bulk());
      method->add_interest(make_interest(data.of_bulk(), interest_seed, half_life));
      return method;
    };
  } else {
    build = [plain = build](const RatingSummary& data) {
      auto method = plain(data.of_bulk());
      if (method->feature_prior() == nullptr) refuse_features(data, option::no_interest());
      return method;
    };
  }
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

double ModelOptions::tolerance_for(const Method& method) const {
  const double declared = OptionReader(Settings()).get(option::tolerance);
  return tolerance.value_or(method.traits().tolerance.value_or(declared));
}

Settings ModelOptions::settings_of(const Method& method) const {
  Settings all = settings;
  for (const auto& [name, value] : method.traits().decided) all[name] = value;
  for (const Hyperparameter& searched : method.traits().hyperparameters) {
    if (all[searched.name] != automatic) all[searched.name] = canonical(searched.values);
  }
  return all;
}

}  // namespace rankfold
