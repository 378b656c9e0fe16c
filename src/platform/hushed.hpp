#pragma once

#include "platform/runtime.hpp"

namespace rankfold {

/// A runtime that passes on only whether to stop, for work whose summary would bury the result.
class Hushed final : Listener {
 public:
  explicit Hushed(const Runtime& loud) : runtime(loud), notify_(loud.notify) {
    runtime.notify = Notifier(loud.comm, *this);
  }
  Hushed(const Hushed&) = delete;
  Hushed& operator=(const Hushed&) = delete;

  Runtime runtime;

 private:
  std::string stop_reason() override { return notify_.own_stop_reason(); }

  const Notifier& notify_;
};

}  // namespace rankfold
