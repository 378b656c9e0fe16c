#include "ingest/side_features.hpp"

#include <cmath>

#include "comm/router.hpp"
#include "data/merge.hpp"

namespace rankfold {
namespace {

/// table[column] for each of a matrix's values.
std::vector<RowNumber> by_value(const Communicator& comm, const Ratings& ratings,
                                std::span<const RowNumber> table) {
  const RatingMatrix& matrix = ratings.by_user;
  std::vector<RowNumber> found;
  found.reserve(matrix.size());
  in_rounds(comm, matrix.size(), round_length(comm), [&](Range chunk) {
    std::ranges::copy(look_up(comm, ratings.ids.items.rows(), table, matrix.columns_at(chunk)),
                      std::back_inserter(found));
  });
  return found;
}

std::vector<std::uint32_t> groups_of(const FeatureTable& table) {
  const IdList& names = table.matrix.ids.items.own_ids();
  std::vector<std::uint32_t> groups(names.size());
  for (std::size_t i = 0; i < names.size(); ++i) groups[i] = table.schema.group_of(names[i]);
  return groups;
}

}  // namespace

FeatureSummary summary_of(const FeatureTable& table) {
  return {.count = table.matrix.ids.items.size(),
          .groups = table.schema.groups().size(),
          .ids = table.matrix.ids.users.size(),
          .values = table.matrix.summary.ratings,
          .schema = table.schema.to_json()};
}

Buffer<RowNumber> weigh_features(const Communicator& comm, FeatureTable& table,
                                 const Dictionary& names, Count ids) {
  Buffer<RowNumber> numbers = names.find_all(comm, table.matrix.ids.items);
  const std::vector<RowNumber> counts(names.own_counts().begin(), names.own_counts().end());
  std::vector<RowNumber> known;
  std::ranges::copy_if(numbers, std::back_inserter(known), [](RowNumber n) { return n != no_row; });
  const Buffer<RowNumber> known_counts = look_up(comm, names.rows(), counts, known);
  std::vector<RowNumber> own_uses(numbers.size());
  for (std::size_t i = 0, next = 0; i < numbers.size(); ++i)
    own_uses[i] = numbers[i] == no_row ? 0 : known_counts[next++];

  const std::vector<RowNumber> uses = by_value(comm, table.matrix, own_uses);
  const std::vector<RowNumber> groups = by_value(comm, table.matrix, groups_of(table));
  RatingMatrix& matrix = table.matrix.by_user;
  Buffer<float> values(matrix.size());
  matrix.values.read({0, matrix.size()}, values.data());
  std::vector<double> squares(table.schema.groups().size());
  for (std::size_t i = 0; i < matrix.rows.size(); ++i) {
    const auto for_each_tag = [&, row = matrix.positions(i)](auto visit) {
      for (Count at = row.begin; at < row.end; ++at) {
        if (uses[at] > 0 && table.schema.groups()[groups[at]].kind == FeatureSchema::Kind::category)
          visit(values[at], squares[groups[at]], uses[at]);
      }
    };
    for_each_tag([](float&, double& sum, double) { sum = 0; });
    for_each_tag([&](float& value, double& sum, double used) {
      value = static_cast<float>(std::log1p(static_cast<double>(ids) / used));
      sum += double{value} * value;
    });
    for_each_tag([](float& value, double& sum, double) {
      value = static_cast<float>(value / std::sqrt(sum));
    });
  }
  matrix.values = {.floats = std::move(values)};
  matrix = matrix.filtered([&](const Entry&, Count at) { return uses[at] > 0; });
  return numbers;
}

FeatureTable without_forgotten(const Communicator& comm, FeatureTable table, Side side,
                               const Cut& cut) {
  if (side == Side::items || !cut.forgotten) return table;
  table.matrix.provenance = {};  // Its values are no counts.
  table.matrix = cut.apply(comm, table.matrix, {.users = true});
  return table;
}

Ratings with_features(const Communicator& comm, const Ratings& ratings, FeatureTables tables) {
  PerSide<Ratings> described;
  for (const Side side : both_sides) {
    const auto& table = tables[side];
    described[side] = only_ids(table ? table->matrix.ids.users : Dictionary(), side);
  }
  Ratings joined =
      merge(comm, std::array<const Ratings*, 3>{&ratings, &described.users, &described.items},
            {Repeats::keep});
  RatingSummary& summary = joined.summary;

  for (const Side side : both_sides) {
    auto& table = tables[side];
    if (!table) continue;
    Ratings& matrix = table->matrix;
    const Dictionary& rows = joined.ids[side];
    summary.features[side] = summary_of(*table);
    if (matrix.ids.items.size() == 0) continue;
    const RenumberedRatings placed{
        matrix,
        {rows.find_all(comm, matrix.ids.users),
         weigh_features(comm, *table, matrix.ids.items, matrix.ids.users.size())}};
    joined.features[side] = std::make_shared<Features>(
        Features{matrix.ids.items, groups_of(*table), placed.to_matrix(comm, rows.rows())});
  }
  return joined;
}

}  // namespace rankfold
