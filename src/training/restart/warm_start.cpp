#include "training/restart/warm_start.hpp"

#include "core/error.hpp"
#include "core/units.hpp"
#include "data/merge.hpp"
#include "exchange/row_fetch.hpp"
#include "rankfold/options/data.hpp"
#include "rankfold/options/training.hpp"

namespace rankfold {

void WarmStart::match(const PerSide<Dictionary>& ids) {
  for (const Side side : both_sides) {
    old_rows_[side] = old_.known.ids(comm_, side).find_all(comm_, ids[side]);
    matched_[side] =
        ids[side].size() - comm_.sum(Count(std::ranges::count(old_rows_[side], no_row)));
  }
  if (matched_.users + matched_.items == 0)
    refuse("{}: {} has none of these users or items", option::init, old_.name);
}

void WarmStart::check_little_is_lost(const Ratings& ratings, const Cut& cut) const {
  const std::string& name = old_.name;
  const auto check = [&](Count kept, Count before, std::string_view noun) {
    if (2 * kept >= before) return;
    refuse("this would replace {} by a model with only {} of its {} {}; {}, or choose another {}",
           name, format_count(kept), format_count(before), noun,
           old_.has_history()
               ? fmt::format("put {} first among {} to keep them, say with {} or {} what may go",
                             name, ratings_argument, option::since, option::forget)
               : fmt::format("add the earlier ratings to {}", ratings_argument),
           option::output);
  };
  if (!cut) {
    for (const Side side : both_sides) check(matched_[side], old_.known.size(side), name_of(side));
  }
  if (!old_.has_history()) {
    if (!cut) check(ratings.summary.ratings, old_.known.summary().ratings, "ratings");
    return;
  }
  const Ratings& old = old_.known.whole(comm_);
  const Ratings remaining = cut ? cut.apply(comm_, old) : Ratings();
  const Ratings& wanted = cut ? remaining : old;
  check(common_pairs(comm_, wanted, ratings), wanted.summary.ratings, "ratings");
}

void WarmStart::check(const ModelOptions& options, const Method& method) const {
  // These decide what a row means.
  Settings before;
  Settings now;
  for (const char* name : {"model", "factors", "bias", "nonnegative", "time"}) {
    if (old_.record.settings.contains(name)) before[name] = old_.record.settings.at(name);
    if (options.settings.contains(name)) now[name] = options.settings.at(name);
  }
  // The length of a half-life may change.
  if (old_.record.settings.contains("half-life")) before["half-life"] = "given";
  if (options.settings.contains("half-life")) now["half-life"] = "given";
  // New ratings may bring a level, and with it a layer or a threshold.
  const bool has_same_levels = method.traits().levels == old_.traits().levels;
  if (method.stages().count() != old_.method->stages().count()) now["factors"] = before["factors"];
  std::string difference = describe_difference(before, now);
  // One of the two may have further tables.
  const auto has_same_shapes = [](const std::vector<TableSpec>& a,
                                  const std::vector<TableSpec>& b) {
    const auto [end_a, end_b] =
        std::ranges::mismatch(a, b, {}, &TableSpec::shape, &TableSpec::shape);
    return end_a == a.end() || end_b == b.end();
  };
  if (difference.empty() && has_same_levels &&
      !has_same_shapes(method.tables(0), old_.method->tables(0)))
    difference = "its additions differ";
  if (!difference.empty())
    refuse("{}: {} does not fit this model: {}", option::init, old_.name, difference);
}

std::size_t WarmStart::source_part(const Method& method, std::size_t stage) const {
  // A layer asks whether a rating is above its level, and a chain goes on from its last sample.
  if (!old_.method->stages().noun()) return old_.record.parts - 1;
  return std::min<std::size_t>(nearest_level(old_.traits().levels, method.traits().levels[stage]),
                               old_.record.parts - 1);
}

void WarmStart::apply(const Method& method, Part& part, std::size_t stage) const {
  const bool is_interest = stage == interest_part;
  if (is_interest && !old_.traits().interest) return;
  const std::size_t index = is_interest ? stage : source_part(method, stage);
  const std::shared_ptr<const Part> source = old_.parts->all_tables(comm_, index);
  const std::vector<TableSpec> tables = old_.method->tables_of(index);
  const std::vector<TableSpec> wanted = method.tables_of(stage);
  for (std::size_t t = 0; t < std::min(tables.size(), wanted.size()); ++t) {
    // The weights of features, and the shifts that come before them, are learned anew.
    const bool is_of_features =
        tables[t].is_by_feature || (t + 1 < tables.size() && tables[t + 1].is_by_feature);
    if (is_of_features || tables[t].name != wanted[t].name) continue;
    const Buffer<RowNumber>& rows = old_rows_[tables[t].side];
    if (tables[t].shape == wanted[t].shape) {
      copy_matching_rows(comm_, source->tables[t], rows, part.tables[t]);
    } else if (tables[t].shape.k == wanted[t].shape.k) {
      // Thresholds between other levels start afresh.
      Factors matched(tables[t].shape, part.tables[t].partition(), comm_.rank());
      copy_matching_rows(comm_, source->tables[t], rows, matched);
      for (std::size_t i = 0; i < rows.size(); ++i) {
        if (rows[i] != no_row)
          std::copy_n(matched.vector(i), matched.stride(), part.tables[t].vector(i));
      }
    }
  }
  method.for_part(stage).take_over(source->shared, part);
}

std::string WarmStart::describe() const {
  return fmt::format("{} and {} from {}", plural(matched_.users, "user"),
                     plural(matched_.items, "item"), old_.name);
}

}  // namespace rankfold
