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
  for (const std::string& name :
       {key_of(option::model), key_of(option::factors), key_of(option::bias),
        key_of(option::nonnegative), key_of(option::time), key_of(option::half_life)}) {
    // New ratings may bring a level, and with it a layer. The length of a half-life may change.
    if (name == option::factors.name &&
        method.regimen.stages.count() != old_.method.regimen.stages.count())
      continue;
    const auto note = [&](const Settings& from, Settings& to) {
      if (from.contains(name)) to[name] = name == option::half_life.name ? "given" : from.at(name);
    };
    note(old_.record.settings, before);
    note(options.settings, now);
  }
  std::string difference = describe_difference(before, now);
  for (const Side side : both_sides) {
    if (difference.empty() && method.outcomes.levels == old_.method.outcomes.levels &&
        table_of(method.tables(0), side).shape != table_of(old_.specs.front().tables, side).shape)
      difference = "its additions differ";
  }
  if (!difference.empty())
    refuse("{}: {} does not fit this model: {}", option::init, old_.name, difference);
}

std::optional<std::size_t> WarmStart::source_part(const PartSpec& spec) const {
  if (!spec.component.name.empty()) return old_.part_of(spec.component.name);
  // A layer asks whether a rating is above its level, and a chain goes on from its last sample.
  const std::size_t last = old_.record.parts - 1;
  if (!old_.method.regimen.stages.noun()) return last;
  return std::min(
      nearest_level(old_.method.outcomes.levels, spec.method.outcomes.levels[spec.number]), last);
}

void WarmStart::apply(const PartSpec& spec, Part& part) const {
  const std::optional<std::size_t> index = source_part(spec);
  if (!index || spec.method.counting() != nullptr) return;
  const std::shared_ptr<const Part> source = old_.parts->all_tables(comm_, *index);
  const std::vector<TableSpec>& earlier = old_.specs[*index].tables;
  for (std::size_t t = 0; t < spec.tables.size(); ++t) {
    const TableSpec& table = spec.tables[t];
    const auto old = std::ranges::find(earlier, table.name, &TableSpec::name);
    if (!table.is_inherited || old == earlier.end() || old->shape.k != table.shape.k) continue;
    const Factors& from = source->tables[old - earlier.begin()];
    const Buffer<RowNumber>& rows = old_rows_[table.side];
    if (old->shape == table.shape) {
      copy_matching_rows(comm_, from, rows, part.tables[t]);
      continue;
    }
    // Thresholds between other levels start afresh.
    Factors matched(old->shape, part.tables[t].partition(), comm_.rank());
    copy_matching_rows(comm_, from, rows, matched);
    parallel_steps(rows.size(), [&](Count i) {
      if (rows[i] != no_row)
        std::copy_n(matched.vector(i), matched.stride(), part.tables[t].vector(i));
    });
  }
  if (!spec.method.inherits_from(source->numbers)) return;
  for (Numbers::Array& array : part.numbers.arrays) {
    const std::vector<double>* old = source->numbers.find(array.name);
    if (array.is_inherited && old != nullptr) array.values = *old;
  }
}

std::string WarmStart::describe() const {
  return fmt::format("{} and {} from {}", plural(matched_.users, "user"),
                     plural(matched_.items, "item"), old_.name);
}

}  // namespace rankfold
