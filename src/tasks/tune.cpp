#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "core/error.hpp"
#include "core/hash.hpp"
#include "tasks/line_search.hpp"
#include "tasks/messages.hpp"
#include "tasks/training_job.hpp"

namespace rankfold {
namespace {

double mean_of(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

/// Measures settings on the folds. Results are checkpointed, so a search that is run again after a
/// kill passes through its earlier trials at once.
class Trials {
 public:
  using Folds = std::vector<std::optional<HoldoutRule>>;

  Trials(const Job& job, TrainingJob& training, Folds folds)
      : job_(job), training_(training), folds_(std::move(folds)) {
    const CheckpointFolder& folder = training.folder();
    if (const auto file =
            folder.list(record_name).empty() ? std::nullopt : folder.open(record_name)) {
      folder.expect_run(*file, training.run());
      job.comm.agree([&] { results_ = read_record<TrialErrors>(*file); });
      job.console.note("Resuming after {}", plural(results_.size(), "trial"));
    }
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
      job_.console.note("Trial {}: {}: {:.4f}", tried_.size(), as_options(settings),
                        mean_of(means));
    }
    return means;
  }

  /// Every setting tried, as a tab-separated table with one line per stage.
  [[nodiscard]] std::string table(const Traits& traits) const {
    std::string text = traits.is_layered() ? "layer\tfactors" : "factors";
    for (const Hyperparameter& option : traits.hyperparameters) text += "\t" + option.name;
    text += "\tvalidation_error\n";
    for (std::size_t stage = 0; stage < traits.stages; ++stage) {
      for (const auto& [settings, means] : tried_) {
        const auto value = [&, &all = settings](const std::string& name) {
          const std::vector<std::string> values = split(all.at(name), ',');
          return values[std::min(stage, values.size() - 1)] + "\t";
        };
        text += (traits.is_layered() ? fmt::format("{}\t", stage + 1) : "") + value("factors");
        for (const Hyperparameter& option : traits.hyperparameters) text += value(option.name);
        text += fmt::format("{}\n", means[stage]);
      }
    }
    return text;
  }

 private:
  using Tried = std::pair<Settings, std::vector<double>>;
  static constexpr const char* record_name = CheckpointFolder::search_name;

  const std::vector<double>& result(const Settings& settings, std::size_t fold) {
    const std::string key = fmt::format("{} fold {}", as_options(settings), fold);
    if (results_.contains(key)) return results_.at(key);
    const std::string name =
        fmt::format("{}{:016x}-", CheckpointFolder::trial_prefix, hash_bytes(key));
    results_[key] = training_.try_out(Plan(settings), folds_[fold], name);
    const CheckpointFolder& folder = training_.folder();
    const auto file = folder.create(record_name, training_.run());
    write_record(*file, results_);
    file->publish();
    for (const std::string& stale : folder.list(name)) folder.remove(stale);
    return results_.at(key);
  }

  const Job& job_;
  TrainingJob& training_;
  Folds folds_;
  TrialErrors results_;
  std::vector<Tried> tried_;
};

/// Sets one option in `settings` to its best value. Stages do not affect each other, so one trial
/// serves the searches of all.
void search(Trials& trials, Settings& settings, const std::string& name) {
  std::vector<LineSearch> stages;
  for (const double start : SettingsReader(settings).numbers(name, 0, HUGE_VAL)) {
    if (start == 0) refuse("tune searches in multiples of --{}, so that cannot be 0", name);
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
    settings[name] = spell(values);
    if (!is_open) break;
    const std::vector<double> errors = trials.errors(settings);
    for (std::size_t stage = 0; stage < stages.size(); ++stage) stages[stage].record(errors[stage]);
  }
}

/// Small data needs folds to steady its estimate; for large data one split is enough.
Trials::Folds choose_folds(const RunOptions& options, std::optional<Count> asked,
                           const RatingSummary& data, std::uint64_t seed) {
  if (!options.validation.empty()) return {std::nullopt};
  if (options.holdout > 0) return {HoldoutRule{seed, 0, options.holdout}};
  if (!asked && data.ratings > 500'000) return {HoldoutRule{seed, 0, 0.1}};
  Trials::Folds folds(asked.value_or(5));
  const auto edge = [&](std::size_t i) {
    return static_cast<double>(i) / static_cast<double>(folds.size());
  };
  for (std::size_t i = 0; i < folds.size(); ++i) folds[i] = HoldoutRule{seed, edge(i), edge(i + 1)};
  return folds;
}

}  // namespace

TrainResult tune(const Job& job, TrainRequest request) {
  Settings& given = request.settings;
  TrainingJob training(job, request, true);
  const RunOptions& options = training.options();
  Settings inherited = training.inherited();
  auto folds = take_count(given, "folds", 2, 100);
  if (!folds && !options.is_validated()) folds = parse_count(take(inherited, "folds").value_or(""));
  if (folds && options.is_validated()) {
    refuse("give only one of --folds, --holdout and --validation");
  }
  if (given.contains("patience"))
    refuse("--patience does not apply to tune, whose trials do not stop early");
  const auto factor_list = take(given, "try-factors");
  if (factor_list && given.contains("factors")) refuse("give --factors or --try-factors, not both");
  const Plan plan(given, false, inherited);
  if (plan.recipe.tolerance < 0)
    refuse("--model {} has nothing to tune; use train", plan.settings.at("model"));
  std::vector<std::string> factors{plan.settings.at("factors")};
  if (factor_list) {
    SettingsReader reader({{"try-factors", *factor_list}});
    reader.counts("try-factors", 0, 1, max_factors);
    factors = split(reader.resolved().at("try-factors"), ',');
  } else if (inherited.contains("try-factors") && !given.contains("factors")) {
    factors = split(inherited.at("try-factors"), ' ');
  }

  training.load(plan, {{"try-factors", fmt::format("{}", fmt::join(factors, " "))},
                       {"folds", folds ? std::to_string(*folds) : "automatic"}});
  if (auto result = training.finished()) return std::move(*result);
  Settings largest = plan.settings;
  largest["factors"] = std::ranges::max(factors, {}, parse_count);
  training.check_start(Plan(largest));
  const auto model = plan.recipe.build(training.data());
  const std::vector<Hyperparameter>& searched = model->traits().hyperparameters;
  Trials trials(job, training, choose_folds(options, folds, training.data(), plan.seed));

  Settings settings = plan.settings_of(*model);
  std::map<double, Settings> by_error;
  for (const std::string& k : factors) {
    settings["factors"] = k;
    // Options that interact get a second turn each.
    for (std::size_t turn = 0; turn < (searched.size() > 1 ? 2 * searched.size() : 1); ++turn) {
      search(trials, settings, searched[turn % searched.size()].name);
    }
    by_error.emplace(mean_of(trials.errors(settings)), settings);
  }
  job.console.result(trials.table(model->traits()));
  const auto& [error, best] = *by_error.begin();
  job.console.field("Best",
                    fmt::format("validation {} {:.4f}", name_of(model->traits().measure), error));
  return training.train(Plan(best), false);
}

}  // namespace rankfold
