#include "training/search/trials.hpp"

#include <cmath>
#include <numeric>

#include "core/units.hpp"
#include "inference/questions.hpp"
#include "platform/hushed.hpp"
#include "training/loop/sweep_reporter.hpp"

namespace rankfold {

namespace {

/// The same parts under other settings.
ModelSource with_settings(const Communicator& comm, const TrainedModel& model,
                          std::shared_ptr<const Ratings> ratings, const Settings& settings) {
  ModelRecord record = model.record;
  record.settings = settings;
  std::vector<KeptPart> parts(model.specs.size());
  for (std::size_t i = 0; i < parts.size(); ++i)
    parts[i] = {model.parts->all_tables(comm, i), model.parts->fallbacks(i)};
  return ModelSource(
      std::make_shared<TrainedModel>(std::move(record), std::move(ratings), std::move(parts)));
}

}  // namespace

Trials::Trials(const Runtime& runtime, TrainingRun& training, std::span<const FoldRule> rules,
               Measure measure, TrialErrors& results)
    : runtime_(runtime),
      training_(training),
      rules_(rules),
      measure_(measure),
      results_(results),
      kept_(rules.size()) {}

std::vector<double> Trials::errors(const Settings& settings) {
  std::vector<double> means;
  for (std::size_t fold = 0; fold < rules_.size(); ++fold) {
    const std::vector<double>& stages = result(settings, fold);
    means.resize(stages.size());
    for (std::size_t stage = 0; stage < stages.size(); ++stage)
      means[stage] += stages[stage] / static_cast<double>(rules_.size());
  }
  if (!told_.insert(settings).second) return means;
  const std::size_t place = place_of(settings);
  std::string told = describe_settings(settings);
  if (place == size()) {
    tried_.push_back({settings, means});
  } else {
    if (means < tried_[place].errors) tried_[place] = {settings, means};
    told = "with";
    for (const std::string& name : untrained_) told += ' ' + spell_option(name, settings.at(name));
  }
  runtime_.notify.note("Trial {}: {}: {}", place + 1, told,
                       describe_validation(measure_, error(settings)));
  return means;
}

double Trials::error(const Settings& settings) {
  const std::vector<double> stages = errors(settings);
  return std::accumulate(stages.begin(), stages.end(), 0.0) / static_cast<double>(stages.size());
}

bool Trials::are_allowed(const Settings& settings) const {
  try {
    std::ignore = ModelOptions(settings).build(training_.data());
  } catch (const Error&) {
    return false;
  }
  return true;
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

Settings Trials::trained_part(Settings settings) const {
  for (const std::string& name : untrained_) settings.erase(name);
  return settings;
}

std::size_t Trials::place_of(const Settings& settings) const {
  const auto part_of = [&](const TrialRecord& trial) { return trained_part(trial.settings); };
  return std::ranges::find(tried_, trained_part(settings), part_of) - tried_.begin();
}

std::string Trials::key_for(const Settings& settings, std::size_t fold) const {
  return trial_key(settings, fold) + (rules_[fold].slice ? " forward" : "") +
         (measure_ == Measure::ndcg ? " lists" : "");
}

const std::vector<double>& Trials::result(const Settings& settings, std::size_t fold) {
  const std::string key = key_for(settings, fold);
  if (results_.contains(key)) return results_.at(key);
  const ModelOptions model(settings);
  const Settings trained = trained_part(settings);
  std::vector<double> errors;
  if (measure_ == Measure::ndcg) {
    errors = {list_error(model, trained, fold)};
  } else if (rules_[fold].slice) {
    const Fold& slice = *kept_of(model, fold).fold;
    errors = training_.try_out(model, slice.training, {}, slice.held_out, key);
  } else {
    // A mask over the ratings saves a copy of them.
    errors = training_.try_out(model, training_.whole(), rules_[fold].drawn, training_.validation(),
                               key);
  }
  results_[key] = std::move(errors);
  training_.output().save_trials(training_.record(), results_, key_for(trained, fold));
  return results_.at(key);
}

Trials::Kept& Trials::kept_of(const ModelOptions& model, std::size_t fold) {
  const bool keeps_all = training_.has_memory_for(model, kept_.size());
  for (std::size_t other = 0; other < kept_.size(); ++other) {
    if (other != fold && !keeps_all) kept_[other] = {};
  }
  Kept& kept = kept_[fold];
  if (!kept.fold)
    kept.fold = std::make_unique<Fold>(runtime_.comm, training_, rules_[fold], model.feedback());
  return kept;
}

double Trials::list_error(const ModelOptions& model, const Settings& trained, std::size_t fold) {
  const Communicator& comm = runtime_.comm;
  Kept& kept = kept_of(model, fold);
  if (!kept.test) kept.test = kept.fold->sample_for_lists(comm);
  if (!kept.model || kept.trained != trained) {
    kept.model.reset();
    kept.model = training_.train_trial(model, kept.fold->training, key_for(trained, fold));
    kept.trained = trained;
  }
  ModelSource weighed =
      with_settings(comm, kept.model->get(comm), kept.fold->training.ratings, model.settings);
  OptionReader asked(Options{option::cutoffs(10)});
  EvaluateRequest request(asked);
  request.lists.include_seen = training_.options().includes_seen;
  request.is_trial = true;
  const Hushed hushed(runtime_);
  return 1 - evaluate(hushed.runtime, weighed.get(comm), *kept.test, request)["ndcg"].number();
}

}  // namespace rankfold
