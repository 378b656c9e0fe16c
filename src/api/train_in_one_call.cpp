#include "rankfold/rankfold.hpp"

namespace rankfold {

Outcome train(MPI_Comm comm, std::span<const Rating> ratings, const std::filesystem::path& model,
              std::map<std::string, std::string> options) {
  ContextOptions for_context;
  Options for_dataset;
  const auto take = [&](Call call, Options& taken) {
    for (const OptionGroup& group : options_of(call)) {
      for (const OptionDescription& known : group.options) {
        if (const auto given = options.extract(known.name)) taken.set({known.name, given.mapped()});
      }
    }
  };
  take(Call::context, for_context);
  take(Call::dataset, for_dataset);
  TrainOptions for_training{option::output(model)};
  for (const auto& [name, text] : options) for_training.set({name, text});

  const Context context(comm, for_context);
  try {
    const Report info =
        train(context, Dataset::open(context, ratings, for_dataset), for_training).info();
    return {.finished = true,
            .users = info["users"].count(),
            .items = info["items"].count(),
            .ratings = info["ratings"].count(),
            .sweeps = info["sweeps_done"].count()};
  } catch (const Error& error) {
    if (error.code() != ExitCode::stopped) throw;
    return {};
  }
}

}  // namespace rankfold
