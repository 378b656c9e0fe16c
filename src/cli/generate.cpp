#include "cli/command.hpp"
#include "core/error.hpp"
#include "tasks/data.hpp"

namespace rankfold::cli {
namespace {

void run_generate(const Job& job, Arguments& arguments) {
  Settings& given = arguments.options;
  const auto users = take_count(given, "users", 1, no_row - 1);
  const auto items = take_count(given, "items", 1, no_row - 1);
  const auto ratings = take_count(given, "ratings");
  if (!users || !items || !ratings) refuse("generate needs --users, --items and --ratings");
  const auto popularity = static_cast<GenerateOptions::Popularity>(
      SettingsReader(given).choice("popularity", {"lognormal", "zipf"}));
  generate(job, {{*users, *items}, *ratings, popularity, arguments.seed()},
           arguments.required_output());
}

}  // namespace

Command generate_command() {
  return {.name = "generate",
          .summary = "Make up realistic ratings from 1 to 5",
          .groups = {{"Size",
                      {{"users", "M", "Such as 70000 or 70k"},
                       {"items", "N", "Likewise"},
                       {"ratings", "COUNT", "Such as 10M"},
                       {"popularity", "lognormal|zipf",
                        "How ratings spread over the items (default lognormal)"},
                       seed_option}},
                     output_options(
                         "OUT", "A .tsv, .csv or .jsonl file, or prepared data if it ends in .h5")},
          .example = "rankfold generate --users 70k --items 10k --ratings 10M -o ratings.tsv",
          .run = run_generate};
}

}  // namespace rankfold::cli
