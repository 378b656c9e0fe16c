#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace rankfold::text {

using Cells = std::span<const std::string_view>;

/// The separator that stands for any run of spaces and tabs.
inline constexpr std::string_view blanks = " ";

/// Cuts lines into cells, and takes the blanks and quotes off each.
class CellSplitter {
 public:
  /// With an empty separator, the whole line is one cell.
  explicit CellSplitter(std::string_view separator = {}) : separator_(separator) {}

  /// False if the line's quotes are broken; fault() then says how.
  bool split(std::string_view line);

  /// Valid while the line is, until the next split().
  [[nodiscard]] Cells cells() const { return cells_; }
  [[nodiscard]] std::string_view fault() const { return fault_; }

 private:
  void skip_padding(std::string_view& rest) const;
  [[nodiscard]] std::size_t find_separator(std::string_view rest) const;
  void take_bare(std::string_view& rest);
  bool take_quoted(std::string_view& rest);

  std::string separator_;
  std::vector<std::string_view> cells_;
  std::string unquoted_;
  std::string_view fault_;
};

/// The number of cells up to the last one that is not empty.
template <class Strings>
std::size_t filled_width(const Strings& cells) {
  std::size_t width = cells.size();
  while (width > 0 && cells[width - 1].empty()) --width;
  return width;
}

/// A cell as a message shows it: in quotes, shortened, and with control characters escaped.
std::string shown(std::string_view cell);

}  // namespace rankfold::text
