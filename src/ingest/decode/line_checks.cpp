#include "ingest/decode/line_checks.hpp"

#include <cmath>

#include "core/error.hpp"
#include "ingest/sources/values.hpp"
#include "rankfold/options/data.hpp"

namespace rankfold {
namespace {

bool has_break(std::string_view text) {
  return text.find('\n') != text.npos || text.find('\r') != text.npos ||
         text.find('\0') != text.npos;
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

/// Whether a value is there. Throws an Error with the cause if it is bad.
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

}  // namespace

bool check_id(std::string_view id, Side side, const LineRules& rules) {
  const char* noun = side == Side::users ? "user" : "item";
  if (is_missing_id(id)) return false;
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

void screen(RatingBatch& batch, const ReadOptions& options, const Faults& faults, Tally& tally,
            const std::function<Count(std::size_t)>& place_of) {
  const LineRules& rules = options.rules;
  // These hold only where the checks pass, and for nearly all that does.
  const auto is_plain_id = [&](std::string_view id) {
    return id.size() - 1 < max_id_bytes && id[0] != '\\' && id[0] != '(' &&
           (id.size() < 5 || id[id.size() - 3] != '+') && rules.wanted_id.empty();
  };
  const LineRules::Scale scale = rules.scale.value_or(LineRules::Scale{-max_rating, max_rating});
  const auto has_plain_value = [&, scale](const Entry& entry) {
    return scale.lowest <= entry.value && entry.value <= scale.highest &&
           (rules.missing.empty() || std::ranges::count(rules.missing, entry.value) == 0);
  };
  PerSide<std::vector<bool>> is_odd;
  bool are_plain = !options.wants_values() || std::ranges::all_of(batch.entries, has_plain_value);
  for (const Side side : both_sides) {
    const IdList& ids = batch.ids[side];
    const bool any_breaks = has_break({ids.bytes.data(), ids.bytes.size()});
    is_odd[side].resize(ids.size());
    for (std::size_t i = 0; i < ids.size(); ++i) {
      if (is_plain_id(ids[i]) && !(any_breaks && has_break(ids[i]))) continue;
      is_odd[side][i] = true;
      are_plain = false;
    }
  }
  const bool needs_times = options.times == Times::required;
  if (are_plain &&
      !(needs_times && std::ranges::any_of(batch.times, [](double t) { return std::isnan(t); }))) {
    tally.kept += batch.entries.size();
    return;
  }

  const auto is_there = [&](std::size_t i) {
    const Entry& entry = batch.entries[i];
    if (options.wants_values() && !has_plain_value(entry)) {
      if (faults.of_values.contains(i)) refuse("{}", faults.of_values.at(i));
      if (!check_value(entry.value, rules)) return false;
    }
    for (const Side side : both_sides) {
      const RowNumber id = side == Side::users ? entry.row : entry.column;
      if (!options.wants(side) || !is_odd[side][id] || check_id(batch.ids[side][id], side, rules))
        continue;
      if (rules.needs_ids) refuse("an id is missing");
      return false;
    }
    if (!needs_times || !std::isnan(batch.times[i])) return true;
    if (!faults.times.contains(i)) refuse("the time is missing or unreadable");
    refuse("time {} is not a number or a date such as 2024-01-31", shown(faults.times.at(i)));
  };
  Count bad = 0;
  batch = batch.filtered([&](std::size_t i) {
    if (bad > rules.bad_lines_to_read()) return false;
    try {
      const bool is_kept = is_there(i);
      ++(is_kept ? tally.kept : tally.missing);
      return is_kept;
    } catch (const Error& error) {
      tally.add_bad({batch.file, place_of(i), error.what()});
      ++bad;
      return false;
    }
  });
}

}  // namespace rankfold
