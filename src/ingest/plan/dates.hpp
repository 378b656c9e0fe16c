#pragma once

// What a cell means as a time.

#include <span>
#include <vector>

#include "core/types.hpp"
#include "data/dates/date_forms.hpp"

namespace rankfold::ingest {

/// How one column writes its times.
struct TimeForm {
  bool has_dates = false;  ///< Its name says so, and then 20240131 is one.
  std::optional<DateOrder> order{};
  std::string format{};  ///< That of --time-format, which goes first.

  /// Seconds since 1970; NaN for what is no time.
  [[nodiscard]] double read(double number) const;
  [[nodiscard]] double read(std::string_view cell) const;
};

/// Whether a cell is a date such as 01/02/2024 in any order.
bool needs_order(std::string_view cell);

/// What the cells of a column show about the order of day and month.
class DateVotes {
 public:
  void add(std::string_view cell);
  DateVotes& operator+=(const DateVotes& later);

  /// Votes from elsewhere are added by adding these, and taking the first example.
  std::span<Count> counts() { return counts_; }
  std::string example;

  [[nodiscard]] Count dates() const { return counts_[doubtful]; }
  [[nodiscard]] Count others() const { return counts_[other]; }

  /// The orders in which all those dates can be read.
  [[nodiscard]] std::vector<DateOrder> possible() const;

  /// The order, where it is clear or makes no difference, or else `usual` if that is possible.
  [[nodiscard]] std::optional<DateOrder> decide(std::optional<DateOrder> usual) const;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & example;
    for (Count& count : counts_) archive & count;
  }

 private:
  /// After the dates that each order cannot read.
  enum : std::size_t { doubtful = all_date_orders.size(), other, ambiguous, without_dots, end };

  std::array<Count, end> counts_{};
};

/// The message for a column whose votes decide nothing.
std::string unclear_dates(const DateVotes& votes, std::string_view column);

}  // namespace rankfold::ingest
