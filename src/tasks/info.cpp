#include "tasks/data.hpp"
#include "tasks/report.hpp"
#include "tasks/stored_model.hpp"

namespace rankfold {
namespace {

void add_summary(const RatingSummary& data, Report& report) {
  report.update({{"users", data.rows.users},
                 {"items", data.rows.items},
                 {"ratings", data.ratings},
                 {"mean", data.mean},
                 {"deviation", data.deviation},
                 {"lowest", shortest(static_cast<float>(data.lowest))},
                 {"highest", shortest(static_cast<float>(data.highest))},
                 {"repeated_pairs", data.repeats},
                 {"missing_ratings", data.missing},
                 {"fingerprint", fmt::format("{:016x}", data.fingerprint)}});
  if (data.is_ordinal())
    report.update({{"levels", shortest(data.levels)}, {"level_counts", data.level_counts}});
}

/// Options as numbers, lists and flags where that is what they are.
void add_settings(const Settings& settings, Report& report) {
  for (const auto& [name, text] : settings) {
    const Report values = Report::parse("[" + text + "]", nullptr, false);
    std::string key = name == "levels" ? "levels_option" : name;
    std::ranges::replace(key, '-', '_');
    report[key] = values.is_discarded() ? Report(text) : values.size() == 1 ? values[0] : values;
  }
}

void add_instruction_set(const RunRecord& run, Report& report) {
  if (!run.instruction_set.empty()) report["instruction_set"] = run.instruction_set;
}

void add_model(const Hdf5Reader& file, Report& report) {
  const ModelRecord record = ModelRecord::read(file);
  const auto model = Plan(record.settings).recipe.build(record.trained_on);
  add_settings(record.settings, report);
  add_instruction_set(record.run, report);
  report["offset"] = model->traits().scale.offset;
  if (!model->traits().levels.empty()) report["model_levels"] = shortest(model->traits().levels);
  report["parts"] = record.parts;
  report["history"] = has_matrix(file);
  report["sweeps_done"] = record.progress.curve.size();
  const auto add_by_stage = [&](const char* key, auto field) {
    for (const SweepRecord& kept : record.progress.kept) {
      if (model->traits().is_layered()) {
        report[key].push_back(kept.*field);
      } else {
        report[key] = kept.*field;
      }
    }
  };
  add_by_stage("kept_sweep", &SweepRecord::sweep);
  add_by_stage("objective", &SweepRecord::objective);
  add_by_stage("training_error", &SweepRecord::training_error);
  if (record.progress.kept[0].validation_error >= 0)
    add_by_stage("validation_error", &SweepRecord::validation_error);
}

}  // namespace

void info(const Job& job, const RatingsInput& input, Feedback feedback, bool json) {
  Report report;
  if (input.is_prepared(job.comm)) {
    const Hdf5Reader file(job.comm, input.paths[0]);
    report["kind"] = file.kind();
    if (file.kind() == "checkpoint") {
      const auto run = read_record<RunRecord>(file);
      add_settings(run.options(), report);
      add_instruction_set(run, report);
      if (has_record<Progress>(file))
        report["sweeps_done"] = read_record<Progress>(file).curve.size();
    } else {
      add_summary(read_summary(file), report);
    }
    if (file.kind() == "model") add_model(file, report);
  } else {
    const LoadedRatings ratings = load_ratings(job.comm, input, feedback);
    report = {{"kind", "text"}, {"layout", ratings.description}};
    add_summary(ratings.summary, report);
  }
  print_report(job.console, report, json);
}

}  // namespace rankfold
