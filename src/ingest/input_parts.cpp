#include "ingest/input_parts.hpp"

#include <boost/serialization/string.hpp>
#include <boost/serialization/vector.hpp>
#include <set>

#include "core/error.hpp"
#include "core/overflow.hpp"
#include "core/record.hpp"
#include "core/units.hpp"
#include "data/building/ratings_builder.hpp"
#include "data/dates/times.hpp"
#include "data/merge.hpp"
#include "ingest/input_files.hpp"
#include "ingest/sources/values.hpp"
#include "platform/resources.hpp"
#include "rankfold/options/data.hpp"
#include "store/ratings_file.hpp"

namespace rankfold {
namespace {

std::vector<std::string> full_paths(const Communicator& comm, std::span<const DataFile> files) {
  return from_record<std::vector<std::string>>(comm.from_root([&] {
    std::vector<std::string> paths;
    for (const DataFile& file : files)
      paths.push_back(std::filesystem::weakly_canonical(file.path));
    return to_record(paths);
  }));
}

std::string first_line_of(const RatingBatch& batch, const InputFacts& facts) {
  const Entry& entry = batch.entries[0];
  return fmt::format(
      "user {}, item {}{}", shown(batch.ids.users[entry.row]), shown(batch.ids.items[entry.column]),
      facts.has_values
          ? fmt::format(", {} {}", facts.count_name.empty() ? "rating" : "count", entry.value)
          : "");
}

/// Reads the parts of one input, and keeps what they have in common.
class PartReader {
 public:
  PartReader(const Communicator& comm, const PartRules& rules) : comm_(comm), rules_(rules) {}

  /// `files` are those of the source. With `merges`, its repeats are merged at once.
  InputPart read_lines(BatchSource& source, std::span<const DataFile> files, bool merges) {
    const InputFacts& facts = source.facts();
    RatingsBuilder builder(comm_);
    LedgerKeeper ledger(comm_, files);
    std::string sample;
    Count untimed = 0;
    source.for_each_round([&](std::span<const RatingBatch> batches) {
      check_room(comm_.sum(source.ratings_at_least()), facts.has_times);
      for (const RatingBatch& batch : batches) {
        if (sample.empty() && !batch.entries.empty()) sample = first_line_of(batch, facts);
      }
      untimed += parallel_sum(batches.size(), 1, [&](Range b) -> Count {
        return std::ranges::count_if(batches[b.begin].times,
                                     [](double t) { return std::isnan(t); });
      });
      ledger.add(batches);
      rules_.period.is_bounded() ? builder.add(in_period(batches)) : builder.add(batches);
    });
    const Tally tally = source.total();
    Provenance provenance{.has_values = facts.has_values,
                          .count_name = facts.count_name,
                          .are_counts = !facts.count_name.empty() && rules_.reading.columns.empty(),
                          .has_positions = facts.has_positions,
                          .id_types = facts.id_types,
                          .events = facts.events,
                          .is_vague = facts.is_vague,
                          .zone = facts.zone,
                          .missing = tally.missing,
                          .comments = tally.comments,
                          .bad_lines = tally.bad,
                          .ledger = {std::move(ledger).finish()}};
    const Repeats repeats = rules_.adds(provenance) ? Repeats::add_up : Repeats::last_stands;
    InputPart part{{std::move(builder).finish(merges ? repeats : Repeats::keep), facts.description,
                    first_text(comm_, sample), tally.first_bad.cause},
                   false,
                   merges};
    provenance.add({.has_values = false,
                    .repeats_added = part.provenance.repeats_added,
                    .repeats = part.provenance.repeats});
    part.provenance = std::move(provenance);
    part.count_likes(comm_);
    if (tally.totals > 0) part.warnings.push_back("left out " + plural(tally.totals, "totals row"));
    warn_of_times(part, comm_.sum(untimed), facts.has_dates);
    return part;
  }

