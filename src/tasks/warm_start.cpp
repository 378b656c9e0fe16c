#include "tasks/warm_start.hpp"

#include "core/error.hpp"
#include "core/units.hpp"
#include "exchange/row_fetch.hpp"

namespace rankfold {

void WarmStart::match(const PerSide<Dictionary>& ids) {
  for (const Side side : both_sides) {
    old_rows_[side] = old_.ratings.ids[side].find_all(comm_, ids[side]);
    matched_[side] =
        ids[side].size() - comm_.sum(Count(std::ranges::count(old_rows_[side], no_row)));
  }
  if (matched_.users + matched_.items == 0)
    refuse("--init: {} has none of these users or items", old_.file.name().string());
}

void WarmStart::check_little_is_lost() const {
  const std::string name = old_.file.name();
  for (const Side side : both_sides) {
    const Count before = old_.ratings.ids[side].size();
    if (2 * matched_[side] >= before) continue;
    refuse("this would replace {} by a model with only {} of its {} {}; {}, or choose another -o",
           name, format_count(matched_[side]), format_count(before), name_of(side),
           has_matrix(old_.file) ? fmt::format("put {} first among RATINGS to keep them", name)
                                 : "add the earlier ratings to RATINGS");
  }
}

void WarmStart::check(const Plan& plan, const Model& model) const {
  // These decide what a row means.
  Settings before;
  Settings now;
  for (const char* name : {"model", "factors", "bias", "nonnegative"}) {
    if (old_.record.settings.contains(name)) before[name] = old_.record.settings.at(name);
    if (plan.settings.contains(name)) now[name] = plan.settings.at(name);
  }
  std::string difference = describe_difference(before, now);
  const auto same_shape = [](const TableSpec& a, const TableSpec& b) { return a.shape == b.shape; };
  if (difference.empty() &&
      (model.traits().stages != old_.traits().stages ||
       !std::ranges::equal(model.tables(0), old_.model->tables(0), same_shape))) {
    difference = "its levels or additions differ";
  }
  if (!difference.empty())
    refuse("--init: {} does not fit this model: {}", old_.file.name().string(), difference);
}

void WarmStart::apply(Part& part, std::uint32_t stage) const {
  const std::size_t index = old_.traits().samples > 0 ? old_.record.parts - 1 : stage;
  const Part source = old_.part(comm_, index, true);
  const std::vector<TableSpec> tables = old_.model->tables(index);
  for (std::size_t t = 0; t < tables.size(); ++t) {
    copy_matching_rows(comm_, source.tables[t], old_rows_[tables[t].side], part.tables[t]);
  }
}

std::string WarmStart::describe() const {
  return fmt::format("{} and {} from {}", plural(matched_.users, "user"),
                     plural(matched_.items, "item"), old_.file.name().string());
}

}  // namespace rankfold
