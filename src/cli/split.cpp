#include <cmath>

#include "cli/command.hpp"
#include "core/error.hpp"
#include "tasks/data.hpp"

namespace rankfold::cli {
namespace {

void run_split(const Job& job, Arguments& arguments) {
  using Protocol = SplitOptions::Protocol;
  SettingsReader reader(arguments.options);
  const auto protocol = static_cast<Protocol>(
      reader.choice("protocol", {"random", "weak", "strong", "one-per-user", "latest"}));
  if (protocol == Protocol::one_per_user && reader.has("test"))
    refuse("--test does not apply to --protocol one-per-user");
  const double test = reader.number("test", protocol == Protocol::one_per_user ? 1 : 0.2, 0, 1e9);
  if (test == 0 || (test >= 1 && (protocol == Protocol::random || test != std::floor(test)))) {
    refuse("--test must be a share between 0 and 1, such as 0.2{}",
           protocol == Protocol::random ? "" : ", or a whole number of ratings per user");
  }
  split_ratings(job, arguments.input(), arguments.required_output(),
                {protocol, test, take_count(arguments.options, "users"), arguments.seed(),
                 arguments.feedback()});
}

}  // namespace

Command split_command() {
  return {
      .name = "split",
      .summary = "Split ratings into training and test files",
      .inputs = "RATINGS",
      .groups = {output_options("DIR", "The folder for train.tsv and test.tsv"),
                 {"Split",
                  {{"protocol", "random|weak|strong|one-per-user|latest",
                    "random (default): each rating by lot\n"
                    "weak: a share of the ratings of each user\n"
                    "strong: the same for users outside training, with the rest in fold-in.tsv\n"
                    "one-per-user: one rating of each user\n"
                    "latest: the latest ratings of each user, by a time column"},
                   {"test", "SHARE",
                    "The share to test on (default 0.2), or a number of ratings per user"},
                   {"users", "N", "Train on N random users (default all; for strong, 80%)"},
                   seed_option,
                   implicit_option}},
                 input_options()},
      .example = "rankfold split ratings.csv -o parts --protocol weak --test 0.2",
      .run = run_split};
}

}  // namespace rankfold::cli
