#pragma once

#include <optional>
#include <set>

#include "core/settings.hpp"
#include "core/spelling.hpp"
#include "core/types.hpp"

namespace rankfold {

/// Turns the options of a call or a record into typed values, and refuses what their declarations
/// do not allow. It keeps what each came to, defaults included, in one canonical spelling. That
/// record identifies a run and rebuilds its model.
class OptionReader {
 public:
  /// An option that is not `given` is `inherited` from an earlier run, or else has its default.
  explicit OptionReader(Settings given, Settings inherited = {})
      : given_(std::move(given)), inherited_(std::move(inherited)) {}
  explicit OptionReader(const Options& options) : given_(options.given()) {}

  /// Replaces the declared defaults of options that are yet to be read.
  void use_defaults(const Options& defaults);

  [[nodiscard]] bool is_given(const OptionInfo& option) const {
    return given_.contains(std::string(option.name));
  }

  /// Whether it is given or inherited, other than as a flag that is off. That does not read it.
  [[nodiscard]] bool has(const OptionInfo& option) const;

  /// The value, if it is given or inherited.
  template <class T>
  std::optional<T> find(const Option<T>& option) {
    return find_text(option) != nullptr ? std::optional(get(option)) : std::nullopt;
  }

  /// The value, or else the default, or else T(). Of a ListOption, this takes a single value.
  template <class T>
  T get(const Option<T>& option) {
    T value{};
    if (const auto text = text_of(option)) keep(option, parse(option, *text, value));
    return value;
  }

  /// All values, or else the default, or else none.
  template <class T>
  std::vector<T> list(const ListOption<T>& option) {
    std::vector<T> values;
    std::string kept;
    for (const std::string& piece : pieces_of(option))
      kept.append(kept.empty() ? "" : ",") += parse(option, piece, values.emplace_back());
    keep(option, kept);
    return values;
  }

  /// The position of the value among `choices`, or else among all that the option declares.
  std::size_t choice(const TextOption& option, std::vector<std::string> choices = {});

  /// Whether the value, or else the default, is a word that the option takes besides numbers.
  bool is_word(const OptionInfo& option, std::string_view word);

  /// What was given and has not been read.
  [[nodiscard]] Settings unread() const;

  /// Refuses any such option, as one that does not apply to `what`. A flag that is off suits
  /// anything.
  void refuse_unread(std::string_view what) const;

  [[nodiscard]] const Settings& resolved() const { return resolved_; }

 private:
  const std::string* find_text(const OptionInfo& option);
  std::optional<std::string> text_of(const OptionInfo& option);
  std::vector<std::string> pieces_of(const OptionInfo& option);
  void keep(const OptionInfo& option, const std::string& text);

  // Each returns the value's canonical text, which is empty for a flag that is not set.
  static std::string parse(const OptionInfo& option, const std::string& text, bool& value);
  static std::string parse(const OptionInfo& option, const std::string& text, Count& value);
  static std::string parse(const OptionInfo& option, const std::string& text, double& value);
  static std::string parse(const OptionInfo& option, const std::string& text, Bytes& value);
  static std::string parse(const OptionInfo& option, const std::string& text, Seconds& value);
  static std::string parse(const OptionInfo& option, const std::string& text, std::string& value);
  static std::string parse(const OptionInfo& option, const std::string& text,
                           std::filesystem::path& value);

  Settings given_;
  Settings inherited_;
  Settings defaults_;
  Settings resolved_;
  std::set<std::string> read_;
};

/// The same option with another upper limit, for a model that has its own.
template <class Declared>
constexpr Declared up_to(Declared option, long double most) {
  option.most = most;
  return option;
}

}  // namespace rankfold
