#include "training/restart/finished_run.hpp"

#include <set>

#include "core/option_key.hpp"
#include "rankfold/options/training.hpp"

namespace rankfold {

std::string difference_from_finished(const RunRecord& finished, const RunRecord& now,
                                     bool overwrite) {
  if (finished.is_search() != now.is_search())
    return fmt::format("it was written by {}", finished.is_search() ? "tune" : "train");

  std::set<std::string> compared{"data", key_of(option::validation), key_of(option::init),
                                 key_of(option::user_features), key_of(option::item_features)};
  compared.insert(now.given.begin(), now.given.end());
  if (overwrite) compared.insert(finished.given.begin(), finished.given.end());
  if (compared.contains(key_of(option::factors))) compared.insert(key_of(option::try_factors));

  // The finished run has replaced its start by its result, or has had what this one would add.
  if (now.replaces_init && (finished.replaces_init || now.replays > 0))
    compared.erase(key_of(option::init));

  const auto compared_options = [&](const RunRecord& run) {
    Settings options = run.options();
    std::erase_if(options, [&](const auto& option) { return !compared.contains(option.first); });
    return options;
  };
  std::string difference = describe_difference(compared_options(finished), compared_options(now));
  // The factors would be the same, but a model also keeps its ratings' times and their ledger.
  if (difference.empty() && overwrite && !finished.sources.empty() &&
      finished.sources != now.sources)
    return "its ratings have other times or inputs";
  return difference;
}

}  // namespace rankfold
