#include "tasks/data.hpp"
#include "tasks/messages.hpp"

namespace rankfold {

void prepare(const Job& job, const RatingsInput& input, const Destination& output,
             Feedback feedback) {
  check_destination(job.comm, output);
  const JobLock lock(job.comm, output.path);
  const LoadedRatings ratings = load_ratings(job.comm, input, feedback);
  note_input(job.console, ratings);
  write_prepared(job.comm, output, ratings);
  job.console.field("Wrote", output.path.string());
}

}  // namespace rankfold
