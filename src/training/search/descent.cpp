#include "training/search/descent.hpp"

#include "core/error.hpp"
#include "core/units.hpp"
#include "models/common/decay.hpp"
#include "training/search/line_search.hpp"

namespace rankfold {

std::vector<double> Descent::values_of(const Hyperparameter& option) const {
  if (best_.at(option.name) == automatic) return option.values;
  return OptionReader(best_).list(ListOption<double>({.name = option.name, .most = HUGE_VAL}));
}

void Descent::vary(const Hyperparameter& searched, std::span<const Hyperparameter> all,
                   int stride) {
  const std::vector<double> starts = values_of(searched);
  if (std::ranges::count(starts, 0) > 0)
    refuse("tune searches in multiples of {}, so that cannot be 0", spell_option(searched.name));
  std::vector<LineSearch> stages;
  stages.reserve(starts.size());
  for (const double start : starts) stages.emplace_back(start, stride);

  const auto settings_at = [&](const auto& value_in) {
    std::vector<double> values(stages.size());
    std::ranges::transform(stages, values.begin(), [&](const LineSearch& stage) {
      return trials_.familiar(searched.name, value_in(stage));
    });
    Settings settings = best_;
    settings[searched.name] = canonical(values);
    const auto follower = std::ranges::find(all, searched.follower, &Hyperparameter::name);
    if (follower != all.end() && best_.at(follower->name) != automatic) {
      const double moved = to_three_digits(values_of(*follower)[0] * values[0] / starts[0]);
      settings[follower->name] = canonical(std::array{trials_.familiar(follower->name, moved)});
    }
    return settings;
  };
  const auto is_open = [](const LineSearch& stage) { return stage.next().has_value(); };
  // The stages' best values together may need a trial of their own.
  const Count kept_back = stages.size() > 1 ? 1 : 0;
  while (std::ranges::any_of(stages, is_open)) {
    const Settings settings =
        settings_at([](const LineSearch& stage) { return stage.next().value_or(stage.best()); });
    if (!trials_.has_tried(settings) && trials_.size() + kept_back >= limit_) break;
    const std::vector<double> errors = trials_.are_allowed(settings)
                                           ? trials_.errors(settings)
                                           : std::vector(stages.size(), HUGE_VAL);
    for (std::size_t stage = 0; stage < stages.size(); ++stage) stages[stage].record(errors[stage]);
  }
  consider(settings_at([](const LineSearch& stage) { return stage.best(); }));
}

void Descent::vary_half_life(double span) {
  constexpr double day = 86400;
  Settings timeless = best_;
  timeless.erase(key_of(option::half_life));
  OptionReader reader(best_);
  const std::optional<double> given = read_half_life(reader);
  const auto settings_at = [&, start = best_](double seconds) {
    if (seconds == given) return start;
    Settings settings = timeless;
    settings[key_of(option::half_life)] = seconds < day
                                              ? fmt::format("{:.0f}s", seconds)
                                              : fmt::format("{}d", to_three_digits(seconds / day));
    return settings;
  };
  consider(timeless);
  LineSearch search(given.value_or(span / 4), 2 * LineSearch::doubling);
  // A longer one is hardly any.
  for (auto next = search.next(); next && *next < 2 * span; next = search.next()) {
    const Settings settings = settings_at(*next);
    if (!may_try(settings) || !trials_.are_allowed(settings)) return;
    search.record(trials_.error(settings));
    consider(settings);
  }
}

void Descent::consider(const Settings& settings) {
  if (!may_try(settings) || trials_.error(settings) >= error_) return;
  error_ = trials_.error(settings);
  best_ = settings;
}

bool Descent::add_factors(Measure measure,
                          const std::function<bool(const Settings&)>& is_possible) {
  for (bool has_added = false;; has_added = true) {
    Settings larger = best_;
    larger[key_of(option::factors)] =
        std::to_string(2 * parse_count(best_.at(key_of(option::factors))).value_or(0));
    if (!may_try(larger) || !is_possible(larger)) return has_added;
    // Twice the size and time have to buy something.
    const double least_gain = measure == Measure::ndcg ? 3e-3 * (1 - error_) : 5e-4 * error_;
    if (!(trials_.error(larger) < error_ - least_gain)) return has_added;
    error_ = trials_.error(larger);
    best_ = larger;
  }
}

}  // namespace rankfold
