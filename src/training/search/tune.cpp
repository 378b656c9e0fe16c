#include "core/error.hpp"
#include "core/units.hpp"
#include "inference/trial_table.hpp"
#include "models/trend/trend.hpp"
#include "training/loop/sweep_reporter.hpp"
#include "training/search/descent.hpp"
#include "training/search/line_search.hpp"

namespace rankfold {
namespace {

/// Small data needs folds to steady its estimate; for large data one split is enough.
std::vector<FoldRule> choose_folds(const Runtime& runtime, const TrainingRun& training,
                                   std::optional<Count> asked, std::uint64_t seed) {
  constexpr Count enough_users = 5000;
  const RunOptions& options = training.options();
  if (options.has_validation) return {{}};
  if (options.holdout > 0) return {{HoldoutRule{seed, 0, options.holdout}}};
  if (asked) return FoldRule::at_random(seed, *asked);
  auto slices =
      FoldRule::forward(runtime, training.source(), *training.whole().ratings, enough_users);
  if (!slices.empty()) return slices;
  if (training.data().ratings > 500'000) return {{HoldoutRule{seed, 0, 0.1}}};
  return FoldRule::at_random(seed, OptionReader(Settings()).get(option::folds));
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

/// The options of a model's further components, which only its lists show the worth of.
class ListSettings {
 public:
  ListSettings() = default;

  /// One that is zero has been turned off, and stays so.
  ListSettings(const Components& components, Trials& trials) {
    for (const Component& component : std::span(components.all).subspan(1)) {
      for (const Hyperparameter& option : component.method->regimen.hyperparameters) {
        if (option.values[0] == 0) continue;
        options_.push_back(option);
        if (!option.needs_training) trials.needs_no_training(option.name);
      }
    }
  }

  [[nodiscard]] std::span<const Hyperparameter> options() const { return options_; }

  [[nodiscard]] Settings added_to(Settings settings) const {
    for (const Hyperparameter& option : options_)
      settings.emplace(option.name, canonical(option.values));
    return settings;
  }

  /// Those that need training, or else the others.
  void vary(Descent& search, bool trained, int stride = LineSearch::doubling) const {
    for (const Hyperparameter& option : options_) {
      if (option.needs_training == trained) search.vary(option, options_, stride);
    }
  }

 private:
  std::vector<Hyperparameter> options_;
};

/// Spends a budget of trials on a model and its rivals.
class Tuning {
 public:
  /// `lists` are searched too, where the trials are judged by them.
  Tuning(TrainingRun& training, Trials& trials, Count budget, const ListSettings& lists)
      : training_(training), trials_(trials), budget_(budget), lists_(lists) {
    for (const Hyperparameter& option : lists.options()) columns_.push_back(option.name);
  }

  /// Searches each start at each number of factors, with even shares of the budget.
  void search(const std::vector<Settings>& starts, const std::vector<std::string>& factors) {
    Count searches = starts.size() * std::max<std::size_t>(factors.size(), 1);
    for (const Settings& start : starts) {
      const ModelOptions model(start);
      const Components components = model.build(training_.data());
      const std::vector<Hyperparameter>& options = components.main().regimen.hyperparameters;
      for (const Hyperparameter& option : options) columns_.push_back(option.name);
      Settings settings = lists_.added_to(model.settings_of(components.main()));
      for (std::size_t i = 0; i < std::max<std::size_t>(factors.size(), 1); ++i) {
        if (!factors.empty()) settings[key_of(option::factors)] = factors[i];
        const Count left = budget_ - std::min(budget_, trials_.size());
        Descent search(trials_, settings, trials_.size() + left / searches--);
        const int stride = i == 0 ? LineSearch::doubling : LineSearch::doubling / 2;
        lists_.vary(search, false, stride);
        for (const Hyperparameter& option : options) search.vary(option, options, stride);
        settings = search.best();
        found_.push_back({search, options});
      }
    }
    best().search.set_limit(budget_);
  }

  /// This and what follows improve the best setting, with what is left of the budget.
  void vary_half_life() {
    const RatingSummary& data = training_.data();
    if (data.times.known < data.ratings || !data.times.is_clock()) return;
    columns_.push_back(key_of(option::half_life));
    best().search.vary_half_life(data.times.present - data.times.start);
  }

  void add_factors(Measure measure) {
    auto& [search, options] = best();
    if (!search.best().contains(key_of(option::factors))) return;
    const RatingSummary& data = training_.data();
    const Count most = std::min(
        {ModelOptions(search.best()).kind->most_factors, data.rows.users, data.rows.items});
    const bool has_added = search.add_factors(measure, [&](const Settings& larger) {
      return parse_count(larger.at(key_of(option::factors))) <= most &&
             training_.has_room(ModelOptions(larger));
    });
    if (has_added && !options.empty()) search.vary(options[0], options, LineSearch::doubling / 2);
  }

  void vary_lists() {
    lists_.vary(best().search, true);
    lists_.vary(best().search, false, LineSearch::doubling / 2);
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
  TrainingRun& training_;
  Trials& trials_;
  Count budget_;
  const ListSettings& lists_;
  std::vector<Found> found_;
  std::vector<std::string> columns_{key_of(option::factors)};
};

/// The state of a whole search.
struct SearchPlan {
  const Runtime& runtime;
  TrainingRun& training;
  std::vector<FoldRule> rules;
  Count budget;
  TrialErrors results = training.output().load_trials(training.record());
  std::vector<TrialRecord> records{};

  /// None where the lists will have a trend and those of the trials cannot: weights that suit
  /// timeless lists spoil the others.
  ListSettings list_settings(const Components& components, Trials& trials) const {
    const bool has_trend = training.data().times.is_clock() &&
                           std::ranges::count(components.names(), trend_component) > 0;
    return has_trend && rules[0].drawn ? ListSettings() : ListSettings(components, trials);
  }

  /// The best setting by the measure of the main method.
  Settings search_model(const ModelOptions& model, const std::vector<std::string>& factors,
                        const std::function<void(const Report&)>& on_trials) {
    const Components components = model.build(training.data());
    const Regimen& regimen = components.main().regimen;
    std::vector<Settings> starts{model.settings};
    if (model.kind->rivals != nullptr)
      std::ranges::copy(model.kind->rivals(model.settings), std::back_inserter(starts));
    Trials trials(runtime, training, rules, regimen.measure, results);
    const ListSettings lists =
        regimen.measure == Measure::ndcg ? list_settings(components, trials) : ListSettings();
    Tuning tuning(training, trials, budget, lists);
    tuning.search(starts, factors);
    // What is drawn at random lies in the past, where old ratings are as good as new ones.
    if (!rules[0].drawn) tuning.vary_half_life();
    if (factors.empty()) tuning.add_factors(regimen.measure);
    tuning.vary_lists();

    records = tuning.records();
    if (on_trials) on_trials(trial_table(records, regimen));
    const Descent& best = tuning.best().search;
    runtime.notify.field("Best",
                         "validation " + describe_validation(regimen.measure, best.error()));
    return best.best();
  }

  /// The same with the best lists, for a model that was chosen by its error.
  Settings search_lists(const Settings& settings) {
    const Components components = ModelOptions(settings).build(training.data());
    Trials trials(runtime, training, rules, Measure::ndcg, results);
    const ListSettings lists = list_settings(components, trials);
    if (components.main().regimen.measure == Measure::ndcg || lists.options().empty())
      return settings;
    runtime.notify.field("Search", "the weights in the lists of that model");
    Descent search(trials, lists.added_to(settings), 1 + budget - std::min(budget, records.size()));
    lists.vary(search, false);
    lists.vary(search, true);
    runtime.notify.field("Best",
                         "validation " + describe_validation(Measure::ndcg, search.error()));
    return search.best();
  }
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
  if (options.includes_seen) identity[key_of(option::include_seen)] = "true";
  training.load(model, identity);
  if (auto finished = training.output().finished(training.record())) return std::move(*finished);
  training.check_start(factors.empty() ? model : largest_model);

  SearchPlan plan{runtime, training, choose_folds(runtime, training, folds, model.seed),
                  trials_asked.value_or(OptionReader(Settings()).get(option::trials))};
  runtime.notify.field("Search", fmt::format("up to {} on {}", plural(plan.budget, "trial"),
                                             describe_folds(plan.rules)));
  if (!plan.results.empty())
    runtime.notify.note("Resuming after {}", plural(plan.results.size(), "trial"));
  const Settings best = plan.search_lists(plan.search_model(model, factors, on_trials));
  return training.train(ModelOptions(best), plan.records);
}

}  // namespace rankfold