  InputPart read_stored(const DataFile& stored, const Preview& preview) {
    const Hdf5Reader file(comm_, stored.path);
    expect_ratings(file);
    const bool is_model = file.kind() == "model";
    RatingSummary summary = read_summary(file);
    summary.features = {};
    check_suits(summary, read_provenance(file), rules_.feedback, rules_.reading.times, stored.path,
                is_model);
    if (preview) preview(summary);
    InputPart part{{read_ids(file, comm_), is_model ? "a model's ratings" : "prepared data"}, true};
    read_matrix(file, comm_, part);
    if (Ledger& ledger = part.provenance.ledger; ledger.entries.empty() && !is_model) {
      ledger = {{entry_for(summary)}};
      ledger.entries[0].name = full_paths(comm_, {&stored, 1})[0];
    }
    screen(part, stored.path);
    return part;
  }

  /// Counts a part towards the limits of the whole input.
  void take(const InputPart& part) {
    ratings_ += part.summary.ratings;
    if (first_bad_line_.empty()) first_bad_line_ = part.first_bad_line;
    if (!part.is_stored) bad_lines_ += part.provenance.bad_lines;
    if (const Count most = rules_.reading.rules.most_bad_lines; bad_lines_ > most)
      throw BadLines(first_bad_line_, most);
  }

 private:
  [[nodiscard]] std::vector<RatingBatch> in_period(std::span<const RatingBatch> batches) const {
    std::vector<RatingBatch> kept(batches.size());
    parallel_for(batches.size(), [&](std::size_t b, int) {
      const std::vector<double>& times = batches[b].times;
      kept[b] = batches[b].filtered(
          [&](std::size_t i) { return times.empty() || rules_.period.contains(times[i]); });
    });
    return kept;
  }

  /// Holds stored ratings to the rules for lines, and drops ids that have none.
  void screen(InputPart& part, const std::string& name) {
    const LineRules& rules = rules_.reading.rules;
    const RatingSummary& summary = part.summary;
    const auto is_missing = [&](float value) {
      return std::ranges::count(rules.missing, value) > 0;
    };
    const auto is_outside = [&](double value) {
      return rules.scale && (value < rules.scale->lowest || value > rules.scale->highest);
    };
    if (!is_outside(summary.lowest) && !is_outside(summary.highest) && rules.missing.empty() &&
        !rules_.period.is_bounded() && summary.unrated.users + summary.unrated.items == 0)
      return;
    const RatingMatrix& matrix = part.by_user;
    const RatingMatrix bad = matrix.filtered([&](const Entry& entry, Count) {
      return !is_missing(entry.value) && is_outside(entry.value);
    });
    if (const Count count = comm_.sum(bad.size()); count > 0) {
      const auto cause = [&] {
        return fmt::format("{}: rating {} is outside the range from {} to {}", name, bad.values[0],
                           rules.scale->lowest, rules.scale->highest);
      };
      part.first_bad_line = first_text(comm_, bad.size() > 0 ? cause() : "");
      part.provenance.bad_lines += count;
      bad_lines_ += count;
    }
    part.provenance.missing += comm_.sum(
        matrix.filtered([&](const Entry& entry, Count) { return is_missing(entry.value); }).size());
    static_cast<Ratings&>(part) =
        derive(comm_, part, matrix.where([&](const Entry& entry, Count at) {
          return !is_missing(entry.value) && !is_outside(entry.value) &&
                 rules_.period.contains(matrix.times.or_none(at));
        }));
  }

  static void warn_of_times(InputPart& part, Count untimed, bool has_dates) {
    if (untimed > 0) {
      part.warnings.push_back(
          fmt::format("no time is kept for {}, because it is not a number or a date such as "
                      "2024-01-31; {} takes other forms",
                      plural(untimed, "line"), option::time_format));
    }
    if (const double latest = part.summary.times.latest;
        has_dates && part.summary.has_times() && is_bare_number(latest)) {
      part.warnings.push_back(
          fmt::format("the dates are numbers up to {}, perhaps of days, and count as seconds; "
                      "write them as in 2024-01-31",
                      latest));
    }
  }

