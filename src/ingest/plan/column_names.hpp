#pragma once

// The names that people and programs give to columns.

#include <array>
#include <span>
#include <string>
#include <string_view>

#include "ingest/plan/read_options.hpp"

namespace rankfold::ingest {

/// What a column means, in the order of --columns.
enum class Role { user, item, value, time };

inline constexpr std::array all_roles{Role::user, Role::item, Role::value, Role::time};

constexpr Role role_of(Side side) { return side == Side::users ? Role::user : Role::item; }

constexpr const char* name_of(Role role) {
  return std::array{"user", "item", "rating", "time"}[static_cast<std::size_t>(role)];
}

inline constexpr int no_column = -1;

using Names = std::span<const std::string>;

/// How surely a name stands for a role. The best fit wins, so "movieId" goes before "title".
enum class Fit { none, possible, likely, certain };

/// The name of a count fits a value only for Fields::counts.
Fit fit(std::string_view name, Role role, Fields fields = Fields::counts);

/// Whether two names for a role stand for different things, such as "artist_id" and "track". The
/// words "user" and "item" leave no doubt.
bool are_rivals(std::string_view best, std::string_view other, Role role);

bool is_count_name(std::string_view name);
bool is_quantity_name(std::string_view name);  ///< Its counts are pieces, and not occasions.
bool is_date_name(std::string_view name);
bool is_position_name(std::string_view name);  ///< Such as "position" or "step".
bool is_rating_name(std::string_view name);
bool is_vague_name(std::string_view name);     ///< "value", which may be a rating or a count.
bool is_event_name(std::string_view name);     ///< Such as "event_type".
bool is_key_name(std::string_view name);       ///< Such as "parent_asin", and not "title".
bool is_no_count_name(std::string_view name);  ///< Such as "price" or "order_id".

/// Among names that fit the time equally well, a timestamp goes first, and then a date, since
/// "order_time" may be only the time of day.
int time_preference(std::string_view name);

/// Whether a name is one that row numbers get, such as "", "id" or "Unnamed: 0".
bool is_index_name(std::string_view name);

/// The column with this name, in any letter case if none has it exactly, or no_column.
int column_named(Names names, std::string_view name);

}  // namespace rankfold::ingest
