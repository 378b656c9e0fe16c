#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "core/error.hpp"
#include "core/units.hpp"
#include "training/line_search.hpp"

#include "rankfold/options/training.hpp"
#include "training/training_run.hpp"

namespace rankfold {
namespace {

double mean_of(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

std::vector<double> numbers_in(const Settings& settings, const std::string& name) {
  return OptionReader(settings).list(ListOption<double>({.name = name, .most = HUGE_VAL}));
}

/// Measures settings on the folds. Results are checkpointed, so a search that is run again after a
/// kill passes through its earlier trials at once.
class Trials {
 public:
  using Folds = std::vector<std::optional<HoldoutRule>>;

  Trials(const Runtime& runtime, TrainingRun& training, Folds folds)
      : runtime_(runtime),
        training_(training),
        folds_(std::move(folds)),
        results_(training.output().load_trials(training.record())) {
    if (!results_.empty())
      runtime.notify.note("Resuming after {}", plural(results_.size(), "trial"));
  }

  /// The validation error of each stage, as a mean over the folds.
  std::vector<double> errors(const Settings& settings) {
    std::vector<double> means;
    for (std::size_t fold = 0; fold < folds_.size(); ++fold) {
      const std::vector<double>& stages = result(settings, fold);
      means.resize(stages.size());
      for (std::size_t stage = 0; stage < stages.size(); ++stage) {
        means[stage] += stages[stage] / static_cast<double>(folds_.size());
      }
    }
    if (std::ranges::find(tried_, settings, &Tried::first) == tried_.end()) {
      tried_.emplace_back(settings, means);
      runtime_.notify.note("Trial {}: {}: {:.4f}", tried_.size(), describe_settings(settings),
                           mean_of(means));
    }
    return means;
  }

  /// Every setting tried, once for each stage.
  [[nodiscard]] Report table(const Traits& traits, const std::vector<std::string>& columns) const {
    Report::List lines;
    for (std::size_t stage = 0; stage < traits.stages->count(); ++stage) {
      for (const Tried& tried : tried_) {
        const auto value = [&](const std::string& name) {
          const std::vector<double> values = numbers_in(tried.first, name);
          return values[std::min(stage, values.size() - 1)];
        };
        Report& line = lines.emplace_back();
        if (const auto noun = traits.stages->noun()) line.set(*noun, stage + 1);
        line.set("factors", static_cast<Count>(value("factors")));
        for (const std::string& name : columns) {
          const std::string& text = tried.first.at(name);
          line.set(name,
                   parse_number(split(text, ',').front()) ? Report(value(name)) : Report(text));
        }
        line.set("validation_error", tried.second[stage]);
      }
    }
    return lines;
  }

 private:
  using Tried = std::pair<Settings, std::vector<double>>;

  const std::vector<double>& result(const Settings& settings, std::size_t fold) {
    const std::string key = trial_key(settings, fold);
    if (results_.contains(key)) return results_.at(key);
    results_[key] = training_.try_out(ModelOptions(settings), folds_[fold], key);
    training_.output().save_trials(training_.record(), results_, key);
    return results_.at(key);
  }

  const Runtime& runtime_;
  TrainingRun& training_;
  Folds folds_;
  TrialErrors results_;
  std::vector<Tried> tried_;
};

/// Sets one option in `settings` to its best value. Stages do not affect each other, so one trial
/// serves the searches of all.
void search(Trials& trials, Settings& settings, const std::string& name) {
  std::vector<LineSearch> stages;
  for (const double start : numbers_in(settings, name)) {
    if (start == 0)
      refuse("tune searches in multiples of {}, so that cannot be 0", spell_option(name));
    stages.emplace_back(start);
  }
  for (bool is_open = true; is_open;) {
    is_open = std::ranges::any_of(stages,
                                  [](const LineSearch& stage) { return stage.next().has_value(); });
    std::vector<double> values(stages.size());
    std::ranges::transform(stages, values.begin(), [](const LineSearch& stage) {
      const auto next = stage.next();
      return next ? *next : stage.best();
    });
    settings[name] = canonical(values);
    if (!is_open) break;
    const std::vector<double> errors = trials.errors(settings);
    for (std::size_t stage = 0; stage < stages.size(); ++stage) stages[stage].record(errors[stage]);
  }
}

/// Small data needs folds to steady its estimate; for large data one split is enough.
Trials::Folds choose_folds(const RunOptions& options, std::optional<Count> asked,
                           const RatingSummary& data, std::uint64_t seed) {
  if (options.has_validation) return {std::nullopt};
  if (options.holdout > 0) return {HoldoutRule{seed, 0, options.holdout}};
  if (!asked && data.ratings > 500'000) return {HoldoutRule{seed, 0, 0.1}};
  Trials::Folds folds(asked.value_or(OptionReader(Settings()).get(option::folds)));
  const auto edge = [&](std::size_t i) {
    return static_cast<double>(i) / static_cast<double>(folds.size());
  };
  for (std::size_t i = 0; i < folds.size(); ++i) folds[i] = HoldoutRule{seed, edge(i), edge(i + 1)};
  return folds;
}

/// The numbers of factors to search at, as a run's identity spells them.
std::vector<std::string> choose_factors(OptionReader& reader, const ModelOptions& model,
                                        const Settings& inherited) {
  if (reader.is_given(option::try_factors)) {
    if (reader.is_given(option::factors))
      refuse("give {} or {}, not both", option::factors, option::try_factors);
    return split(reader.resolved().at("try-factors"), ',');
  }
  if (inherited.contains("try-factors") && !reader.is_given(option::factors))
    return split(inherited.at("try-factors"), ' ');
  return {model.settings.at("factors")};
}

}  // namespace

ModelSource tune(const Runtime& runtime, const TrainRequest& request,
                 const std::function<void(const Report&)>& on_trials) {
  OptionReader reader(request.options);
  TrainingRun training(runtime, request, reader, Purpose::search);
  const RunOptions& options = training.options();
  const Settings& inherited = training.inherited();
  std::optional<Count> folds = reader.find(option::folds);
  if (!folds && !options.is_validated() && inherited.contains("folds"))
    folds = parse_count(inherited.at("folds"));
  if (folds && options.is_validated())
    refuse("give only one of {}, {} and {}", option::folds, option::holdout, option::validation);
  if (reader.is_given(option::patience))
    refuse("{} does not apply to tune, whose trials do not stop early", option::patience);
  reader.list(option::try_factors);
  const ModelOptions model(reader.unread(), false, inherited);
  if (!model.kind->converges)
    refuse("{} has nothing to tune; use train", option::model(model.kind->name));
  const std::vector<std::string> factors = choose_factors(reader, model, inherited);

  training.load(model, {{"try-factors", fmt::format("{}", fmt::join(factors, " "))},
                        {"folds", folds ? std::to_string(*folds) : "automatic"}});
  if (auto finished = training.output().finished(training.record())) return std::move(*finished);
  Settings largest = model.settings;
  largest["factors"] = std::ranges::max(factors, {}, parse_count);
  training.check_start(ModelOptions(largest));
  const auto method = model.build(training.data());
  Trials trials(runtime, training, choose_folds(options, folds, training.data(), model.seed));
  std::vector<Settings> starts{model.settings};
  if (model.kind->rivals != nullptr)
    std::ranges::copy(model.kind->rivals(model.settings), std::back_inserter(starts));

  std::map<double, Settings> by_error;
  std::vector<std::string> columns;
  for (const Settings& start : starts) {
    const ModelOptions rival(start);
    const auto rival_method = rival.build(training.data());
    std::vector<std::string> searched;
    for (const Hyperparameter& one : rival_method->traits().hyperparameters)
      searched.push_back(one.name);
    if (searched.size() > columns.size()) columns = searched;

    // Options that interact get a second turn each.
    const std::size_t turns = searched.size() > 1 ? 2 * searched.size() : searched.size();
    Settings settings = rival.settings_of(*rival_method);
    for (const std::string& k : factors) {
      settings["factors"] = k;
      for (std::size_t turn = 0; turn < turns; ++turn)
        search(trials, settings, searched[turn % searched.size()]);
      by_error.emplace(mean_of(trials.errors(settings)), settings);
    }
  }
  if (on_trials) on_trials(trials.table(method->traits(), columns));
  const auto& [error, best] = *by_error.begin();
  runtime.notify.field(
      "Best", fmt::format("validation {} {:.4f}", name_of(method->traits().measure), error));
  return training.train(ModelOptions(best));
}

}  // namespace rankfold