  /// Refuses early what cannot fit, however well it packs. Collective.
  void check_room(Count lines, bool has_times) {
    const Count needed = (ratings_ + lines) * (has_times ? 3 : 2);
    if (needed <= memory_) return;
    if (!scratch_) scratch_ = comm_.sum(scratch_at_hand() / comm_.node().size());
    if (needed <= memory_ + *scratch_) return;
    fail(
        "the input has at least {}, which take over {} to sort, and the ranks have {} of memory "
        "and {} of scratch disk together; run it on more nodes, or choose a larger disk with {}",
        plural(ratings_ + lines, "rating"), format_size(static_cast<double>(needed)),
        format_size(static_cast<double>(memory_)), format_size(static_cast<double>(*scratch_)),
        option::scratch_dir);
  }

  Communicator comm_;
  const PartRules& rules_;
  Count memory_ = memory_per_rank(comm_) * comm_.size();
  std::optional<Count> scratch_;  ///< What was free when memory first ran short.
  Count ratings_ = 0;
  Count bad_lines_ = 0;
  std::string first_bad_line_;
};

/// The files in runs of one kind. Stored ratings are a run of their own.
std::vector<std::vector<DataFile>> runs_of(const std::vector<DataFile>& files) {
  std::vector<std::vector<DataFile>> runs;
  for (const DataFile& file : files) {
    if (runs.empty() || file.kind == DataFile::Kind::prepared || file.kind != runs.back()[0].kind)
      runs.emplace_back();
    runs.back().push_back(file);
  }
  return runs;
}

/// The parts of one input, and the ledger of all that has been taken so far.
struct PartList {
  const Communicator& comm;
  const Input& input;
  const PartRules& rules;
  std::vector<std::string>& replays;
  std::vector<std::vector<DataFile>> runs;
  std::vector<std::unique_ptr<InputPart>> parts{runs.size()};  ///< Null for a replay.
  PartReader reader{comm, rules};
  Provenance taken{.has_values = false, .ledger = rules.known != nullptr ? *rules.known : Ledger()};

  [[nodiscard]] ReplayCheck check_for(const InputPart& part) const {
    const bool are_counts = taken.repeats_added && rules.feedback == Feedback::either;
    return replay_check(comm, taken.ledger, are_counts || rules.adds(part.provenance));
  }

  void take(std::size_t run) {
    reader.take(*parts[run]);
    taken.add(parts[run]->provenance);
  }

  /// The longest ledger comes first, since it may have all inputs of another.
  void read_stored(const Preview& preview) {
    std::vector<std::size_t> order;
    for (std::size_t run = 0; run < runs.size(); ++run) {
      if (runs[run].empty() || runs[run][0].kind != DataFile::Kind::prepared) continue;
      parts[run] = std::make_unique<InputPart>(
          reader.read_stored(runs[run][0], runs.size() == 1 ? preview : Preview()));
      order.push_back(run);
    }
    std::ranges::sort(order, std::greater(), [&](std::size_t run) {
      return std::pair(parts[run]->provenance.ledger.entries.size(), ~run);
    });
    std::set<std::uint64_t> fingerprints;
    for (const std::size_t run : order) {
      const InputPart& part = *parts[run];
      const Ledger& ledger = part.provenance.ledger;
      const bool is_copy = !fingerprints.insert(part.summary.fingerprint).second;
      if ((is_copy && ledger.unlisted > 0) ||
          is_replay(check_for(part), ledger, runs[run][0].path)) {
        replays.push_back(runs[run][0].path);
        parts[run].reset();
      } else {
        take(run);
      }
    }
  }

