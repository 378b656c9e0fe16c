#include "training/restart/finished_run.hpp"

#include <set>

namespace rankfold {

std::string difference_from_finished(const RunRecord& finished, const RunRecord& now,
                                     bool overwrite) {
  if (finished.is_search() != now.is_search())
    return fmt::format("it was written by {}", finished.is_search() ? "tune" : "train");

  std::set<std::string> compared{"data", "validation", "init", "user-features", "item-features"};
  compared.insert(now.given.begin(), now.given.end());
  if (overwrite) compared.insert(finished.given.begin(), finished.given.end());
  if (compared.contains("factors")) compared.insert("try-factors");

  // The finished run has replaced these inputs by its result.
  if (now.replaces_init && finished.replaces_init) compared.erase("init");
  if (!now.added_ratings.empty() && now.added_ratings == finished.added_ratings)
    compared.erase("data");

  const auto compared_options = [&](const RunRecord& run) {
    Settings options = run.options();
    std::erase_if(options, [&](const auto& option) { return !compared.contains(option.first); });
    return options;
  };
  return describe_difference(compared_options(finished), compared_options(now));
}

}  // namespace rankfold
