#include "core/error.hpp"
#include "core/units.hpp"
#include "inference/trial_table.hpp"
#include "training/loop/sweep_reporter.hpp"
#include "training/search/descent.hpp"
#include "training/search/line_search.hpp"

namespace rankfold {
namespace {

/// Small data needs folds to steady its estimate; for large data one split is enough.
Trials::Folds choose_folds(const RunOptions& options, std::optional<Count> asked,
                           const RatingSummary& data, std::uint64_t seed) {
  if (options.has_validation) return {std::nullopt};
  if (options.holdout > 0) return {HoldoutRule{seed, 0, options.holdout}};
  if (!asked && data.ratings > 500'000) return {HoldoutRule{seed, 0, 0.1}};
  Trials::Folds folds(asked.value_or(OptionReader(Settings()).get(option::folds)));
  for (std::size_t i = 0; i < folds.size(); ++i)
    folds[i] = HoldoutRule::fold(seed, i, folds.size());
  return folds;
}

/// What a run's identity has in place of a choice that is left to the search.
constexpr const char* open_choice = "automatic";

/// The numbers of factors to search at, or none if the search is to find them.
std::vector<std::string> choose_factors(OptionReader& reader, const ModelOptions& model,
                                        const Settings& inherited) {
  if (reader.is_given(option::try_factors)) {
    if (reader.is_given(option::factors))
      refuse("give {} or {}, not both", option::factors, option::try_factors);
    return split(reader.resolved().at(key_of(option::try_factors)), ',');
  }
  if (inherited.contains(key_of(option::try_factors)) && !reader.is_given(option::factors)) {
    const std::string& earlier = inherited.at(key_of(option::try_factors));
    return earlier == open_choice ? std::vector<std::string>() : split(earlier, ' ');
  }
  // A warm start has the factors of its model.
  if ((reader.is_given(option::factors) || inherited.contains(key_of(option::factors))) &&
      model.settings.at(key_of(option::factors)) != automatic)
    return {model.settings.at(key_of(option::factors))};
  return {};
}

/// Spends a budget of trials on a model and its rivals.
class Tuning {
 public:
  Tuning(TrainingRun& training, Trials& trials, Count budget)
      : training_(training), trials_(trials), budget_(budget) {}

  /// Searches each start at each number of factors, with even shares of the budget.
  void search(const std::vector<Settings>& starts, const std::vector<std::string>& factors) {
    Count searches = starts.size() * std::max<std::size_t>(factors.size(), 1);
    for (const Settings& start : starts) {
      const ModelOptions model(start);
      const Components components = model.build(training_.data());
      const std::vector<Hyperparameter>& options = components.main().regimen.hyperparameters;
      for (const Hyperparameter& option : options) note_column(option.name);
      Settings settings = model.settings_of(components.main());
      for (std::size_t i = 0; i < std::max<std::size_t>(factors.size(), 1); ++i) {
        if (!factors.empty()) settings[key_of(option::factors)] = factors[i];
        const Count left = budget_ - std::min(budget_, trials_.size());
        Descent search(trials_, settings, trials_.size() + left / searches--);
        const int stride = i == 0 ? LineSearch::doubling : LineSearch::doubling / 2;
        for (const Hyperparameter& option : options) search.vary(option, options, stride);
        settings = search.best();
        found_.push_back({search, options});
      }
    }
  }

  /// Gives the best setting more factors, with what is left of the budget.
  void add_factors(Measure measure) {
    auto& [search, options] = best();
    if (!search.best().contains(key_of(option::factors))) return;
    const RatingSummary& data = training_.data();
    const Count most = std::min(
        {ModelOptions(search.best()).kind->most_factors, data.rows.users, data.rows.items});
    search.set_limit(budget_);
    const bool has_added = search.add_factors(measure, [&](const Settings& larger) {
      return parse_count(larger.at(key_of(option::factors))) <= most &&
             training_.has_room(ModelOptions(larger));
    });
    if (has_added && !options.empty()) search.vary(options[0], options, LineSearch::doubling / 2);
  }

  struct Found {
    Descent search;
    std::vector<Hyperparameter> options;
  };

  Found& best() {
    return *std::ranges::min_element(found_, {},
                                     [](const Found& one) { return one.search.error(); });
  }

  [[nodiscard]] std::vector<TrialRecord> records() const { return trials_.records(columns_); }

 private:
  void note_column(const std::string& name) {
    if (std::ranges::count(columns_, name) == 0) columns_.push_back(name);
  }

  TrainingRun& training_;
  Trials& trials_;
  Count budget_;
  std::vector<Found> found_;
  std::vector<std::string> columns_{key_of(option::factors)};
};

}  // namespace

ModelSource tune(const Runtime& runtime, const TrainRequest& request,
                 const std::function<void(const Report&)>& on_trials) {
  OptionReader reader(request.options);
  TrainingRun training(runtime, request, reader, Purpose::search);
  const RunOptions& options = training.options();
  const Settings& inherited = training.inherited();
  const auto given_or_inherited = [&](const CountOption& option, bool inherits) {
    const auto earlier = inherited.find(key_of(option));
    const std::optional<Count> given = reader.find(option);
    return given || !inherits || earlier == inherited.end() ? given : parse_count(earlier->second);
  };
  const auto folds = given_or_inherited(option::folds, !options.is_validated());
  const auto trials_asked = given_or_inherited(option::trials, true);
  if (folds && options.is_validated())
    refuse("give only one of {}, {} and {}", option::folds, option::holdout, option::validation);
  if (reader.is_given(option::patience))
    refuse("{} does not apply to tune, whose trials do not stop early", option::patience);
  reader.list(option::try_factors);
  ModelOptions model(reader.unread(), false, inherited);
  if (!model.kind->converges)
    refuse("{} has nothing to tune; use train", option::model(model.kind->name));
  const std::vector<std::string> factors = choose_factors(reader, model, inherited);
  Settings largest = model.settings;
  if (!factors.empty())
    largest[key_of(option::factors)] = std::ranges::max(factors, {}, parse_count);
  const ModelOptions largest_model(largest);

  Settings identity{{key_of(option::try_factors),
                     factors.empty() ? open_choice : fmt::format("{}", fmt::join(factors, " "))},
                    {key_of(option::folds), folds ? std::to_string(*folds) : open_choice}};
  if (trials_asked) identity[key_of(option::trials)] = std::to_string(*trials_asked);
  training.load(model, identity);
  if (auto finished = training.output().finished(training.record())) return std::move(*finished);
  training.check_start(factors.empty() ? model : largest_model);

  const Components components = model.build(training.data());
  const Regimen& regimen = components.main().regimen;
  const Count budget = trials_asked.value_or(OptionReader(Settings()).get(option::trials));
  const Trials::Folds rules = choose_folds(options, folds, training.data(), model.seed);
  runtime.notify.field("Search", fmt::format("up to {} on {}", plural(budget, "trial"),
                                             plural(rules.size(), "fold")));
  std::vector<Settings> starts{model.settings};
  if (model.kind->rivals != nullptr)
    std::ranges::copy(model.kind->rivals(model.settings), std::back_inserter(starts));
  Trials trials(runtime, training, rules, regimen.measure);
  Tuning tuning(training, trials, budget);
  tuning.search(starts, factors);
  if (factors.empty()) tuning.add_factors(regimen.measure);

  if (on_trials) on_trials(trial_table(tuning.records(), regimen));
  const Descent& best = tuning.best().search;
  runtime.notify.field("Best", "validation " + describe_validation(regimen.measure, best.error()));
  return training.train(ModelOptions(best.best()), tuning.records());
}

}  // namespace rankfold
