#include "data/provenance.hpp"

#include <fmt/ranges.h>

#include <map>
#include <ranges>

#include "core/units.hpp"

namespace rankfold {

std::string joined_events(const std::string& earlier, const std::string& later) {
  std::map<std::string, std::string> weights;
  for (const std::string& entry : split(fmt::format("{},{}", earlier, later), ',')) {
    if (!entry.empty()) weights[entry.substr(0, entry.find('='))] = entry;
  }
  return fmt::to_string(fmt::join(weights | std::views::values, ","));
}

void Provenance::add(const Provenance& later) {
  has_values = has_values || later.has_values;
  repeats_added = repeats_added || later.repeats_added;
  has_positions = has_positions || later.has_positions;
  if (count_name.empty()) count_name = later.count_name;
  are_counts = are_counts || later.are_counts;
  has_stated_scale = has_stated_scale || later.has_stated_scale;
  for (const Side side : both_sides) {
    if (id_types[side].empty()) id_types[side] = later.id_types[side];
  }
  events = joined_events(events, later.events);
  is_vague = is_vague || later.is_vague;
  if (zone.empty()) zone = later.zone;
  repeats += later.repeats;
  missing += later.missing;
  comments += later.comments;
  bad_lines += later.bad_lines;
  ledger.add(later.ledger);
}

Provenance Provenance::of_sample() const {
  Provenance sample = *this;
  sample.missing = sample.comments = sample.bad_lines = 0;
  sample.ledger = {};
  // Only sums have to remember that there were repeats: they can no longer be taken for ratings.
  if (!repeats_added) sample.repeats = 0;
  return sample;
}

}  // namespace rankfold
