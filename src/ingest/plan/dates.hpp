#pragma once

// What a cell means as a time.

#include <string_view>

namespace rankfold::ingest {

/// A number or an ISO 8601 date or date-time, in seconds since 1970; NaN for anything else. In a
/// column of dates, 20240131 is one.
double to_time(double number, bool is_date);
double to_time(std::string_view cell, bool is_date = false);

}  // namespace rankfold::ingest
