// Several models on the same folds, or the same slices of time.

#include <cmath>
#include <numeric>

#include "core/error.hpp"
#include "core/units.hpp"
#include "inference/questions.hpp"
#include "platform/hushed.hpp"
#include "training/search/folds.hpp"
#include "training/train.hpp"

namespace rankfold {
namespace {

constexpr std::array<std::string_view, 6> compared_measures{"rmse", "mae",      "recall",
                                                            "ndcg", "coverage", "seconds"};

/// The ratings that `rule` tests on, or those that it trains on.
RatingsSource part_of(const Communicator& comm, const RatingsSource& whole, const Ratings& all,
                      const FoldRule& rule, bool is_test) {
  RatingsSource source(is_test ? "a fold" : "the other folds", [&](const Communicator& ranks) {
    LoadedRatings part = *rule.part(ranks, whole, all, is_test);
    if (part.summary.ratings == 0) refuse("there are too few ratings; lower {}", option::folds);
    return part;
  });
  source.fix(comm);
  return source;
}

/// Each model with those of the `given` options that it takes. Refuses any that none does.
std::vector<ModelOptions> choose_models(const std::string& names, const Settings& given) {
  std::vector<ModelOptions> models;
  Settings unused = given;
  for (const std::string& name : split(names, ',')) {
    const std::size_t before = models.size();
    for (const ModelKind& kind : model_kinds()) {
      if (kind.name != name) continue;
      Settings settings = given;
      settings[key_of(option::model)] = name;
      const Settings others = ModelOptions::unread(settings);
      std::erase_if(settings, [&](const auto& option) { return others.contains(option.first); });
      std::erase_if(unused, [&](const auto& option) { return settings.contains(option.first); });
      models.emplace_back(settings);
    }
    if (models.size() == before) {
      std::vector<std::string> known;
      std::ranges::transform(model_kinds(), std::back_inserter(known), &ModelKind::name);
      refuse("{} must be among {}, not \"{}\"", option::models, fmt::join(known, ", "), name);
    }
  }
  OptionReader(unused).refuse_unread("any of these models");
  return models;
}

Report summary_of(const std::vector<double>& values) {
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return Report::Fields{{"mean", mean},
                        {"sd", count > 1 ? std::sqrt(squares / (count - 1)) : Report()},
                        {"folds", values}};
}

}  // namespace

Report compare(const Runtime& runtime, const TrainRequest& request) {
  const Communicator& comm = runtime.comm;
  OptionReader reader(request.options);
  const std::string names = reader.get(option::models);
  const bool asks_for_folds = reader.is_given(option::folds);
  Count folds = reader.get(option::folds);
  Options asked{option::cutoffs(reader.get(option::top))};
  if (const auto least = reader.find(option::relevant_from))
    asked.set(option::relevant_from(*least));
  OptionReader asking(asked);
  EvaluateRequest measures(asking);
  const std::vector<ModelOptions> models = choose_models(names, reader.unread());

  const Hushed hushed(runtime);
  Report::List lines;
  std::vector<FoldRule> slices;
  // What cannot be read for one of the models is refused before any is trained.
  for (const ModelOptions& model : models) {
    const auto all = request.ratings->get(comm, model.feedback(), {}, model.times);
    if (&model != &models.front()) continue;
    note_input(runtime.notify, *all);
    if (!asks_for_folds) slices = FoldRule::forward(runtime, *request.ratings, *all, ~Count{0});
  }
  if (!slices.empty()) {
    folds = slices.size();
    runtime.notify.field("Tested on", describe_folds(slices));
  }
  for (const ModelOptions& model : models) {
    const auto all = request.ratings->get(comm, model.feedback(), {}, model.times);
    std::map<std::string_view, std::vector<double>> values;
    const auto rules = slices.empty() ? FoldRule::at_random(model.seed, folds) : slices;
    for (Count fold = 0; fold < folds; ++fold) {
      RatingsSource training = part_of(comm, *request.ratings, *all, rules[fold], false);
      RatingsSource test = part_of(comm, *request.ratings, *all, rules[fold], true);
      TrainRequest run{.ratings = &training, .features = request.features};
      for (const auto& [name, text] : model.settings) run.options.set({name, text});
      const Stopwatch clock;
      ModelSource trained = train(hushed.runtime, run);
      const double seconds = comm.max(clock.seconds());
      Report found = evaluate(hushed.runtime, trained.get(comm), test, measures);
      found.set("seconds", seconds);
      for (const std::string_view measure : compared_measures) {
        if (found.contains(measure)) values[measure].push_back(found[measure].number());
      }
      const auto done = static_cast<double>(lines.size() * folds + fold + 1);
      runtime.notify.progress(done / static_cast<double>(models.size() * folds),
                              fmt::format("{}, fold {}/{}", model.kind->name, fold + 1, folds));
    }
    Report& line = lines.emplace_back(Report::Fields{{"model", model.kind->name}});
    for (const std::string_view measure : compared_measures) {
      if (values.contains(measure)) line.set(measure, summary_of(values[measure]));
    }
  }
  return Report::Fields{{"folds", folds},
                        {"forward", !slices.empty()},
                        {"top", measures.cutoffs.front()},
                        {"models", lines}};
}

}  // namespace rankfold
