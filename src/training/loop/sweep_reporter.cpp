#include "training/loop/sweep_reporter.hpp"

#include <fcntl.h>

#include <nlohmann/json.hpp>

#include "core/units.hpp"

namespace rankfold {

void SweepReporter::check_log(const Communicator& comm, Destination log) {
  if (log.path.empty()) return;
  const std::string kind = comm.from_root([&]() -> std::string {
    std::error_code ignored;
    if (std::filesystem::is_other(log.path, ignored)) return "stream";
    if (!std::filesystem::is_regular_file(log.path, ignored)) return "new";
    std::string head = R"({"sweep":)";
    const std::string expected = head;
    const std::size_t size = File(log.path, O_RDONLY).read_at(0, head);
    return size == 0 || (size == head.size() && head == expected) ? "log" : "other";
  });
  log.overwrite = log.overwrite || kind == "log";
  if (kind != "stream") check_destination(comm, log);
}

SweepReporter::SweepReporter(const Runtime& runtime, const Regimen& regimen, Count sweeps,
                             const Path& log, const Progress& progress)
    : runtime_(runtime), regimen_(regimen), sweeps_(sweeps) {
  runtime.comm.on_root([&] {
    if (log.empty()) return;
    const File& file = log_.emplace(log, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND);
    for (const SweepRecord& record : progress.curve) file.append(log_line(record));
  });
}

std::string SweepReporter::log_line(const SweepRecord& record) const {
  nlohmann::ordered_json line{{"sweep", record.sweep}};
  if (const auto noun = regimen_.stages.noun()) line[*noun] = record.stage + 1;
  line["seconds"] = record.seconds();
  line["objective"] = record.objective;
  line["training_error"] = record.training_error;
  if (record.validation_error) line["validation_error"] = *record.validation_error;
  if (record.validation_error && regimen_.measure == Measure::ndcg)
    line["validation_ndcg"] = 1 - *record.validation_error;
  line["compute_seconds"] = record.compute_seconds;
  line["exchange_seconds"] = record.exchange_seconds;
  line["io_seconds"] = record.io_seconds;
  line["bytes_exchanged"] = record.bytes_exchanged;
  return line.dump() + "\n";
}

void SweepReporter::tell(const Progress& progress, const std::string& learned) const {
  const SweepRecord& record = progress.curve.back();
  runtime_.comm.on_root([&] {
    if (log_) log_->append(log_line(record));
  });

  const Stages& stages = regimen_.stages;
  const Count total = stages.count() * sweeps_;
  const Count done = progress.stage * sweeps_ + progress.sweep;
  const auto recent =
      std::span(progress.curve).last(std::min<std::size_t>(progress.curve.size(), 8));
  double pace = 0;
  for (const SweepRecord& sweep : recent)
    pace += sweep.seconds() / static_cast<double>(recent.size());
  const auto noun = stages.noun();
  const std::string stage =
      noun ? fmt::format("{} {}/{} ", *noun, record.stage + 1, stages.count()) : "";
  runtime_.notify.progress(static_cast<double>(done) / static_cast<double>(total),
                           fmt::format("{}sweep {}/{}: {}, {} left", stage, record.sweep, sweeps_,
                                       describe_errors(regimen_, record),
                                       format_duration(pace * static_cast<double>(total - done))));
  if (!learned.empty()) runtime_.notify.field("Learned", learned);
}

std::string describe_errors(const Regimen& regimen, const SweepRecord& record) {
  std::string text = fmt::format("{} {:#.4g}", regimen.training_error, record.training_error);
  if (!record.validation_error) return text;
  return fmt::format("{}, validation {}", text,
                     describe_validation(regimen.measure, *record.validation_error));
}

std::string describe_validation(Measure measure, double error) {
  return measure == Measure::ndcg ? fmt::format("NDCG@10 {:#.4g}", 1 - error)
                                  : fmt::format("{} {:#.4g}", name_of(measure), error);
}

}  // namespace rankfold
