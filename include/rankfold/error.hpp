#pragma once

#include <stdexcept>
#include <string>

/// Marks what the shared library exports.
#define RANKFOLD_API __attribute__((visibility("default")))

namespace rankfold {

/// How a call ended. The values are the exit codes of the command.
enum class ExitCode {
  done = 0,
  failure = 1,    ///< Not the input's fault: a full disk, too little memory, an MPI error.
  bad_input = 2,  ///< Wrong usage or bad input.
  departs = 3,    ///< Only from the command `check`: new ratings are unlike the earlier ones.
  stopped = 75,   ///< Stopped early on request. Training into a file has left a checkpoint.
};

/// What every call throws, with the same code and message on every rank. The message names the
/// cause and, if there is one, the remedy.
class RANKFOLD_API Error : public std::runtime_error {
 public:
  Error(ExitCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  [[nodiscard]] ExitCode code() const { return code_; }

 private:
  ExitCode code_;
};

}  // namespace rankfold
