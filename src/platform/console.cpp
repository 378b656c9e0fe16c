#include "platform/console.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

#include "core/error.hpp"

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

}  // namespace

void Console::say(std::string_view line) const {
  if (comm_.is_root()) put(fmt::format("{}{}\n", terminal_width() > 0 ? erase_line : "", line));
}

void Console::progress(double fraction, std::string_view text) const {
  if (quiet_ || !comm_.is_root()) return;
  const std::size_t width = terminal_width();
  if (width == 0) return say(text);
  constexpr std::size_t bar = 10;
  const std::string filled(static_cast<std::size_t>(std::clamp(fraction, 0.0, 1.0) * bar), '#');
  const std::string line = fmt::format("[{:<{}}] {}", filled, bar, text).substr(0, width - 1);
  // The cursor goes back to the start, so that a longer error message overwrites the bar.
  put(fmt::format("{}{}\r", erase_line, line));
}

void Console::result(std::string_view text) const {
  comm_.on_root([&] {
    if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() ||
        std::fflush(stdout) != 0) {
      fail("cannot write to standard output: {}", std::strerror(errno));
    }
  });
}

}  // namespace rankfold
