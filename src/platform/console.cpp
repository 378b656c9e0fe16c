#include "platform/console.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "platform/signals.hpp"

namespace rankfold {
namespace {

/// The width of standard error if that is a terminal, otherwise zero.
std::size_t terminal_width() {
  winsize size{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0) return 0;
  return size.ws_col > 0 ? size.ws_col : 80;
}

constexpr std::string_view erase_line = "\r\033[K";

void put(const std::string& text) { std::fputs(text.c_str(), stderr); }

void say(std::string_view line) {
  put(fmt::format("{}{}\n", terminal_width() > 0 ? erase_line : "", line));
}

}  // namespace

void Console::note(std::string_view heading, std::string_view text) {
  if (!quiet_) say(heading.empty() ? std::string(text) : fmt::format("{:<11} {}", heading, text));
}

void Console::warning(std::string_view text) { say(fmt::format("rankfold: {}", text)); }

void Console::progress(double fraction, std::string_view text) {
  if (quiet_) return;
  const std::size_t width = terminal_width();
  if (width == 0) return say(text);
  constexpr std::size_t bar = 10;
  const std::string filled(static_cast<std::size_t>(std::clamp(fraction, 0.0, 1.0) * bar), '#');
  const std::string line = fmt::format("[{:<{}}] {}", filled, bar, text).substr(0, width - 1);
  // The cursor goes back to the start, so that a longer error message overwrites the bar.
  put(fmt::format("{}{}\r", erase_line, line));
}

std::string Console::stop_reason() {
  const std::string_view signal = caught_signal();
  return signal.empty() ? "" : fmt::format("signal {}", signal);
}

}  // namespace rankfold
