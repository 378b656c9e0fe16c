#include "ingest/columns/line_checks.hpp"

#include "core/error.hpp"
#include "ingest/columns/values.hpp"
#include "rankfold/options/data.hpp"

namespace rankfold {
namespace {

bool has_break(std::string_view text) {
  return std::ranges::any_of(text,
                             [](char byte) { return byte == '\n' || byte == '\r' || byte == 0; });
}

/// Such as 9.78E+12. Spreadsheets write numbers so from twelve digits on, and drop most of them.
/// Six digits are what is left of a 32-bit float, or of any number in a narrow column.
bool is_rounded(std::string_view id) {
  const std::size_t e = id.size() - 4;
  if (id.size() < 5 || (id[e] != 'E' && id[e] != 'e') || id[e + 1] != '+' || !is_number(id))
    return false;
  const int exponent = 10 * (id[e + 2] - '0') + (id[e + 3] - '0');
  const auto digits = std::ranges::count_if(id.substr(0, e), is_digit);
  return digits <= exponent && (exponent >= 11 || digits == 6);
}

}  // namespace

Tally& Tally::operator+=(const Tally& later) {
  if (bad == 0) first_bad = later.first_bad;
  kept += later.kept;
  missing += later.missing;
  comments += later.comments;
  bad += later.bad;
  return *this;
}

bool check_value(float value, const LineRules& rules) {
  if (std::isnan(value) || std::ranges::count(rules.missing, value) > 0) return false;
  if (std::abs(value) > max_rating)
    refuse("rating {} is infinite or too large; the limit is 1e30", value);
  if (rules.scale && (value < rules.scale->lowest || value > rules.scale->highest)) {
    refuse("rating {} is outside the range from {} to {}", value, rules.scale->lowest,
           rules.scale->highest);
  }
  return true;
}

bool check_id(std::string_view id, Side side, const LineRules& rules) {
  const char* noun = side == Side::users ? "user" : "item";
  if (id.empty() || id == "\\N") return false;
  if (id.size() > max_id_bytes)
    refuse("the {} id {} is longer than {} bytes", noun, shown(id), max_id_bytes);
  if (has_break(id)) refuse("the {} id {} contains a line break or a NUL byte", noun, shown(id));
  if (is_rounded(id)) {
    refuse(
        "the {} id {} has been rounded, as by a spreadsheet or a float, so that different ids look "
        "alike; export the column as text",
        noun, shown(id));
  }
  if (id == rules.wanted_id) refuse("{} {}", noun, shown(id));
  return true;
}

Tally screen(RatingBatch& batch, const ReadOptions& options, std::size_t file, Count first,
             const Faults& faults) {
  const LineRules& rules = options.rules;
  const bool needs_times = options.times == Times::required;
  const auto is_plain = [&](const IdList& ids) {
    for (std::size_t i = 0; i < ids.size(); ++i) {
      if (!is_plain_id(ids[i], rules)) return false;
    }
    return !has_break({ids.bytes.data(), ids.bytes.size()});
  };
  const auto has_plain_value = [&](const Entry& entry) {
    return is_plain_value(entry.value, rules);
  };
  if (faults.empty() && is_plain(batch.ids.users) && is_plain(batch.ids.items) &&
      (!options.wants_values() || std::ranges::all_of(batch.entries, has_plain_value)) &&
      !(needs_times && std::ranges::any_of(batch.times, [](double t) { return std::isnan(t); }))) {
    return {.kept = batch.entries.size()};
  }

  Tally tally;
  const auto is_there = [&](std::size_t i) {
    if (const auto fault = faults.find(i); fault != faults.end()) refuse("{}", fault->second);
    const Entry& entry = batch.entries[i];
    if (options.wants_values() && !check_value(entry.value, rules)) return false;
    for (const Side side : both_sides) {
      const RowNumber id = side == Side::users ? entry.row : entry.column;
      if (options.wants(side) && !check_id(batch.ids[side][id], side, rules)) return false;
    }
    if (needs_times && std::isnan(batch.times[i])) refuse("the time is missing or unreadable");
    return true;
  };
  batch = batch.filtered([&](std::size_t i) {
    if (tally.bad > rules.most_bad_lines) return false;
    try {
      const bool is_kept = is_there(i);
      ++(is_kept ? tally.kept : tally.missing);
      return is_kept;
    } catch (const Error& error) {
      tally.add_bad({file, first + i, error.what()});
      return false;
    }
  });
  return tally;
}

}  // namespace rankfold
