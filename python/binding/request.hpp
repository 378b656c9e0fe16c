#pragma once

#include <chrono>
#include <functional>
#include <map>

#include "rankfold/rankfold.hpp"
#include "results.hpp"

namespace rankfold::python {

/// One call from Python: its options, inputs and results, and the way back to Python while it runs
/// without the GIL.
class Request {
 public:
  /// Each input is a list of paths or a reader as in rankfold/_frames.py, with its format.
  /// `listener` is as in rankfold/_progress.py.
  Request(const py::dict& options, const py::dict& inputs, py::object listener,
          const py::tuple& unwanted);
  Request(const Request&) = delete;
  Request& operator=(const Request&) = delete;

  /// Runs `work` without the GIL. If Python code has raised an exception meanwhile, as it does for
  /// Ctrl-C, that is thrown in place of the library's Error.
  template <class Work>
  auto run(Work work) {
    if constexpr (std::is_void_v<std::invoke_result_t<Work>>) {
      run_unlocked(work);
    } else {
      std::vector<std::invoke_result_t<Work>> result;
      run_unlocked([&] { result.push_back(work()); });
      return std::move(result.front());
    }
  }

  /// Runs Python code from within run().
  void call_back(const std::function<void()>& work);

  template <class Kind = Options>
  [[nodiscard]] Kind options() const {
    Kind given;
    static_cast<Options&>(given) = options_;
    return given;
  }

  [[nodiscard]] std::optional<Input> input(const std::string& name) const {
    return inputs_.contains(name) ? std::optional(inputs_.at(name)) : std::nullopt;
  }

  /// An input that the call cannot do without.
  [[nodiscard]] Input main_input() const { return inputs_.at("main"); }

  /// Settings whose listener speaks to whichever request runs on its thread.
  [[nodiscard]] ContextOptions context_options() const;

  KeptTables tables;

 private:
  class Relay;

  void run_unlocked(const std::function<void()>& work);

  Options options_;
  std::map<std::string, Input> inputs_;
  std::vector<std::unique_ptr<FrameReader>> readers_;
  py::object listener_;
  bool is_quiet_;
  std::exception_ptr raised_;
  std::chrono::steady_clock::time_point last_look_;  ///< For signals.
};

Options options_from(const py::handle& texts);

}  // namespace rankfold::python
