#include "data/row_lengths.hpp"

#include <bit>

namespace rankfold {
namespace {

/// Lengths fall in one class if their leading four bits agree: eight classes to a doubling.
constexpr std::size_t class_of(Count length) {
  const std::size_t dropped = std::max<std::size_t>(std::bit_width(length), 4) - 4;
  return 8 * dropped + (length >> dropped);
}

}  // namespace

RowLengths lengths_of(const Communicator& comm, std::span<const Count> counts) {
  constexpr std::size_t classes = class_of(~Count{0}) + 1;
  std::vector<Count> rows(classes);
  std::vector<Count> ratings(classes);
  std::vector<Count> longest(classes);
  for (const Count count : counts) {
    const std::size_t index = class_of(count);
    rows[index] += 1;
    ratings[index] += count;
    longest[index] = std::max(longest[index], count);
  }
  comm.sum_in_place(rows);
  comm.sum_in_place(ratings);
  comm.max_in_place(longest);

  RowLengths lengths;
  for (std::size_t index = 0; index < classes; ++index) {
    if (ratings[index] == 0) continue;
    lengths.push_back(
        {longest[index], static_cast<double>(rows[index]), static_cast<double>(ratings[index])});
  }
  return lengths;
}

}  // namespace rankfold
