#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "core/types.hpp"

namespace rankfold {

/// Option values by name, as on the command line but without the dashes.
using Settings = std::map<std::string, std::string>;

/// Reads typed options from Settings, refusing bad values, and keeps what each came to, defaults
/// included, in one canonical spelling. That record identifies a run and rebuilds its model.
class SettingsReader {
 public:
  /// An option that is not `given` is `inherited` from an earlier run, or else has its default.
  explicit SettingsReader(Settings given, Settings inherited = {})
      : given_(std::move(given)), inherited_(std::move(inherited)) {}

  [[nodiscard]] bool has(const std::string& name) const {
    return given_.contains(name) || inherited_.contains(name);
  }

  Count count(const std::string& name, Count fallback, Count least, Count most);
  double number(const std::string& name, double fallback, double least, double most);
  bool flag(const std::string& name);

  /// The position of the value among `choices`.
  std::size_t choice(const std::string& name, const std::vector<std::string>& choices,
                     std::size_t fallback = 0);

  /// A comma-separated list; empty if the option is absent.
  std::vector<double> numbers(const std::string& name, double least, double most);
  std::vector<Count> counts(const std::string& name, Count fallback, Count least, Count most);

  /// Refuses any option that was given but not read.
  void refuse_unread(std::string_view context) const;

  [[nodiscard]] const Settings& resolved() const { return resolved_; }

 private:
  const std::string* find(const std::string& name);

  Settings given_;
  Settings inherited_;
  Settings resolved_;
  std::set<std::string> read_;
};

/// The canonical spelling of a list of numbers.
std::string spell(std::span<const double> numbers);

/// What differs, such as "--factors was 32 and is now 64"; empty if nothing does.
std::string describe_difference(const Settings& before, const Settings& now);

}  // namespace rankfold
