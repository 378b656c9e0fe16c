#pragma once

#include <optional>

#include "models/components.hpp"
#include "platform/files.hpp"
#include "platform/runtime.hpp"
#include "store/progress.hpp"

namespace rankfold {

/// Tells of each sweep: as progress for people, and as a line of JSON in a log.
class SweepReporter {
 public:
  /// Refuses a log that would replace another kind of file. An empty path means none. Collective.
  static void check_log(const Communicator& comm, Destination log);

  /// Starts the log afresh with the sweeps done so far, so that each is there once. Collective.
  SweepReporter(const Runtime& runtime, const Regimen& regimen, Count sweeps, const Path& log,
                const Progress& progress);

  /// After a sweep of the main method, with anything that it has finally `learned`. Collective.
  void tell(const Progress& progress, const std::string& learned) const;

  /// Before the first sweep of a stage.
  void announce(const Component& component) const {
    if (!component.heading.empty()) runtime_.notify.field(component.heading, component.note);
  }

 private:
  [[nodiscard]] std::string log_line(const SweepRecord& record) const;

  const Runtime& runtime_;
  const Regimen& regimen_;
  Count sweeps_;
  std::optional<File> log_;  ///< On rank 0.
};

/// "RMSE 0.7512, validation RMSE 0.8543"
std::string describe_errors(const Regimen& regimen, const SweepRecord& record);

/// Such as "RMSE 0.8512". For lists it gives the NDCG itself.
std::string describe_validation(Measure measure, double error);

}  // namespace rankfold
