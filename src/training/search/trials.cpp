#include "training/search/trials.hpp"

#include <cmath>
#include <numeric>

#include "core/units.hpp"
#include "training/loop/sweep_reporter.hpp"

namespace rankfold {

Trials::Trials(const Runtime& runtime, TrainingRun& training, Folds folds, Measure measure)
    : runtime_(runtime),
      training_(training),
      folds_(std::move(folds)),
      measure_(measure),
      results_(training.output().load_trials(training.record())) {
  if (!results_.empty()) runtime.notify.note("Resuming after {}", plural(results_.size(), "trial"));
}

std::vector<double> Trials::errors(const Settings& settings) {
  std::vector<double> means;
  for (std::size_t fold = 0; fold < folds_.size(); ++fold) {
    const std::vector<double>& stages = result(settings, fold);
    means.resize(stages.size());
    for (std::size_t stage = 0; stage < stages.size(); ++stage)
      means[stage] += stages[stage] / static_cast<double>(folds_.size());
  }
  if (!has_tried(settings)) {
    tried_.push_back({settings, means});
    runtime_.notify.note("Trial {}: {}: {}", tried_.size(), describe_settings(settings),
                         describe_validation(measure_, error(settings)));
  }
  return means;
}

double Trials::error(const Settings& settings) {
  const std::vector<double> stages = errors(settings);
  return std::accumulate(stages.begin(), stages.end(), 0.0) / static_cast<double>(stages.size());
}

bool Trials::has_tried(const Settings& settings) const {
  return std::ranges::count(tried_, settings, &TrialRecord::settings) > 0;
}

double Trials::familiar(const std::string& name, double value) const {
  for (const TrialRecord& trial : tried_) {
    if (!trial.settings.contains(name)) continue;
    for (const std::string& text : split(trial.settings.at(name), ',')) {
      const double earlier = parse_number(text).value_or(0);
      if (std::abs(earlier - value) < 0.03 * value) return earlier;
    }
  }
  return value;
}

std::vector<TrialRecord> Trials::records(const std::vector<std::string>& names) const {
  std::vector<TrialRecord> records = tried_;
  for (TrialRecord& trial : records) {
    std::erase_if(trial.settings,
                  [&](const auto& option) { return std::ranges::count(names, option.first) == 0; });
  }
  return records;
}

const std::vector<double>& Trials::result(const Settings& settings, std::size_t fold) {
  const std::string key = trial_key(settings, fold);
  if (results_.contains(key)) return results_.at(key);
  std::vector<double> errors = training_.try_out(ModelOptions(settings), folds_[fold], key);
  results_[key] = std::move(errors);
  training_.output().save_trials(training_.record(), results_, key);
  return results_.at(key);
}

}  // namespace rankfold
