#include "formats/text/column_names.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include "core/units.hpp"
#include "formats/text/lines.hpp"
#include "formats/text/values.hpp"

namespace rankfold::text {
namespace {

// Lists of words, each with a space on both sides.
constexpr std::string_view user_nouns =
    " customer cust reviewer member client visitor account person player reader listener rater ";
constexpr std::string_view item_nouns =
    " movie film product book business song track artist album anime game joke article recipe beer"
    " video app place venue restaurant ";
constexpr std::string_view rating_names = " rating ratings stars star score overall rate grade ";
constexpr std::string_view count_names =
    " count counts plays playcount listens listencount clicks views purchases quantity qty weight"
    " value frequency freq confidence interactions ";
constexpr std::string_view time_names = " timestamp time ts datetime unixtime unixreviewtime ";

bool is_in(std::string_view words, const std::string& word) {
  return words.find(' ' + word + ' ') != std::string_view::npos;
}

/// Lower case without punctuation, and without a type such as that of "user_id:token".
std::string simplified(std::string_view name) {
  std::string word;
  for (const char byte : name.substr(0, name.find(':'))) {
    if (!absl::ascii_ispunct(byte) && !is_blank(byte)) word += absl::ascii_tolower(byte);
  }
  return word;
}

Fit fit_id(const std::string& word, const std::string& own_noun, std::string_view other_nouns) {
  const auto fit_with = [&](std::string_view suffix, Fit own, Fit other) {
    if (!word.ends_with(suffix)) return Fit::none;
    const std::string stem = word.substr(0, word.size() - suffix.size());
    return stem == own_noun ? own : is_in(other_nouns, stem) ? other : Fit::none;
  };
  Fit best =
      std::max(fit_with("", Fit::certain, Fit::likely), fit_with("s", Fit::likely, Fit::possible));
  for (const char* suffix : {"id", "ids"}) {
    best = std::max(best, fit_with(suffix, Fit::certain, Fit::certain));
  }
  for (const char* suffix : {"name", "title", "idx", "index", "key", "no", "number", "code"}) {
    best = std::max(best, fit_with(suffix, Fit::possible, Fit::possible));
  }
  return best;
}

Fit fit_time(const std::string& word, std::string_view name) {
  if (is_in(time_names, word)) return Fit::certain;
  if (word == "date") return Fit::likely;
  if (word.ends_with("playtime") || word.ends_with("watchtime")) return Fit::none;
  const bool dated = word.ends_with("time") || word.ends_with("date") || word.starts_with("date") ||
                     word.find("timestamp") != std::string::npos || word.ends_with("edat") ||
                     name.ends_with("_ts");
  return dated ? Fit::possible : Fit::none;
}

}  // namespace

Fit fit(std::string_view name, Role role, Fields fields) {
  const std::string word = simplified(name);
  switch (role) {
    case Role::user:
      return word == "uid" ? Fit::likely : fit_id(word, "user", user_nouns);
    case Role::item:
      if (is_in(" iid mid asin isbn sku ", word)) return Fit::likely;
      if (is_in(" title parentasin ", word)) return Fit::possible;
      return fit_id(word, "item", item_nouns);
    case Role::value:
      if (is_in(rating_names, word)) return Fit::certain;
      if (is_in(count_names, word)) return fields == Fields::counts ? Fit::certain : Fit::possible;
      return word.ends_with("rating") || word == "prediction" ? Fit::possible : Fit::none;
    case Role::time:
      return fit_time(word, name);
  }
  return Fit::none;
}

bool is_index_name(std::string_view name) {
  const std::string word = simplified(name);
  return word.empty() || is_in(" id index idx row rowid rownames unnamed x c0 level0 no ", word);
}

bool is_named_header(Names cells, const ReadOptions& options) {
  if (cells.size() < 2) return false;
  if (!options.columns.empty() && !is_list(options.fields)) {
    std::vector<std::string> wanted = split(options.columns, ',');
    wanted.resize(2);
    const auto is_here = [&](const std::string& name) {
      return !is_digits(trimmed(name)) && column_named(cells, trimmed(name)) != no_column;
    };
    if (std::ranges::all_of(wanted, is_here)) return true;
  }
  const auto roles = std::ranges::count_if(all_roles, [&](Role role) {
    return std::ranges::any_of(cells, [&](const std::string& cell) {
      return fit(cell, role, options.fields) != Fit::none;
    });
  });
  // "customer,book,4" is a rating.
  return roles >= (std::ranges::any_of(cells, is_number) ? 3 : 2);
}

int column_named(Names names, std::string_view name) {
  auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    found = std::ranges::find_if(names, [&](const std::string& candidate) {
      return absl::EqualsIgnoreCase(candidate, {name.data(), name.size()});
    });
  }
  return found == names.end() ? no_column : static_cast<int>(found - names.begin());
}

}  // namespace rankfold::text
