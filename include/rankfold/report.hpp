#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "rankfold/option.hpp"

namespace rankfold {

/// Named figures, the same on every rank: what a command prints as JSON. A report is one value, a
/// list of reports, or reports by name.
///
///     const double rmse = model.evaluate(test)["rmse"].number();
class Report {
 public:
  using List = std::vector<Report>;
  using Fields = std::vector<std::pair<std::string, Report>>;  ///< In the order of adding.

  /// A whole number is signed only if it is negative.
  using Value = std::variant<std::monostate, bool, std::uint64_t, std::int64_t, double, Bytes,
                             std::string, List, Fields>;

  /// No value, as for a mean over nothing.
  Report() = default;

  template <class T>
    requires std::is_arithmetic_v<T>
  Report(T number) {
    if constexpr (std::is_same_v<T, bool>) {
      value_ = number;
    } else if constexpr (std::floating_point<T>) {
      value_ = double{number};
    } else if (std::cmp_less(number, 0)) {
      value_ = static_cast<std::int64_t>(number);
    } else {
      value_ = static_cast<std::uint64_t>(number);
    }
  }
  Report(Bytes bytes) : value_(bytes) {}
  Report(std::string text) : value_(std::move(text)) {}
  Report(const char* text) : value_(std::string(text)) {}
  Report(Fields fields) : value_(std::move(fields)) {}
  template <class T>
  Report(const std::vector<T>& list) : value_(List(list.begin(), list.end())) {}

  [[nodiscard]] const Value& value() const { return value_; }

  // These throw std::bad_variant_access for another kind of value.
  [[nodiscard]] const std::string& text() const { return std::get<std::string>(value_); }
  [[nodiscard]] const List& list() const { return std::get<List>(value_); }
  [[nodiscard]] const Fields& fields() const { return std::get<Fields>(value_); }
  [[nodiscard]] bool flag() const { return std::get<bool>(value_); }

  /// A whole number that is not negative, or a size in bytes.
  [[nodiscard]] std::uint64_t count() const {
    const auto* bytes = std::get_if<Bytes>(&value_);
    return bytes != nullptr ? bytes->count : std::get<std::uint64_t>(value_);
  }

  /// Any number.
  [[nodiscard]] double number() const {
    if (const auto* real = std::get_if<double>(&value_)) return *real;
    const auto* negative = std::get_if<std::int64_t>(&value_);
    return negative != nullptr ? static_cast<double>(*negative) : static_cast<double>(count());
  }

  [[nodiscard]] bool contains(std::string_view name) const {
    return std::ranges::count(fields(), name, &Field::first) > 0;
  }

  /// Throws std::out_of_range if there is no such field.
  const Report& operator[](std::string_view name) const {
    const auto found = std::ranges::find(fields(), name, &Field::first);
    if (found == fields().end()) throw std::out_of_range("no field " + std::string(name));
    return found->second;
  }

  /// Adds a field, or replaces its value.
  void set(std::string_view name, Report field) {
    if (std::holds_alternative<std::monostate>(value_)) value_ = Fields();
    auto& all = std::get<Fields>(value_);
    const auto found = std::ranges::find(all, name, &Field::first);
    if (found == all.end()) {
      all.emplace_back(name, std::move(field));
    } else {
      found->second = std::move(field);
    }
  }

  void set(const Fields& more) {
    for (const auto& [name, field] : more) set(name, field);
  }

 private:
  using Field = Fields::value_type;

  Value value_;
};

}  // namespace rankfold
