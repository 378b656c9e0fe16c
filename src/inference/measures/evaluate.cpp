#include "comm/router.hpp"
#include "core/units.hpp"
#include "data/dates/times.hpp"
#include "inference/measures/list_quality.hpp"
#include "inference/measures/measuring.hpp"
#include "inference/predictor.hpp"
#include "output/table_builder.hpp"
#include "rankfold/options/data.hpp"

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
  for (const auto* input : {&request.lists.candidates, &request.history, &request.by}) {
    if (*input) std::ranges::copy(paths_of(**input), std::back_inserter(sources));
  }
  request.per_user->announce({.call = "evaluate", .names = {"per-user"}, .sources = sources});
}

/// The table of each test user's measures. It begins before they are taken, so that an output that
/// cannot be written is refused early.
class PerUserTable {
 public:
  PerUserTable(const Runtime& runtime, const EvaluateRequest& request, bool has_errors,
               bool has_lists)
      : sink_(*request.per_user),
        names_(names_of(request, has_errors, has_lists)),
        table_(runtime.notify, sink_, "per-user", columns()) {}

  void make_room(const Ratings& test, Findings& findings) const {
    for (const std::string& name : names_)
      findings.per_user[name].assign(test.by_user.rows.size(), NAN);
  }

  /// A line for each user who has test ratings left.
  void write(const Ratings& test, const Findings& findings) {
    table_.add(test.by_user.rows.size(), 1, [&](Range users, Cells& cells) {
      for (Count i = users.begin; i < users.end; ++i) {
        if (test.by_user.positions(i).empty()) continue;
        cells.text(test.ids.users.own_ids()[i]).integer(test.by_user.positions(i).size());
        for (const std::string& name : names_) {
          if (name == "relevant") {
            cells.integer(findings.relevant[i]);
          } else {
            cells.number(findings.per_user.at(name)[i]);
          }
        }
      }
    });
    table_.end();
    sink_.finish();
  }

 private:
  static std::vector<std::string> names_of(const EvaluateRequest& request, bool has_errors,
                                           bool has_lists) {
    std::vector<std::string> names;
    if (has_errors) names = {"rmse", "mae"};
    if (!has_lists) return names;
    names.emplace_back("relevant");
    for (std::size_t index = 0; index < request.cutoffs.size(); ++index) {
      for (const auto& [measure, field] : list_measures)
        names.push_back(measure_key(measure, request.cutoffs, index));
    }
    return names;
  }

  [[nodiscard]] std::vector<TableBatch::Column> columns() const {
    std::vector all{text_column("user"), integer_column("ratings")};
    for (const std::string& name : names_)
      all.push_back(name == "relevant" ? integer_column(name) : number_column(name));
    return all;
  }

  Sink& sink_;
  std::vector<std::string> names_;
  TableBuilder table_;
};

/// Makes the lists timeless unless the test is of the time after training, since a trend misleads
/// about the past. The last moment of training is no past: with times in whole days, it goes on.
/// Returns the number of later pairs, for a model with a trend.
std::optional<Count> settle_period(const Runtime& runtime, const TrainedModel& model,
                                   const TestPairs& test, ListOptions& lists) {
  if (!has_trend(model)) return std::nullopt;
  const double end =
      Counted<Trend>(model, trend_component)
          ->present(model.parts->numbers(Counted<Trend>(model, trend_component).part));
  const Count later = test.since(runtime.comm, end);
  if (lists.timeless || 10 * later >= 9 * test.size()) return later;
  lists.timeless = true;
  if (4 * later >= test.size()) {
    runtime.notify.warn(
        "only {} of {} are from after the training period, so the lists are timeless; {} tests "
        "the trend on those alone",
        format_count(later), plural(test.size(), "pair"), option::since(format_time(end)));
  }
  return later;
}

/// A user's ratings in the model, and those in any history.
Segments by_activity(const Communicator& comm, const TrainedModel& model, const TestPairs& test,
                     const ListMaker* maker) {
  Buffer<Count> ratings = test.activity(comm, model.known);
  if (maker != nullptr)
    parallel_steps(ratings.size(),
                   [&](Count i) { ratings[i] += maker->history().positions(i).size(); });
  return Segments::by_activity(ratings);
}

