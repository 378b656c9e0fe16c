#include "inference/trial_table.hpp"

#include "core/option_key.hpp"
#include "core/units.hpp"
#include "rankfold/options/training.hpp"

namespace rankfold {

Report trial_table(const std::vector<TrialRecord>& trials, const Regimen& regimen) {
  Settings unset;
  for (const TrialRecord& trial : trials) {
    for (const auto& option : trial.settings) unset[option.first] = "none";
  }
  Report::List lines;
  for (std::size_t stage = 0; stage < regimen.stages.count(); ++stage) {
    for (const TrialRecord& trial : trials) {
      Report& line = lines.emplace_back();
      if (const auto noun = regimen.stages.noun()) line.set(*noun, stage + 1);
      // The factors come first, and then λ.
      for (const std::string& name : {key_of(option::factors), key_of(option::lambda)}) {
        if (trial.settings.contains(name)) line.set(name, {});
      }
      Settings settings = trial.settings;
      settings.insert(unset.begin(), unset.end());
      for (const auto& [name, list] : settings) {
        const std::vector<std::string> values = split(list, ',');
        const std::string& text = values[std::min(stage, values.size() - 1)];
        const auto number = parse_number(text);
        line.set(name, !number                        ? Report(text)
                       : name == option::factors.name ? Report(static_cast<Count>(*number))
                                                      : Report(*number));
      }
      const double error = trial.errors.at(stage);
      const bool is_ndcg = regimen.measure == Measure::ndcg;
      line.set(is_ndcg ? "validation_ndcg" : "validation_error", is_ndcg ? 1 - error : error);
    }
  }
  return lines;
}

}  // namespace rankfold
