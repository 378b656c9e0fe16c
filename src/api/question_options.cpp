#include "api/option_lists.hpp"

namespace rankfold {

std::vector<OptionGroup> question_options(Call call) {
  using namespace option;
  switch (call) {
    case Call::predict:
      return {group("Prediction", {option::round, probabilities})};
    case Call::recommend:
      return {group(
          "Lists",
          {top, rank_by, timeless, min_ratings, include_seen, max_per_group, option::explain,
           meaning(user_features, "FILE", "Features of users whom the model does not know")})};
    case Call::similar:
      return {group("Lists", {top, rank_by, min_ratings})};
    case Call::audience:
      return {group("Lists", {meaning(top, "N", "Users per item (default 10)"), rank_by, timeless,
                              meaning(include_seen, "", "Also list users who have the item")})};
    case Call::evaluate:
      return {group("Measures",
                    {meaning(cutoffs, cutoffs.value, cutoffs.help), relevant_from, rank_by,
                     timeless, min_ratings,
                     meaning(include_seen, "",
                             "Keep test pairs that were trained on, and list rated items too"),
                     option::round})};
    case Call::fold_in:
      return {group("Output", {meaning(output, "NEW.h5", output.help), overwrite}),
              group("Input", {forget, since}), group("History", {no_history, refit}),
              group("Features", {meaning(user_features, "FILE",
                                         "Features of new users, with or without ratings"),
                                 meaning(item_features, "FILE", "The same for new items")})};
    case Call::factors:
      return {group("Samples", {each_sample})};
    default:
      return {};
  }
}

}  // namespace rankfold
