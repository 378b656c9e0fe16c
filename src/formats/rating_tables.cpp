#include "formats/rating_tables.hpp"

#include <cmath>

#include "data/ratings_builder.hpp"
#include "formats/table_builder.hpp"
#include "rankfold/options/data.hpp"

namespace rankfold {
namespace {

/// The table for each fate but the last.
constexpr std::array<std::string_view, 3> fate_names{"train", "test", "fold-in"};

std::vector<std::string> names_for(const SplitOptions& options) {
  const bool has_fold_in = options.protocol == SplitOptions::Protocol::strong;
  return {fate_names.begin(), fate_names.end() - (has_fold_in ? 0 : 1)};
}

struct DecidedRatings {
  std::shared_ptr<const LoadedRatings> ratings;
  std::vector<Fate> fates;

  DecidedRatings(const Runtime& runtime, RatingsSource& source, const SplitOptions& options) {
    const bool needs_times = options.protocol == SplitOptions::Protocol::latest;
    ratings = source.get(runtime.comm, needs_times ? Times::required : Times::if_any);
    note_input(runtime.notify, *ratings);
    fates = decide_fates(runtime.comm, *ratings, options, source.name());
  }

  void for_each_batch(const Communicator& comm, Fate fate, const BatchVisitor& visit) const {
    ratings->for_each_batch(comm, [&](Count at) { return fates[at] == fate; }, visit);
  }

  /// Plain clicks stay without values, so that they cannot be taken for ratings.
  [[nodiscard]] bool has_values() const {
    return ratings->summary.has_values || ratings->summary.repeats > 0;
  }
};

void add_lines(TableBuilder& table, const RatingBatch& batch, bool has_values) {
  for (const Entry& entry : batch.entries) {
    table.text(batch.ids.users[entry.row]).text(batch.ids.items[entry.column]);
    if (has_values) table.number(entry.value);
  }
  table.flush();
}

}  // namespace

Report split_to_tables(const Runtime& runtime, RatingsSource& source, const SplitOptions& options,
                       Sink& sink) {
  const std::vector<std::string> names = names_for(options);
  sink.announce(
      {.call = "split",
       .names = names,
       .sources = source.paths(),
       .is_related = [](std::string_view name) { return std::ranges::count(fate_names, name) > 0; },
       .first_columns = {"user", "item"}});
  const DecidedRatings decided(runtime, source, options);
  std::vector columns{text_column("user"), text_column("item")};
  if (decided.has_values())
    columns.push_back(number_column(decided.ratings->summary.repeats_added ? "count" : "rating"));

  Report sizes;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const auto fate = static_cast<Fate>(i);
    TableBuilder table(runtime.notify, sink, names[i], columns);
    decided.for_each_batch(runtime.comm, fate, [&](const RatingBatch& batch) {
      add_lines(table, batch, decided.has_values());
    });
    table.end();
    sizes.set(names[i], runtime.comm.sum(Count(std::ranges::count(decided.fates, fate))));
  }
  sink.finish();
  return sizes;
}

std::vector<RatingsSource> split_to_ratings(const Runtime& runtime, RatingsSource& source,
                                            const SplitOptions& options) {
  const DecidedRatings decided(runtime, source, options);
  std::vector<RatingsSource> parts;
  for (const std::string& name : names_for(options)) {
    const auto fate = static_cast<Fate>(parts.size());
    const std::string whole_name = fmt::format("the {} part of {}", name, source.name());
    const auto make = [&](const Communicator& comm) {
      RatingsBuilder builder(comm, decided.ratings->summary.has_times());
      decided.for_each_batch(comm, fate, [&](const RatingBatch& batch) { builder.add(batch); });
      LoadedRatings part{std::move(builder).finish(Repeats::last_stands), whole_name};
      if (part.summary.ratings == 0) refuse("{} holds no ratings", whole_name);
      part.summary.has_values = decided.has_values();
      return part;
    };
    parts.emplace_back(whole_name, make).fix(runtime.comm);
  }
  return parts;
}

Report generate_table(const Runtime& runtime, const GenerateOptions& options, Sink& sink) {
  sink.announce({.call = "generate", .names = {"ratings"}});
  TableBuilder table(runtime.notify, sink, "ratings",
                     {text_column("user"), text_column("item"), number_column("rating")});
  generate_ratings(runtime.comm, options,
                   [&](const RatingBatch& batch) { add_lines(table, batch, true); });
  table.end();
  sink.finish();
  return Report::Fields{{"ratings", options.ratings}};
}

RatingsSource generated_ratings(const GenerateOptions& options) {
  return {"the generated data", [options](const Communicator& comm) {
            RatingsBuilder builder(comm);
            generate_ratings(comm, options, [&](const RatingBatch& batch) { builder.add(batch); });
            return LoadedRatings{std::move(builder).finish(Repeats::last_stands)};
          }};
}

}  // namespace rankfold
