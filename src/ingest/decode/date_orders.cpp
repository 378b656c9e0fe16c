// A date such as 01/02/2024 is read in the order that the other dates of its column show, in all
// files and on all ranks.

#include <map>

#include "core/error.hpp"
#include "core/parallel.hpp"
#include "ingest/decode/batches.hpp"
#include "ingest/decode/table_reader.hpp"
#include "ingest/sources/values.hpp"

namespace rankfold::ingest {
namespace {

/// By the name of a column of features. The times of ratings are one column, whatever their names.
using ColumnVotes = std::map<std::string, DateVotes>;

/// Unless it has to see `all` cells, it gives up on a column that starts with other things.
void vote(const ColumnBatch& batch, const FrameColumn& column, bool all, DateVotes& votes) {
  constexpr Count enough = 200;
  std::visit(
      [&]<class Value>(std::span<const Value> values) {
        if constexpr (!std::is_arithmetic_v<Value>) {
          for (Count line = 0, seen = 0; column.width == 1 && line < batch.size; ++line) {
            const std::optional<std::size_t> at = cell_at(column, line);
            if (!at || trimmed(values[*at]).empty()) continue;
            votes.add(trimmed(values[*at]));
            if (!all && ++seen >= enough && votes.dates() == 0) return;
          }
        }
      },
      column.values);
}

}  // namespace

void TableReader::settle_dates(const UsualOrder& usual, bool refuses) {
  const auto key_of = [&](const TablePlan& plan, int column) {
    return are_features_ ? plan.names[column] : std::string();
  };
  ColumnVotes all;
  for (const TablePlan& plan : plans_) {
    for (const auto& [column, votes] : plan.doubtful_dates) all[key_of(plan, column)] += votes;
  }
  if (all.empty()) return;

  // Of features, the share of dates matters too, so their columns are gone through whole.
  const auto is_open = [&] { return are_features_ || all[""].possible().size() > 1; };
  std::vector<ColumnVotes> parts(thread_count());
  const auto decode = [&](Task& task) {
    task.read([&](const ColumnBatch& batch) {
      bool goes_on = are_features_;
      for (const auto& [column, sampled] : task.plan.doubtful_dates) {
        DateVotes& votes = parts[task.slot][key_of(task.plan, column)];
        vote(batch, batch.columns[column], are_features_, votes);
        goes_on = goes_on || (votes.dates() > 0 && votes.possible().size() > 1);
      }
      return goes_on;
    });
  };
  const auto deliver = [&](std::span<const Tally>) {
    for (auto& [key, votes] : all) {
      DateVotes round;
      for (ColumnVotes& part : parts) round += std::exchange(part[key], {});
      comm_.sum_in_place(round.counts());
      if (round.dates() > 0) round.example = first_text(comm_, round.example);
      votes += round;
    }
    return are_features_ || (all[""].dates() > 0 && is_open());
  };
  if (is_open()) read(decode, deliver);

  for (std::size_t file = 0; file < plans_.size(); ++file) {
    TablePlan& plan = plans_[file];
    plan.doubtful_dates.clear();
    for (int column = 0; column < std::ssize(plan.names); ++column) {
      const auto found = all.find(key_of(plan, column));
      if (found == all.end() || (!are_features_ && column != plan.columns[Role::time])) continue;
      const DateVotes& votes = found->second;
      if (votes.dates() == 0 || votes.dates() < (are_features_ ? 9 : 1) * votes.others()) continue;
      const std::optional<DateOrder> order = votes.decide(usual(plan.names[column]));
      if (!order && !refuses) continue;
      if (!order) {
        refuse("{}: {}", frame_ ? name() : files_[file].path,
               unclear_dates(votes, plan.names[column]));
      }
      plan.date_orders[column] = *order;
    }
  }
}

}  // namespace rankfold::ingest
