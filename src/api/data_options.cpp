#include "api/option_lists.hpp"

namespace rankfold {

std::vector<OptionGroup> data_options(Call call) {
  using namespace option;
  switch (call) {
    case Call::files:
      return {group("Input", {columns, separator, format, missing, range, skip_bad_lines,
                              time_format, events})};
    case Call::selection:
      return {group("Input", {forget, since})};
    case Call::dataset:
      return {group("Input", {implicit, missing, range, skip_bad_lines})};
    case Call::generate:
      return {group("Size", {users, items, ratings, popularity, option::days, seed})};
    case Call::split:
      return {group(
          "Split",
          {protocol, test, cutoff, until, meaning(folds, "N", "The number of folds (default 5)"),
           meaning(users, "N", "Train on N random users (default all; for strong, 80%)"), seed})};
    case Call::save:
      return {group("Output", {overwrite})};
    default:
      return {};
  }
}

}  // namespace rankfold
