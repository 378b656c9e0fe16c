#pragma once

#include <optional>

#include "models/method.hpp"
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
  SweepReporter(const Runtime& runtime, const Traits& traits, Count sweeps, const Path& log,
                const Progress& progress);

  /// Collective.
  void operator()(const Progress& progress) const;

 private:
  [[nodiscard]] std::string log_line(const SweepRecord& record) const;

  const Runtime& runtime_;
  const Traits& traits_;
  Count sweeps_;
  std::optional<File> log_;  ///< On rank 0.
};

/// "RMSE 0.7512, validation RMSE 0.8543"
std::string describe_errors(const Traits& traits, const SweepRecord& record);

/// Such as "RMSE 0.8512". For lists it gives the NDCG itself.
std::string describe_validation(Measure measure, double error);

}  // namespace rankfold
