#pragma once

#include <exception>

#include "rankfold/listener.hpp"

namespace rankfold {

/// It is no Error, so that nothing on its way up takes it for a fault of some file.
struct Interrupted : std::exception {
  [[nodiscard]] const char* what() const noexcept override { return "interrupted"; }
};

/// While it lives, the work of this thread has this listener, however deep inside a call it is.
class Attention {
 public:
  /// Without one, the work goes on undisturbed.
  explicit Attention(Listener* listener);
  Attention(const Attention&) = delete;
  Attention& operator=(const Attention&) = delete;
  ~Attention();

  /// Throws Interrupted if the listener says so. Each parallel_for() begins with it.
  static void heed();

  static void note_reading(double fraction, std::string_view text);

 private:
  Listener* previous_;
};

}  // namespace rankfold
