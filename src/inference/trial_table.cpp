#include "inference/trial_table.hpp"

#include "core/units.hpp"

namespace rankfold {

Report trial_table(const std::vector<TrialRecord>& trials, const Traits& traits) {
  Report::List lines;
  for (std::size_t stage = 0; stage < traits.stages->count(); ++stage) {
    for (const TrialRecord& trial : trials) {
      Report& line = lines.emplace_back();
      if (const auto noun = traits.stages->noun()) line.set(*noun, stage + 1);
      // The factors come first, and then λ.
      for (const char* name : {"factors", "lambda"}) {
        if (trial.settings.contains(name)) line.set(name, {});
      }
      for (const auto& [name, list] : trial.settings) {
        const std::vector<std::string> values = split(list, ',');
        const std::string& text = values[std::min(stage, values.size() - 1)];
        const auto number = parse_number(text);
        line.set(name, !number             ? Report(text)
                       : name == "factors" ? Report(static_cast<Count>(*number))
                                           : Report(*number));
      }
      const double error = trial.errors.at(stage);
      const bool is_ndcg = traits.measure == Measure::ndcg;
      line.set(is_ndcg ? "validation_ndcg" : "validation_error", is_ndcg ? 1 - error : error);
    }
  }
  return lines;
}

}  // namespace rankfold
