#pragma once

#include <fmt/format.h>

#include <string>

#include "comm/communicator.hpp"
#include "rankfold/listener.hpp"

namespace rankfold {

/// Speaks to a call's listener. Every rank calls it alike, and only rank 0 is heard.
class Notifier {
 public:
  Notifier(const Communicator& comm, Listener& listener) : comm_(comm), listener_(&listener) {}

  template <class... Args>
  void note(fmt::format_string<Args...> format, Args&&... args) const {
    field({}, fmt::format(format, std::forward<Args>(args)...));
  }

  template <class... Args>
  void warn(fmt::format_string<Args...> format, Args&&... args) const {
    if (comm_.is_root()) listener_->warning(fmt::format(format, std::forward<Args>(args)...));
  }

  /// A note under a heading, as in the start-up summary.
  void field(std::string_view heading, std::string_view text) const {
    if (comm_.is_root()) listener_->note(heading, text);
  }

  void progress(double fraction, std::string_view text) const {
    if (comm_.is_root()) listener_->progress(fraction, text);
  }

  /// Why this rank's listener wants to stop; empty if it does not.
  [[nodiscard]] std::string own_stop_reason() const { return listener_->stop_reason(); }

  /// That of the lowest rank that has one. Collective.
  [[nodiscard]] std::string stop_reason() const {
    std::string reason = own_stop_reason();
    const Count first = comm_.min(Count(reason.empty() ? comm_.size() : comm_.rank()));
    if (std::cmp_less(first, comm_.size())) comm_.broadcast(reason, narrow<int>(first));
    return reason;
  }

 private:
  Communicator comm_;
  Listener* listener_;
};

}  // namespace rankfold
