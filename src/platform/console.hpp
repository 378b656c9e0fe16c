#pragma once

#include <string>
#include <string_view>

#include "rankfold/listener.hpp"

namespace rankfold {

/// The listener of a terminal or a log. It writes to standard error, and asks to stop once a
/// signal has been caught.
class Console final : public Listener {
 public:
  /// A quiet console shows only warnings.
  explicit Console(bool quiet) : quiet_(quiet) {}

  void note(std::string_view heading, std::string_view text) override;
  void warning(std::string_view text) override;

  /// A bar that replaces the last one on a terminal, or a plain line in a log.
  void progress(double fraction, std::string_view text) override;

  std::string stop_reason() override;

 private:
  bool quiet_;
};

}  // namespace rankfold
