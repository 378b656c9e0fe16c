#include "ingest/feature_schema.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "core/error.hpp"
#include "core/units.hpp"

namespace rankfold {

NLOHMANN_JSON_SERIALIZE_ENUM(FeatureSchema::Kind, {{FeatureSchema::Kind::ignored, "ignored"},
                                                   {FeatureSchema::Kind::number, "number"},
                                                   {FeatureSchema::Kind::flag, "flag"},
                                                   {FeatureSchema::Kind::category, "category"}})
NLOHMANN_JSON_SERIALIZE_ENUM(DateOrder, {{DateOrder::day_first, "day first"},
                                         {DateOrder::month_first, "month first"},
                                         {DateOrder::year_first, "year first"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FeatureSchema::Column, name, kind, centre, scale, group)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FeatureSchema::Group, name, kind, features)

float FeatureSchema::Column::standardised(double number) const {
  const double distance = std::abs(number - centre) / scale;
  const double size = distance <= 3 ? distance : std::min(3 + std::log(distance - 2), 6.0);
  return static_cast<float>(number < centre ? -size : size);
}

FeatureSchema::FeatureSchema(std::vector<Column> columns, std::vector<Group> groups)
    : columns_(std::move(columns)), groups_(std::move(groups)) {
  for (const Column& column : columns_) {
    if (column.group >= groups_.size()) refuse("a column of features has no group");
    if (column.kind != Kind::ignored)
      group_by_prefix_[column.name + (column.kind == Kind::category ? "=" : "")] = column.group;
  }
}

FeatureSchema FeatureSchema::from_json(std::string_view text) try {
  const auto json = nlohmann::json::parse(text);
  FeatureSchema schema(json.at("columns").get<std::vector<Column>>(),
                       json.at("groups").get<std::vector<Group>>());
  if (json.contains("date_orders")) json.at("date_orders").get_to(schema.date_orders);
  return schema;
} catch (const nlohmann::json::exception& error) {
  refuse("cannot understand the stored columns of features: {}", error.what());
}

std::string FeatureSchema::to_json() const {
  nlohmann::json json{{"columns", columns_}, {"groups", groups_}};
  if (!date_orders.empty()) json["date_orders"] = date_orders;
  return json.dump();
}

std::size_t FeatureSchema::group_of(std::string_view feature) const {
  const std::size_t equals = feature.find('=');
  const auto found =
      group_by_prefix_.find(equals == feature.npos ? feature : feature.substr(0, equals + 1));
  if (found == group_by_prefix_.end()) fail("the feature \"{}\" is of no column", feature);
  return found->second;
}

std::vector<std::string> FeatureSchema::describe() const {
  std::vector<std::string> lines;
  for (std::size_t index = 0; index < groups_.size(); ++index) {
    const Group& group = groups_[index];
    const Column& first = *std::ranges::find(columns_, index, &Column::group);
    std::string how = "ignored, because it does not tell ids apart or they share no values";
    if (group.kind == Kind::flag) how = plural(group.features, "flag");
    if (group.kind == Kind::category)
      how = fmt::format("categories or tags, {} in use", format_count(group.features));
    if (group.kind == Kind::number) {
      how = group.features > 1 ? plural(group.features, "number")
                               : fmt::format("a number, with centre {:g} and scale {:.3g}",
                                             first.centre, first.scale);
    }
    lines.push_back(group.name + ": " + how);
  }
  return lines;
}

}  // namespace rankfold
