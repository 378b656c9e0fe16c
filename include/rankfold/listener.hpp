#pragma once

#include <string>
#include <string_view>

namespace rankfold {

/// Hears what a call has to say, on the thread that made the call. It must not call the library. An
/// exception from it ends the call on all ranks.
class Listener {
 public:
  virtual ~Listener() = default;

  // Only rank 0 gets these four.

  /// A line of the summary, such as "Data" and "1,000 ratings from 1 to 5". A heading may be empty.
  virtual void note(std::string_view /*heading*/, std::string_view /*text*/) {}

  /// Something that the user should know even of a quiet run.
  virtual void warning(std::string_view /*text*/) {}

  /// Training has done `fraction` of its sweeps.
  virtual void progress(double /*fraction*/, std::string_view /*text*/) {}

  /// Rank 0 has read `fraction` of its share of a large input.
  virtual void reading(double /*fraction*/, std::string_view /*text*/) {}

  /// Why the call should stop, or nothing. Every rank is asked, after each sweep and each batch of
  /// results, and one reason is enough. The call then throws an Error with ExitCode::stopped, after
  /// a checkpoint if it trains into a file.
  virtual std::string stop_reason() { return {}; }

  /// Whether to give up at once, with ExitCode::stopped. Every rank is asked very often, but not
  /// from the first sweep until the model is written, since that work should end in a checkpoint.
  virtual bool is_interrupted() { return false; }
};

}  // namespace rankfold
