#include "ingest/plan/column_names.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include "ingest/sources/values.hpp"

namespace rankfold::ingest {
namespace {

// Lists of words, each with a space on both sides.
constexpr std::string_view user_nouns =
    " user customer cust reviewer member client visitor account person player reader listener"
    " rater ";
constexpr std::string_view item_nouns =
    " item movie film product book business song track artist album anime game joke article recipe"
    " beer video app place venue restaurant ";
constexpr std::string_view rating_names = " rating ratings stars star score overall rate grade ";
constexpr std::string_view count_names =
    " count counts plays playcount listens listencount clicks clickcount views viewcount visits"
    " purchases quantity qty weight frequency freq confidence interactions ";
constexpr std::string_view events =
    " event review rating rated created updated added order invoice purchase purchased transaction"
    " click view viewed watched played interaction visit log sale sales txn trans action activity"
    " play listen checkin ";

bool is_in(std::string_view words, std::string_view word) {
  for (std::size_t at = 0; !word.empty() && (at = words.find(word, at + 1)) != words.npos;) {
    if (words[at - 1] == ' ' && words[at + word.size()] == ' ') return true;
  }
  return false;
}

/// Lower case without punctuation, and without a type such as that of "user_id:token".
std::string simplified(std::string_view name) {
  std::string word;
  for (const char byte : name.substr(0, name.find(':'))) {
    if (!absl::ascii_ispunct(byte) && !is_blank(byte)) word += absl::ascii_tolower(byte);
  }
  return word;
}

/// The one of `stems` that makes `word` with one of `endings`; empty if there is none.
std::string stem_of(std::string_view word, std::string_view stems, std::string_view endings) {
  for (std::size_t cut = 1; cut < word.size(); ++cut) {
    if (is_in(endings, word.substr(cut)) && is_in(stems, word.substr(0, cut)))
      return std::string(word.substr(0, cut));
  }
  return {};
}

struct IdName {
  Fit fit = Fit::none;
  std::string noun{};  ///< Empty if the name could be that of anything.
};

IdName id_name(const std::string& word, Role role) {
  const std::string_view nouns = role == Role::user ? user_nouns : item_nouns;
  if (is_in(nouns, word)) return {word == name_of(role) ? Fit::certain : Fit::likely, word};
  if (std::string noun = stem_of(word, nouns, " id ids "); !noun.empty())
    return {Fit::certain, noun};
  if (std::string noun = stem_of(word, nouns, " s name title idx index key no number code ");
      !noun.empty()) {
    return {word == noun + 's' && noun == name_of(role) ? Fit::likely : Fit::possible, noun};
  }
  if (role == Role::user && is_in(" userpseudoid anonymousid fullvisitorid ", word))
    return {Fit::possible};
  if (role == Role::user) return {word == "uid" ? Fit::likely : Fit::none};
  if (is_in(" stockcode skuid skucode ", word)) return {Fit::possible, "product"};
  if (word == "isbn") return {Fit::likely, "book"};
  if (is_in(" asin sku ", word)) return {Fit::likely, "product"};
  if (is_in(" iid mid ", word)) return {Fit::likely};
  return {is_in(" title parentasin ", word) ? Fit::possible : Fit::none};
}

Fit fit_value(const std::string& word, Fields fields) {
  if (is_in(rating_names, word)) return Fit::certain;
  if (is_in(count_names, word)) return fields == Fields::counts ? Fit::certain : Fit::none;
  const bool is_rating =
      is_in(" value prediction ", word) || !stem_of(word, item_nouns, " rating ").empty() ||
      !stem_of(word, " user customer my review star overall ", " rating ").empty();
  return is_rating ? Fit::possible : Fit::none;
}

Fit fit_time(const std::string& word) {
  if (is_in(" timestamp unixtime unixreviewtime ", word)) return Fit::certain;
  if (is_in(" datetime date ts ", word)) return Fit::likely;
  const bool is_time = is_in(" time dt ds tdat datum tstamp epoch ", word) ||
                       word.find("timestamp") != std::string::npos ||
                       !stem_of(word, events, " time date datetime at on ts ").empty() ||
                       !stem_of(word, " date ", events).empty();
  return is_time ? Fit::possible : Fit::none;
}

}  // namespace

Fit fit(std::string_view name, Role role, Fields fields) {
  constexpr std::size_t longest = 64;
  if (name.size() > longest) return Fit::none;
  // The plainest names are also those of calls that take microseconds.
  if (name == "user" || name == "item" || name == "rating")
    return name == name_of(role) ? Fit::certain : Fit::none;
  const std::string word = simplified(name);
  if (role == Role::value) return fit_value(word, fields);
  return role == Role::time ? fit_time(word) : id_name(word, role).fit;
}

bool are_rivals(std::string_view best, std::string_view other, Role role) {
  if ((role != Role::user && role != Role::item) || best == name_of(role)) return false;
  const std::string noun = id_name(simplified(best), role).noun;
  const std::string rival = id_name(simplified(other), role).noun;
  if (noun.empty() || noun == name_of(role)) return false;
  // A title beside an artist is that of a song.
  if (simplified(other) == "title") return is_in(" artist album ", noun);
  return !rival.empty() && rival != noun;
}

bool is_count_name(std::string_view name) { return is_in(count_names, simplified(name)); }

bool is_quantity_name(std::string_view name) { return is_in(" quantity qty ", simplified(name)); }

bool is_date_name(std::string_view name) {
  const std::string word = simplified(name);
  return word.ends_with("date") || is_in(" dt ds day tdat datum ", word) ||
         !stem_of(word, " date ", events).empty();
}

bool is_position_name(std::string_view name) {
  return is_in(" position pos step seq sequence ", simplified(name));
}

int time_preference(std::string_view name) {
  return simplified(name).find("timestamp") != std::string::npos ? 2 : is_date_name(name) ? 1 : 0;
}

bool is_rating_name(std::string_view name) { return is_in(rating_names, simplified(name)); }

bool is_vague_name(std::string_view name) { return simplified(name) == "value"; }

bool is_event_name(std::string_view name) {
  constexpr std::string_view nouns = " event action behavior behaviour interaction activity ";
  const std::string word = simplified(name);
  return is_in(nouns, word) || !stem_of(word, nouns, " type name kind ").empty();
}

bool is_key_name(std::string_view name) {
  const std::string word = simplified(name);
  constexpr std::array endings{"id", "code", "key", "no", "number", "asin"};
  return std::ranges::any_of(endings, [&](const char* ending) { return word.ends_with(ending); });
}

bool is_no_count_name(std::string_view name) {
  const std::string word = simplified(name);
  constexpr std::array endings{"price", "cost",     "year", "month",    "week",    "hour", "age",
                               "order", "position", "rank", "category", "session", "zip"};
  return is_key_name(name) || is_position_name(name) ||
         std::ranges::any_of(endings, [&](const char* ending) { return word.ends_with(ending); });
}

bool is_index_name(std::string_view name) {
  const std::string word = simplified(name);
  return word.empty() ||
         is_in(" id index idx row rowid rownames unnamed x c0 level0 indexlevel0 no ", word);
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

}  // namespace rankfold::ingest
