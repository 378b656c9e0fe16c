#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

#include "comm/communicator.hpp"

namespace rankfold {

/// What the user reads. Every rank calls it alike, and only rank 0 speaks.
class Console {
 public:
  Console(const Communicator& comm, bool quiet) : comm_(comm), quiet_(quiet) {}

  /// A line on standard error that --quiet hides.
  template <class... Args>
  void note(fmt::format_string<Args...> format, Args&&... args) const {
    if (!quiet_) say(fmt::format(format, std::forward<Args>(args)...));
  }

  /// A line on standard error that is always shown.
  template <class... Args>
  void warn(fmt::format_string<Args...> format, Args&&... args) const {
    say("rankfold: " + fmt::format(format, std::forward<Args>(args)...));
  }

  /// A note under a heading, as in the start-up summary.
  void field(std::string_view heading, std::string_view text) const {
    note("{:<11} {}", heading, text);
  }

  /// A bar that replaces the last one on a terminal, or a plain line in a log.
  void progress(double fraction, std::string_view text) const;

  /// Writes a result to standard output, and throws if that fails. Collective.
  void result(std::string_view text) const;

 private:
  void say(std::string_view line) const;

  Communicator comm_;
  bool quiet_;
};

}  // namespace rankfold
