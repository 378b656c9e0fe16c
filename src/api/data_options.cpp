#include "api/option_lists.hpp"

namespace rankfold {

std::vector<OptionGroup> data_options(Call call) {
  using namespace option;
  switch (call) {
    case Call::files:
      return {group("Input", {columns, separator})};
    case Call::dataset:
      return {group("Input", {implicit})};
    case Call::generate:
      return {group("Size", {users, items, ratings, popularity, seed})};
    case Call::split:
      return {group(
          "Split",
          {protocol, test,
           meaning(users, "N", "Train on N random users (default all; for strong, 80%)"), seed})};
    case Call::save:
      return {group("Output", {overwrite})};
    default:
      return {};
  }
}

}  // namespace rankfold