/// Those that have any figures, each under its name.
Report::List reports_by_segment(const Findings& findings) {
  Report::List reports;
  for (std::size_t i = 0; i < findings.by_segment.size(); ++i) {
    const Report::Fields& figures = findings.by_segment[i].fields();
    if (!figures.empty())
      reports.emplace_back(Report::Fields{{"segment", findings.segments.names[i]}}).set(figures);
  }
  return reports;
}

}  // namespace

EvaluateRequest::EvaluateRequest(OptionReader& reader)
    : cutoffs(read_cutoffs(reader)),
      lists(reader, cutoffs.back()),
      relevant_from(reader.find(option::relevant_from)),
      round(reader.get(option::round)),
      asks_for_lists(relevant_from || lists.min_ratings || lists.rank_by || lists.timeless ||
                     reader.is_given(option::cutoffs)) {}

Report evaluate(const Runtime& runtime, const TrainedModel& model, RatingsSource& ratings,
                EvaluateRequest request) {
  const Communicator& comm = runtime.comm;
  // A model of counts predicts no ratings, so its lists are all there is to measure.
  const bool takes_counts = model.takes_counts();
  const bool has_lists =
      takes_counts || request.asks_for_lists || request.lists.candidates || request.history;
  if (has_lists && !request.history) check_seen_are_known(model, request.lists);
  const auto loaded =
      ratings.get(comm, has_lists && !takes_counts ? Feedback::either : model.options.feedback(),
                  {}, Times::if_any, model.known.provenance().events);
  note_input(runtime.notify, *loaded);
  // Predictions would not know of a history.
  const bool has_errors =
      !takes_counts && loaded->provenance.has_values && !request.is_trial && !request.history;
  Findings findings;
  std::optional<PerUserTable> per_user;
  if (request.per_user != nullptr) {
    announce_per_user(model, ratings, request);
    per_user.emplace(runtime, request, has_errors, has_lists).make_room(*loaded, findings);
  }

  const TestPairs test(comm, *loaded, ratings.name(), model.known, request.lists.include_seen);
  const RenumberedRatings& matched = test.matched();
  UnknownTally tally;
  matched.in_rounds(comm, round_length(comm),
                    [&](std::span<const Entry> pairs) { tally.add(pairs); });
  tally.finish(comm);
  if (!request.history || tally.unknown(Side::items) == test.size())
    tally.refuse_mismatch(ratings.name());
  const auto later = has_lists ? settle_period(runtime, model, test, request.lists) : std::nullopt;
  const ListRequest listing(request);
  const auto maker = request.history ? std::make_unique<ListMaker>(
                                           runtime, model, loaded->ids.users.own_ids(), listing)
                                     : nullptr;
  findings.segments = request.by ? Segments::read(runtime, *request.by, loaded->ids.users)
                                 : by_activity(comm, model, test, maker.get());
  test.note(runtime.notify);

  for (const Side side : both_sides)
    findings.is_new[side] = model.known.are_new(comm, side, matched.numbers[side]);
  Report& report = findings.report;
  report.set("count", test.size());
  if (has_errors) {
    measure_predictions(runtime, model, test, request.round, findings);
    tally.note(runtime.notify, takes_counts);
  }
  if (has_lists)
    measure_lists(runtime, model, test, ratings.name(), request, maker.get(), findings);
  if (later) report.set("later_pairs", *later);
  report.set("unknown_users", comm.sum(Count(std::ranges::count(matched.numbers.users, no_row))));
  report.set("unknown_items", comm.sum(Count(std::ranges::count(matched.numbers.items, no_row))));
  report.set("pairs_with_unknown_user", tally.unknown(Side::users));
  report.set("pairs_with_unknown_item", tally.unknown(Side::items));
  const std::optional<Count> seen = test.seen();
  report.set("seen_pairs", seen ? Report(*seen) : Report());
  report.set("segmented_by", request.by ? "table" : "activity");
  report.set("segments", reports_by_segment(findings));
  if (per_user) per_user->write(matched.ratings, findings);
  return report;
}

}  // namespace rankfold
