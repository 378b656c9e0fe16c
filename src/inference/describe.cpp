#include "inference/describe.hpp"

#include <charconv>

#include "core/units.hpp"
#include "data/dates/times.hpp"
#include "store/ratings_file.hpp"

namespace rankfold {
namespace {

template <class Number>
bool append_if_whole(const std::string& text, Report::List& numbers) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || *end != '\0') return false;
  numbers.emplace_back(number);
  return true;
}

/// An option as a number, a list or a flag where that is what it is.
Report value_of(const std::string& text) {
  if (text == "true") return true;
  Report::List numbers;
  for (const std::string& piece : split(text, ',')) {
    if (!append_if_whole<Count>(piece, numbers) && !append_if_whole<std::int64_t>(piece, numbers) &&
        !append_if_whole<double>(piece, numbers))
      return text;
  }
  return numbers.size() == 1 ? numbers[0] : Report(numbers);
}

Report describe_entry(const LedgerEntry& entry) {
  Report report = Report::Fields{{"name", name_of(entry)}};
  if (const std::string values = entry.partition(); !values.empty())
    report.set("partition", values);
  report.set("lines", entry.lines);
  if (entry.is_dated())
    report.set({{"earliest_time", format_time(entry.earliest)},
                {"latest_time", format_time(entry.latest)}});
  report.set("fingerprint", fmt::format("{:016x}", entry.fingerprint + entry.timed_fingerprint));
  return report;
}

void add_run(const Settings& settings, const RunRecord& run, Report& report) {
  for (const auto& [name, text] : settings) {
    std::string key = name == option::levels.name ? "levels_option" : name;
    std::ranges::replace(key, '-', '_');
    report.set(key, value_of(text));
  }
  if (!run.instruction_set.empty()) report.set("instruction_set", run.instruction_set);
}

void add_model(const ModelRecord& record, bool has_history, Report& report) {
  const Components components = ModelOptions(record.settings).build(record.trained_on);
  const Outcomes& outcomes = components.main().outcomes;
  add_run(record.settings, record.run, report);
  report.set("offset", outcomes.scale.offset);
  if (!outcomes.levels.empty()) report.set("model_levels", shortest(outcomes.levels));
  report.set({{"parts", record.parts},
              {"history", has_history},
              {"sweeps_done", record.progress.curve.size()}});

  const auto add_by_stage = [&](const char* key, auto field) {
    Report::List values;
    for (const SweepRecord& kept : record.progress.kept)
      values.emplace_back(std::invoke(field, kept));
    report.set(key, components.main().regimen.stages.noun() ? Report(values) : values.front());
  };
  add_by_stage("kept_sweep", &SweepRecord::sweep);
  add_by_stage("objective", &SweepRecord::objective);
  add_by_stage("training_error", &SweepRecord::training_error);
  if (!record.trials.empty()) report.set("trials", record.trials.size());
  if (!record.progress.kept[0].validation_error) return;
  add_by_stage("validation_error",
               [](const SweepRecord& kept) { return kept.validation_error.value_or(NAN); });
}

}  // namespace

Report describe_ratings(const RatingSummary& data, const Provenance& provenance) {
  Report report =
      Report::Fields{{"users", data.rows.users},
                     {"items", data.rows.items},
                     {"ratings", data.ratings},
                     {"mean", data.mean},
                     {"deviation", data.deviation},
                     {"lowest", shortest(static_cast<float>(data.lowest))},
                     {"highest", shortest(static_cast<float>(data.highest))},
                     {"repeated_pairs", provenance.repeats},
                     {"missing_ratings", provenance.missing},
                     {"comment_lines", provenance.comments},
                     {"bad_lines", provenance.bad_lines},
                     {"fingerprint", fmt::format("{:016x}", data.untimed_fingerprint())}};
  if (data.has_times()) {
    report.set({{"earliest_time", format_time(data.times.earliest)},
                {"latest_time", format_time(data.times.latest)},
                {"times_fingerprint", fmt::format("{:016x}", data.times.fingerprint)}});
  }
  if (!provenance.events.empty()) report.set({{"events", provenance.events}});
  if (data.is_ordinal())
    report.set({{"levels", shortest(data.levels)}, {"level_counts", data.level_counts}});
  Report::List entries;
  std::ranges::transform(provenance.ledger.entries, std::back_inserter(entries), describe_entry);
  report.set("ledger", entries);
  if (const Count unlisted = provenance.ledger.unlisted; unlisted > 0) {
    report.set("ledger_note", fmt::format("{} from an earlier release, which kept no ledger",
                                          plural(unlisted, "rating")));
  }
  return report;
}

Report describe_model(const TrainedModel& model) {
  Report report;
  report.set("kind", "model");
  report.set(describe_ratings(model.known.summary(), model.known.provenance()).fields());
  add_model(model.record, model.has_history(), report);
  return report;
}

Report describe_file(const Hdf5Reader& file) {
  Report report;
  report.set("kind", file.kind());
  if (file.kind() == "checkpoint") {
    const auto run = read_record<RunRecord>(file);
    add_run(run.options(), run, report);
    if (has_record<Progress>(file))
      report.set("sweeps_done", read_record<Progress>(file).curve.size());
    return report;
  }
  report.set(describe_ratings(read_summary(file), read_provenance(file)).fields());
  if (file.kind() == "model") add_model(ModelRecord::read(file), has_matrix(file), report);
  return report;
}

}  // namespace rankfold
