#pragma once

// What each kind of event in a log counts.

#include <map>
#include <optional>
#include <set>
#include <string>

namespace rankfold::ingest {

/// A kind's name as weights are kept under it: in lower case, with '_' for spaces and punctuation.
std::string kind_name(std::string_view cell);

/// The usual weights, and some that go before them.
class EventWeights {
 public:
  /// From a list as --events takes it, in which a later weight replaces an earlier one.
  explicit EventWeights(std::string_view list);

  /// Underscores do not matter, so add_to_cart is addtocart.
  [[nodiscard]] std::optional<float> find(const std::string& kind) const;

  /// A list of the given weights and those of `kinds`. Refuses kinds that have none.
  [[nodiscard]] std::string with(const std::set<std::string>& kinds) const;

 private:
  struct Weight {
    std::string kind;
    float weight;
  };

  std::map<std::string, Weight> given_;
};

}  // namespace rankfold::ingest
