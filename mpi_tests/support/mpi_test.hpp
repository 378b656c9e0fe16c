#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <string>

#include "comm/communicator.hpp"
#include "platform/files.hpp"

namespace rankfold::test {

/// All ranks of the test run.
const Communicator& world();

/// Runs `work` on every rank with a communicator of that rank alone.
void alone(const std::function<void(const Communicator&)>& work);

/// Runs `work` on all ranks with the usual message cap, and with one of 5 bytes.
void with_each_cap(const std::function<void(const Communicator&)>& work);

/// The message of the Error that `work` throws; empty if it throws none.
std::string error_of(const std::function<void()>& work);

std::string read_file(const Path& path);

/// A folder that all ranks share for one test. Every member is collective.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  Path operator/(const Path& name) const { return folder_ / name; }

  /// Creates a file, with the folders above it, and returns its path.
  Path write(const Path& name, std::string_view bytes) const;

 private:
  Path folder_;
};

}  // namespace rankfold::test
