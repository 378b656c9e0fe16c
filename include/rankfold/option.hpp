#pragma once

// How options are declared and given. options/ has the declarations.
//
//     Options typed{option::model("hmf"), option::factors({8, 16}), option::no_history()};
//     Options by_name{{"model", "hmf"}, {"factors", "8,16"}, {"no_history", true}};

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <limits>
#include <map>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace rankfold {

/// An amount of memory, disk or traffic.
struct Bytes {
  std::uint64_t count = 0;
};

using Seconds = std::chrono::duration<double>;

/// An option's name with a value, which is kept as a model's record would spell it. Numbers keep
/// every digit, in any locale.
struct Setting {
  std::string name;
  std::string text;

  /// `-` and `_` are the same in a name. Text may stand for any type, as in "4G", "10m" or "8,16".
  template <class T>
  Setting(std::string_view option_name, const T& value) : name(option_name), text(text_of(value)) {
    std::ranges::replace(name, '_', '-');
  }

 private:
  template <class T>
  static std::string text_of(const T& value) {
    if constexpr (std::is_same_v<T, bool>) {
      return value ? "true" : "false";
    } else if constexpr (std::is_arithmetic_v<T>) {
      std::array<char, 32> digits{};
      return {digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr};
    } else if constexpr (std::is_same_v<T, Bytes>) {
      return text_of(value.count);
    } else if constexpr (std::is_convertible_v<T, Seconds>) {
      std::array<char, 400> digits{};
      const auto end = std::to_chars(digits.begin(), digits.end(), Seconds(value).count(),
                                     std::chars_format::fixed);
      return std::string(digits.data(), end.ptr) + 's';
    } else if constexpr (std::is_constructible_v<std::string, T>) {
      return std::string(value);
    } else {
      std::string list;
      for (const auto& element : value) list.append(list.empty() ? "" : ",") += text_of(element);
      return list;
    }
  }
};

/// The options of one call. The last value of a name stands. A call refuses an option that it has
/// no use for, and a value out of range.
class Options {
 public:
  Options() = default;
  Options(std::initializer_list<Setting> settings) {
    for (const Setting& setting : settings) set(setting);
  }

  Options& set(const Setting& setting) {
    given_[setting.name] = setting.text;
    return *this;
  }

  /// The text of each option, by its name with dashes.
  [[nodiscard]] const std::map<std::string, std::string>& given() const { return given_; }

 private:
  std::map<std::string, std::string> given_;
};

enum class OptionType { flag, count, number, size, duration, text, path };

/// All that is known about an option. Help, configuration files, the manual page and the checks of
/// a value come from it.
struct OptionInfo {
  std::string_view name;        ///< With dashes between its words.
  std::string_view value{};     ///< What help calls the value; for a choice, "a|b|c".
  std::string_view fallback{};  ///< The default; empty if there is none, or the data decides it.
  long double least = 0;        ///< The range of a count or a number.
  long double most = std::uint64_t{1} << 62U;
  std::string_view expected{};  ///< Says in words what the range is, where numbers would not.
  std::string_view help;
  OptionType type = OptionType::flag;  ///< Option<T> sets it.
  bool is_list = false;                ///< It takes several values of its type too.
};

/// The declaration of an option whose values are T. Calling it gives it a value.
template <class T>
struct Option : OptionInfo {
  constexpr explicit Option(const OptionInfo& info) : OptionInfo(info) {
    if constexpr (std::is_same_v<T, std::uint64_t>) type = OptionType::count;
    if constexpr (std::is_same_v<T, double>) type = OptionType::number;
    if constexpr (std::is_same_v<T, Bytes>) type = OptionType::size;
    if constexpr (std::is_same_v<T, Seconds>) type = OptionType::duration;
    if constexpr (std::is_same_v<T, std::string>) type = OptionType::text;
    if constexpr (std::is_same_v<T, std::filesystem::path>) type = OptionType::path;
  }

  Setting operator()(const T& given) const { return {name, given}; }

  /// Text as the command takes it.
  Setting operator()(const char* given) const { return {name, given}; }

  /// Zero is a number, and not a null pointer.
  Setting operator()(int given) const
    requires std::is_arithmetic_v<T>
  {
    return {name, given};
  }

  /// Sets a flag.
  Setting operator()() const
    requires std::is_same_v<T, bool>
  {
    return {name, true};
  }
};

/// An option that takes one T or several.
template <class T>
struct ListOption : Option<T> {
  constexpr explicit ListOption(const OptionInfo& info) : Option<T>(info) { this->is_list = true; }

  using Option<T>::operator();
  Setting operator()(const std::vector<T>& given) const { return {this->name, given}; }
  Setting operator()(std::initializer_list<T> given) const { return {this->name, given}; }
};

using Flag = Option<bool>;
using CountOption = Option<std::uint64_t>;
using NumberOption = Option<double>;
using TextOption = Option<std::string>;
using PathOption = Option<std::filesystem::path>;

/// How messages name an option, and with a `value` that is not empty, that setting of it.
using OptionSpeller = std::string (*)(std::string_view name, std::string_view value);

}  // namespace rankfold
