#include "rankfold/train.hpp"

#include "api/states.hpp"
#include "training/train.hpp"

namespace rankfold {
namespace {

/// Tables of features in files have the dates of the ratings, unless they say otherwise.
void share_time_format(const Input& ratings, PerSide<std::optional<Input>>& tables) {
  const std::optional<std::string> format =
      OptionReader(format_of(ratings)).find(option::time_format);
  for (const Side side : both_sides) {
    auto& table = tables[side];
    if (!format || !table) continue;
    Files* files = std::get_if<Files>(&*table);
    if (files != nullptr && files->format.given().empty())
      files->format.set(option::time_format(*format));
  }
}

/// Runs `work` with the request that a call's arguments come to.
template <class Work>
auto run_training(const Context& context, Call call, const Dataset* ratings,
                  const TrainOptions& options, Work work) {
  return run_call(context, call, options, [&](const Runtime& runtime, OptionReader& reader) {
    Runtime own = runtime;
    const auto source_of = [&](const auto& object) {
      check_same_ranks(context, object.state().context);
      own = own.made_from(object.state().origins);
      return &object.state().source;
    };
    TrainRequest request{
        .ratings = ratings != nullptr ? source_of(*ratings) : nullptr,
        .validation = options.validation ? source_of(*options.validation) : nullptr,
        .init = options.init ? source_of(*options.init) : nullptr};

    std::optional<RatingsSource> validation;
    if (const auto path = reader.find(option::validation)) {
      if (options.validation) refuse("{} is given twice", option::validation);
      // It has the format of the ratings.
      const auto& input = request.ratings != nullptr ? request.ratings->input() : std::nullopt;
      const Files* files = input ? std::get_if<Files>(&*input) : nullptr;
      request.validation = &validation.emplace(
          Files(*path, files != nullptr ? files->format : Options()), Feedback::either);
    }
    std::optional<ModelSource> init;
    if (const auto path = reader.find(option::init)) {
      if (options.init) refuse("{} is given twice", option::init);
      request.init = &init.emplace(*path);
      own = own.made_from({*path});
    }
    request.features = features_of(reader, options.user_features, options.item_features);
    if (request.ratings != nullptr && request.ratings->input())
      share_time_format(*request.ratings->input(), request.features);
    for (const auto& [name, text] : reader.unread()) request.options.set({name, text});
    return work(own.made_from(request.other_paths()), request);
  });
}

}  // namespace

Model train(const Context& context, const Dataset& ratings, const TrainOptions& options) {
  return run_training(context, Call::train, &ratings, options,
                      [&](const Runtime& runtime, const TrainRequest& request) {
                        return model_of(context, runtime, train(runtime, request));
                      });
}

Model tune(const Context& context, const Dataset& ratings, const TrainOptions& options,
           const std::function<void(const Report&)>& on_trials) {
  return run_training(context, Call::tune, &ratings, options,
                      [&](const Runtime& runtime, const TrainRequest& request) {
                        return model_of(context, runtime, tune(runtime, request, on_trials));
                      });
}

Report compare(const Context& context, const Dataset& ratings, const TrainOptions& options) {
  return run_training(context, Call::compare, &ratings, options,
                      [](const Runtime& runtime, const TrainRequest& request) {
                        if (request.validation != nullptr || request.init != nullptr)
                          refuse("compare takes no {} or {}", option::validation, option::init);
                        return compare(runtime, request);
                      });
}

Report dry_run(const Context& context, const std::optional<Dataset>& ratings,
               const TrainOptions& options) {
  return run_training(context, Call::dry_run, ratings ? &*ratings : nullptr, options,
                      [](const Runtime& runtime, const TrainRequest& request) {
                        return dry_run(runtime, request);
                      });
}

}  // namespace rankfold