  /// Only once its lines are read is a file known for a replay, so the others are then read again.
  void read_lines(std::size_t run) {
    std::vector<DataFile>& files = runs[run];
    const bool is_in_memory = files.empty();
    const bool merges = runs.size() == 1 && rules.known == nullptr;
    ReadOptions reading = rules.reading;
    reading.rules.events = joined_events(taken.events, reading.rules.events);
    const auto read = [&] {
      const auto source =
          is_in_memory ? open_batches(comm, input, reading) : open_files(comm, files, reading);
      parts[run] = std::make_unique<InputPart>(reader.read_lines(*source, files, merges));
    };
    read();
    const auto twins = check_for(*parts[run]).find(parts[run]->provenance.ledger.entries);
    std::vector<DataFile> fresh;
    for (std::size_t i = 0; i < twins.size(); ++i) {
      if (twins[i] != nullptr) {
        replays.push_back(is_in_memory ? name_of(input) : files[i].path);
      } else if (!is_in_memory) {
        fresh.push_back(files[i]);
      }
    }
    if (std::ranges::any_of(twins, std::identity())) {
      parts[run].reset();
      files = std::move(fresh);
      if (files.empty()) return;
      read();
    }
    std::erase_if(parts[run]->provenance.ledger.entries,
                  [](const LedgerEntry& entry) { return entry.lines == 0; });
    take(run);
  }
};

}  // namespace

PartRules::PartRules(const Input& input, const LoadOptions& options, Period lines_of)
    : reading{.fields = options.feedback == Feedback::ratings ? Fields::ratings : Fields::counts,
              .times = options.times == Times::required ? Times::required : Times::if_any,
              .rules = options.rules},
      feedback(options.feedback),
      period(lines_of),
      known(options.known) {
  if (const auto* frame = std::get_if<Frame>(&input)) reading.read(frame->format);
  if (const auto* files = std::get_if<Files>(&input)) reading.read(files->format);
}

bool PartRules::adds(const Provenance& provenance) const {
  return feedback == Feedback::counts || !provenance.has_values ||
         (feedback == Feedback::either &&
          (provenance.repeats_added || !provenance.count_name.empty()));
}

std::vector<InputPart> read_parts(const Communicator& comm, const Input& input,
                                  const PartRules& rules, const Preview& preview,
                                  std::vector<std::string>& replays) {
  const auto* files = std::get_if<Files>(&input);
  PartList list{comm, input, rules, replays,
                files != nullptr ? runs_of(list_input_files(comm, files->paths))
                                 : std::vector<std::vector<DataFile>>(1)};
  list.read_stored(preview);
  std::vector<InputPart> parts;
  for (std::size_t run = 0; run < list.runs.size(); ++run) {
    if (files == nullptr || list.runs[run][0].kind != DataFile::Kind::prepared)
      list.read_lines(run);
    if (auto& part = list.parts[run]) parts.push_back(std::move(*part));
  }
  return parts;
}

ReplayCheck replay_check(const Communicator& comm, const Ledger& known, bool adds) {
  return {known, adds, [comm](const std::string& name) {
            std::error_code ignored;
            return comm.any(comm.is_root() && std::filesystem::exists(name, ignored));
          }};
}

bool is_replay(const ReplayCheck& check, const Ledger& stored, const std::string& name) {
  if (check.known.entries.empty()) return false;
  const auto twins = check.find(stored.entries);
  const auto twin = std::ranges::find_if(twins, std::identity());
  if (twin == twins.end()) return false;
  if (stored.unlisted == 0 && std::ranges::all_of(twins, std::identity())) return true;
  if (!check.adds) return false;
  refuse("{} has the lines of {} too, which would count twice; give its other inputs instead", name,
         name_of(**twin));
}

LedgerKeeper::LedgerKeeper(const Communicator& comm, std::span<const DataFile> files)
    : comm_(comm), entries_(files.empty() ? 1 : 0) {
  if (files.empty()) return;
  for (std::string& path : full_paths(comm, files)) entries_.push_back({std::move(path)});
}

void LedgerKeeper::add(std::span<const RatingBatch> batches) {
  std::vector<LedgerEntry> each(batches.size());
  parallel_for(batches.size(), [&](std::size_t b, int) { each[b] = entry_for(batches[b]); });
  for (std::size_t b = 0; b < batches.size(); ++b) entries_[batches[b].file] += each[b];
}

std::vector<LedgerEntry> LedgerKeeper::finish() && {
  join_entries(comm_, entries_);
  return std::move(entries_);
}

}  // namespace rankfold
