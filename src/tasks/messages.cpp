#include "tasks/messages.hpp"

#include "core/error.hpp"
#include "core/units.hpp"

namespace rankfold {

std::string describe(const RatingSummary& data) {
  return fmt::format("{} from {:g} to {:g} (mean {:.4g}) by {} of {}",
                     plural(data.ratings, "rating"), data.lowest, data.highest, data.mean,
                     plural(data.rows.users, "user"), plural(data.rows.items, "item"));
}

void note_input(const Console& console, const LoadedRatings& ratings) {
  const RatingSummary& data = ratings.summary;
  console.field("Input", ratings.description);
  console.field("Data", describe(data));
  if (data.repeats > 0) {
    console.field("Repeats",
                  fmt::format("{}; {}", plural(data.repeats, "repeated pair"),
                              data.repeats_added ? "the values add up" : "the last rating stands"));
  }
  if (data.missing > 0)
    console.field("Skipped", plural(data.missing, "line") + " with a missing rating");
}

std::string as_options(const Settings& settings) {
  std::string text = "--model " + settings.at("model");
  for (const auto& [name, value] : settings) {
    if (name != "model") text += fmt::format(" --{}{}", name, value == "true" ? "" : " " + value);
  }
  return text;
}

void UnknownTally::add(std::span<const Entry> pairs) {
  pairs_ += pairs.size();
  unknown_.users += std::ranges::count(pairs, no_row, &Entry::row);
  unknown_.items += std::ranges::count(pairs, no_row, &Entry::column);
}

void UnknownTally::finish(const Communicator& comm) {
  pairs_ = comm.sum(pairs_);
  for (const Side side : both_sides) unknown_[side] = comm.sum(unknown_[side]);
}

void UnknownTally::refuse_mismatch(const std::string& input) const {
  const bool no_user = unknown_.users == pairs_;
  const bool no_item = unknown_.items == pairs_;
  if (!no_user && !no_item) return;
  refuse(
      "none of the {} in {} are known to the model; check the order of the columns (--columns) "
      "and how the ids are written{}",
      no_user && no_item ? "users or items"
      : no_user          ? "users"
                         : "items",
      input, no_user && no_item ? "" : ", or add them with fold-in");
}

void UnknownTally::note(const Console& console) const {
  if (unknown_.users + unknown_.items == 0) return;
  console.warn(
      "of {}, {} had an unknown user and {} an unknown item; the average user or item stood in",
      plural(pairs_, "pair"), format_count(unknown_.users), format_count(unknown_.items));
}

void finish_table(const Job& job, TableWriter& table) {
  if (const Count guarded = table.finish(); guarded > 0) {
    job.console.warn(
        "{} that a spreadsheet would run as a formula got a leading ' and stay text; "
        "write .tsv for exact ids",
        plural(guarded, "id"));
  }
}

}  // namespace rankfold
