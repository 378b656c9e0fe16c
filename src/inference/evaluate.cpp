#include "comm/router.hpp"
#include "formats/table_builder.hpp"
#include "inference/measuring.hpp"

namespace rankfold {
namespace {

/// Distinct and ascending.
std::vector<Count> read_cutoffs(OptionReader& reader) {
  std::vector<Count> cutoffs = reader.list(option::cutoffs);
  std::ranges::sort(cutoffs);
  cutoffs.erase(std::ranges::unique(cutoffs).begin(), cutoffs.end());
  return cutoffs;
}

void announce_per_user(const TrainedModel& model, const RatingsSource& ratings,
                       const EvaluateRequest& request) {
  std::vector<Path> sources = ratings.paths();
  sources.push_back(model.path);
  if (request.lists.candidates)
    std::ranges::copy(paths_of(*request.lists.candidates), std::back_inserter(sources));
  request.per_user->announce({.call = "evaluate", .names = {"per-user"}, .sources = sources});
}

/// A line for each user who has test ratings left.
void write_per_user(const Runtime& runtime, const Ratings& test,
                    const std::vector<Table::Column>& measures, Sink& sink) {
  std::vector columns{text_column("user"), integer_column("ratings")};
  for (const Table::Column& column : measures) {
    const bool is_number = std::holds_alternative<Table::Numbers>(column.values);
    columns.push_back((is_number ? number_column : integer_column)(column.name));
  }
  TableBuilder table(runtime.notify, sink, "per-user", columns);
  for (std::size_t i = 0; i < test.by_user.rows.size(); ++i) {
    if (test.by_user.positions(i).empty()) continue;
    table.text(test.ids.users.own_ids()[i]).integer(test.by_user.positions(i).size());
    for (const Table::Column& column : measures) {
      if (const auto* numbers = std::get_if<Table::Numbers>(&column.values)) {
        table.number((*numbers)[i]);
      } else {
        table.integer(std::get<Table::Integers>(column.values)[i]);
      }
    }
  }
  table.end();
  sink.finish();
}

}  // namespace

EvaluateRequest::EvaluateRequest(OptionReader& reader)
    : cutoffs(read_cutoffs(reader)),
      lists(reader, cutoffs.back()),
      relevant_from(reader.find(option::relevant_from)),
      round(reader.get(option::round)),
      asks_for_lists(relevant_from || lists.min_ratings || lists.rank_by ||
                     reader.is_given(option::cutoffs)) {}

Report evaluate(const Runtime& runtime, const TrainedModel& model, RatingsSource& ratings,
                const EvaluateRequest& request) {
  const Communicator& comm = runtime.comm;
  // A model of counts predicts no ratings, so its lists are all there is to measure.
  const bool takes_counts = model.takes_counts();
  const bool has_lists = takes_counts || request.asks_for_lists || request.lists.candidates;
  if (has_lists) check_seen_are_known(model, request.lists);
  Findings findings;
  if (request.per_user != nullptr) {
    announce_per_user(model, ratings, request);
    findings.per_user.emplace();
  }
  const auto loaded =
      ratings.get(comm, has_lists && !takes_counts ? Feedback::either : model.options.feedback());
  note_input(runtime.notify, *loaded);

  const TestPairs test(comm, *loaded, ratings.name(), model.known, request.lists.include_seen);
  const RenumberedRatings& matched = test.matched();
  UnknownTally tally;
  matched.in_rounds(comm, round_length(comm),
                    [&](std::span<const Entry> pairs) { tally.add(pairs); });
  tally.finish(comm);
  tally.refuse_mismatch(ratings.name());
  test.note(runtime.notify);

  Report& report = findings.report;
  report.set("count", test.size());
  if (!takes_counts && loaded->summary.has_values) {
    measure_predictions(runtime, model, test, request.round, findings);
    tally.note(runtime.notify, takes_counts);
  }
  if (has_lists) measure_lists(runtime, model, test, ratings.name(), request, findings);
  report.set("unknown_users", comm.sum(Count(std::ranges::count(matched.numbers.users, no_row))));
  report.set("unknown_items", comm.sum(Count(std::ranges::count(matched.numbers.items, no_row))));
  report.set("pairs_with_unknown_user", tally.unknown(Side::users));
  report.set("pairs_with_unknown_item", tally.unknown(Side::items));
  const std::optional<Count> seen = test.seen();
  report.set("seen_pairs", seen ? Report(*seen) : Report());
  if (findings.per_user)
    write_per_user(runtime, matched.ratings, *findings.per_user, *request.per_user);
  return report;
}

}  // namespace rankfold
