// The commands that use a trained model.

#include "cli/command.hpp"
#include "cli/printing.hpp"

namespace rankfold::cli {
namespace {

constexpr PathOption for_users{
    {.name = "users", .value = "FILE", .help = "Only for these users, in this order"}};
constexpr PathOption for_items{
    {.name = "items", .value = "FILE", .help = "Only for these items, in this order"}};
constexpr PathOption among_items{
    {.name = "items", .value = "FILE", .help = "Only among these items"}};
constexpr PathOption like_users{
    {.name = "users", .value = "FILE", .help = "List the users who are most like each of these"}};
constexpr PathOption among_option{
    {.name = "among", .value = "FILE", .help = "List only the ids in this file"}};
constexpr PathOption exclude_ids{
    {.name = "exclude", .value = "FILE", .help = "Leave the ids in this file out of the lists"}};
constexpr PathOption groups_option{
    {.name = "groups", .value = "FILE", .help = "An item and its group, such as its brand"}};
constexpr PathOption candidates_option{
    {.name = "candidates",
     .value = "FILE",
     .help = "User-item pairs: rank each of these users' own items"}};
constexpr PathOption exclude_option{
    {.name = "exclude", .value = "FILE", .help = "Items, or user-item pairs, to leave out"}};
constexpr PathOption history_option{
    {.name = "history",
     .value = "FILE",
     .help = "Ratings whose users get lists, without a new model being written"}};
constexpr PathOption by_option{
    {.name = "by",
     .value = "FILE",
     .help = "A user and a segment: report each segment apart (default: by the users' activity)"}};
constexpr PathOption per_user_option{
    {.name = "per-user", .value = "OUT", .help = "Also write each user's own measures"}};

/// The file that an option names, if it is given. --columns describes only a command's main input.
std::optional<Files> file_of(const Session& session, const PathOption& option, bool is_main) {
  const Path path = session.get(option);
  if (path.empty()) return std::nullopt;
  if (is_main) return Files(path, session.options_for(Call::files));
  Options format;
  for (const TextOption& shared : {option::separator, option::time_format}) {
    if (const std::string text = session.get(shared); !text.empty()) format.set(shared(text));
  }
  return Files(path, format);
}

void run_predict(const Session& session) {
  session.model().predict(session.inputs(), *session.table(), session.options_for(Call::predict));
}

void run_evaluate(const Session& session) {
  auto options = session.options_for<EvaluateOptions>(Call::evaluate);
  options.candidates = file_of(session, candidates_option, false);
  options.history = file_of(session, history_option, false);
  options.by = file_of(session, by_option, false);
  std::unique_ptr<Sink> per_user;
  if (const Path path = session.get(per_user_option); !path.empty())
    per_user = table_file(session.context, path, session.options_for(Call::save));
  options.per_user = per_user.get();
  const Report report = session.model().evaluate(session.dataset(), options);
  print_text(session.comm, session.get(json_option) ? as_json(report) : as_evaluation(report));
}

/// A line for each figure.
std::string check_table(const Report& report) {
  const auto shown = [](const Report& number) {
    return std::holds_alternative<double>(number.value()) ? fmt::format("{:.5g}", number.number())
                                                          : "-";
  };
  std::string text = fmt::format("{:<20} {:>12} {:>12}\n", "figure", "new", "usual");
  for (const auto& [name, figure] : report["figures"].fields()) {
    text += fmt::format("{:<20} {:>12} {:>12}{}\n", name, shown(figure["new"]),
                        shown(figure["usual"]), figure["departs"].flag() ? "  departs" : "");
  }
  return text;
}

void run_check(const Session& session) {
  const Report report = session.model().check(session.dataset());
  print_text(session.comm, session.get(json_option) ? as_json(report) : check_table(report));
  std::vector<std::string> names;
  for (const Report& name : report["departures"].list()) names.push_back(name.text());
  if (names.empty()) return;
  throw Error(ExitCode::departs,
              fmt::format("the new ratings are unlike those of {}, in {}",
                          session.arguments.model.string(), fmt::join(names, ", ")));
}

void run_recommend(const Session& session) {
  auto options = session.options_for<RecommendOptions>(Call::recommend);
  options.history = file_of(session, history_option, true);
  options.candidates = file_of(session, candidates_option, !options.history);
  const auto users = file_of(session, for_users, !options.history && !options.candidates);
  options.exclude = file_of(session, exclude_option, false);
  options.items = file_of(session, among_items, false);
  options.groups = file_of(session, groups_option, false);
  session.model().recommend(users, *session.table(), options);
}

template <class Bag>
Bag filters_for(const Session& session, Call call) {
  auto options = session.options_for<Bag>(call);
  options.among = file_of(session, among_option, false);
  options.exclude = file_of(session, exclude_ids, false);
  return options;
}

void run_similar(const Session& session) {
  auto options = filters_for<SimilarOptions>(session, Call::similar);
  options.users = file_of(session, like_users, true);
  session.model().similar(file_of(session, for_items, true), *session.table(), options);
}

void run_audience(const Session& session) {
  session.model().audience(file_of(session, for_items, true), *session.table(),
                           filters_for<FilterOptions>(session, Call::audience));
}

void run_fold_in(const Session& session) {
  session.require_output();
  const bool has_ratings = !session.arguments.inputs.empty();
  session.model().fold_in(has_ratings ? std::optional(session.dataset()) : std::nullopt,
                          session.options_for(Call::fold_in));
}

void run_export(const Session& session) {
  const Report made =
      session.model().factors(*session.folder(), session.options_for(Call::factors));
  session.notify.field(
      "Wrote",
      fmt::format("{} tables in {}; the offset of a prediction is {}", made["tables"].count(),
                  session.required_output().string(), made["offset"].number()));
}

}  // namespace

std::vector<Command> model_commands() {
  const OptionGroup table =
      output_option("OUT", "A .tsv, .csv, .jsonl or .parquet file (default: standard output)");
  return {
      {.name = "predict",
       .summary = "Predict the rating of each pair of user and item",
       .takes_model = true,
       .inputs = "PAIRS",
       .groups = {table},
       .calls = {Call::predict, Call::save, Call::files},
       .example = "rankfold predict model.h5 pairs.csv -o predictions.csv",
       .run = run_predict},
      {.name = "evaluate",
       .summary = "Measure a model on test ratings",
       .takes_model = true,
       .inputs = "RATINGS",
       .groups = {own_option("Measures", json_option), own_option("Measures", candidates_option),
                  own_option("Measures", history_option), own_option("Measures", by_option),
                  own_option("Output", per_user_option)},
       .calls = {Call::evaluate, Call::save, Call::files, Call::selection},
       .example = "rankfold evaluate model.h5 test.tsv --top 10",
       .run = run_evaluate},
      {.name = "check",
       .summary = "Compare new ratings with a model's, and exit 3 if they are grossly unlike",
       .takes_model = true,
       .inputs = "RATINGS",
       .groups = {own_option("Report", json_option)},
       .calls = {Call::files, Call::selection},
       .example = "rankfold check model.h5 today.csv",
       .run = run_check},
      {.name = "recommend",
       .summary = "List the best items for each user",
       .takes_model = true,
       .groups = {own_option("Lists", for_users), own_option("Lists", among_items),
                  own_option("Lists", history_option), own_option("Lists", candidates_option),
                  own_option("Lists", exclude_option), own_option("Lists", groups_option), table},
       .calls = {Call::recommend, Call::save, Call::files},
       .example = "rankfold recommend model.h5 --top 20 -o lists.csv",
       .run = run_recommend},
      {.name = "similar",
       .summary = "List the nearest items to each item, or users to each user",
       .takes_model = true,
       .groups = {own_option("Lists", for_items), own_option("Lists", like_users),
                  own_option("Lists", among_option), own_option("Lists", exclude_ids), table},
       .calls = {Call::similar, Call::save, Call::files},
       .example = "rankfold similar model.h5 --items wanted.txt --top 5",
       .run = run_similar},
      {.name = "audience",
       .summary = "List the best users for each item",
       .takes_model = true,
       .groups = {own_option("Lists", for_items), own_option("Lists", among_option),
                  own_option("Lists", exclude_ids), table},
       .calls = {Call::audience, Call::save, Call::files},
       .example = "rankfold audience model.h5 --items offers.txt --top 1000 -o users.csv",
       .run = run_audience},
      {.name = "fold-in",
       .summary = "Add new users, items or ratings to a model without retraining",
       .takes_model = true,
       .inputs = "RATINGS",
       .needs_inputs = false,
       .calls = {Call::fold_in, Call::files},
       .example = "rankfold fold-in model.h5 new-users.csv -o larger.h5",
       .run = run_fold_in},
      {.name = "export",
       .summary = "Write the factors as tables",
       .takes_model = true,
       .groups = {output_option("DIR", "The folder for users.tsv and items.tsv")},
       .calls = {Call::save, Call::factors},
       .example = "rankfold export model.h5 -o factors",
       .run = run_export}};
}

}  // namespace rankfold::cli
