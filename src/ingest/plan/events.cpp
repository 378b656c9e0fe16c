#include "ingest/plan/events.hpp"

#include <absl/strings/ascii.h>

#include "core/error.hpp"
#include "core/spelling.hpp"
#include "core/units.hpp"
#include "ingest/sources/values.hpp"
#include "rankfold/options/data.hpp"

namespace rankfold::ingest {
namespace {

/// Undoing a step takes back its weight. Each name has a space on both sides.
constexpr std::pair<float, std::string_view> usual_weights[]{
    {1,
     " view viewed viewitem itemview productview productviewed pageview detail pv click clicked"
     " selectitem visit open read play played listen watch "},
    {2,
     " like liked fav favorite favourite wishlist addtowishlist bookmark save share follow"
     " download comment "},
    {3, " cart addtocart addcart basket addtobasket productadded checkout begincheckout "},
    {5, " purchase purchased buy bought order ordered transaction ordercompleted "},
    {-2, " unlike unfavorite unfavourite removefromwishlist unfollow "},
    {-3, " removefromcart removecart removefrombasket productremoved dislike disliked "},
    {-5, " return returned refund refunded cancel cancelled canceled "}};

std::string without_underscores(std::string kind) {
  std::erase(kind, '_');
  return kind;
}

}  // namespace

std::string kind_name(std::string_view cell) {
  constexpr std::size_t longest = 100;
  std::string name(trimmed(cell).substr(0, longest));
  for (char& byte : name) {
    const bool is_letter = absl::ascii_isalnum(byte) || !absl::ascii_isascii(byte);
    byte = is_letter ? absl::ascii_tolower(byte) : '_';
  }
  return name;
}

EventWeights::EventWeights(std::string_view list) {
  if (list.empty()) return;
  for (const std::string& entry : split(list, ',')) {
    const std::size_t equals = entry.rfind('=');
    const std::string kind = kind_name(entry.substr(0, equals));
    const auto weight =
        equals == entry.npos ? std::nullopt : parse_number(trimmed(entry.substr(equals + 1)));
    if (!weight || kind.empty() || std::abs(*weight) > 1e9) {
      refuse("{} takes kinds of event with their weights, such as view=1,purchase=5, and not {}",
             option::events, shown(entry));
    }
    given_[without_underscores(kind)] = {kind, static_cast<float>(*weight)};
  }
}

std::optional<float> EventWeights::find(const std::string& kind) const {
  const std::string key = without_underscores(kind);
  if (const auto given = given_.find(key); given != given_.end()) return given->second.weight;
  for (const auto& [weight, names] : usual_weights) {
    if (names.find(' ' + key + ' ') != names.npos) return weight;
  }
  return {};
}

std::string EventWeights::with(const std::set<std::string>& kinds) const {
  std::map<std::string, Weight> all = given_;
  std::vector<std::string> unknown;
  for (const std::string& kind : kinds) {
    all.try_emplace(without_underscores(kind), Weight{kind, find(kind).value_or(1)});
    if (!find(kind)) unknown.push_back(shown(kind));
  }
  std::string list;
  for (const auto& [key, one] : all)
    list += fmt::format("{}{}={}", list.empty() ? "" : ",", one.kind, one.weight);
  if (unknown.empty()) return list;
  refuse(
      "there is no usual weight for the event {}; say what each counts, as in {}, where 0 leaves a "
      "kind out and less is a dislike. Or name the user and the item with {}, to count every line "
      "1",
      fmt::join(unknown, " or "), option::events(list), option::columns);
}

}  // namespace rankfold::ingest
