#pragma once

#include <memory>

#include "data/matrix_assembler.hpp"
#include "data/packing/waiting_ratings.hpp"

namespace rankfold {

/// Collects any number of ratings into a packed matrix, which is never whole in its plain form.
///
/// The rows are cut into windows. One window after the other is assembled, and packed once it has
/// all its ratings. Those that come before their turn wait on the shelf of their window.
class PackingAssembler final : public Assembler {
 public:
  /// As for MatrixAssembler. If the ratings will come range after range of rows, `breaks` has the
  /// rows where those begin, and none need wait.
  PackingAssembler(Range rows, std::span<const Count> counts, const std::vector<float>& levels,
                   const TimeGrid& grid, MergeRule rule, std::span<const Count> breaks = {});

  /// The ratings in a window, out of so many, where a rank has so many threads and so much memory.
  static Count window_length(Count ratings, Count threads, Count memory);

  void place(std::span<const Entry> entries, std::span<const double> times) override;

  RatingMatrix finish() &&;

 private:
  struct Window {
    Range rows;
    Range positions;  ///< Before any repeats are merged.
  };

  void cut_windows(std::span<const Count> breaks);
  void open_window();
  void close_window();

  RatingMatrix matrix_;  ///< Its offsets are final up to the open window.
  MergeRule rule_;
  std::vector<Window> windows_;
  Buffer<std::uint8_t> window_of_;  ///< For each row, if there are several.
  WaitingRatings waiting_{0};
  std::size_t open_ = 0;
  std::unique_ptr<MatrixAssembler> assembler_;  ///< Of the open window,
  Count placed_ = 0;                            ///< and how many ratings it has.
};

}  // namespace rankfold
