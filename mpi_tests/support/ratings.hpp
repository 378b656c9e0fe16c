#pragma once

#include <string>

#include "core/id_table.hpp"
#include "core/random.hpp"
#include "data/building/ratings_builder.hpp"

namespace rankfold::test {

struct Line {
  std::string user;
  std::string item;
  float value;
  double time = NAN;
};

/// The same lines on every rank.
inline std::vector<Line> draw_lines(std::uint64_t seed, Count count, Count users, Count items,
                                    Count levels) {
  Random random({.seed = seed});
  std::vector<Line> lines(count);
  for (Line& line : lines) {
    line = {"user " + std::to_string(random.below(users)), std::to_string(random.below(items)),
            static_cast<float>(random.below(levels))};
  }
  return lines;
}

/// Each rank adds its share, in three batches.
inline Ratings build(const Communicator& comm, std::span<const Line> lines,
                     Repeats repeats = Repeats::last_stands) {
  RatingsBuilder builder(comm);
  for (Count piece = 0; piece < 3; ++piece) {
    const Range range = comm.share_of(lines.size()).share(piece, 3);
    PerSide<IdTable> ids;
    RatingBatch batch;
    for (const Line& line : lines.subspan(range.begin, range.size())) {
      batch.entries.push_back(
          {ids.users.intern(line.user), ids.items.intern(line.item), line.value});
      batch.times.push_back(line.time);
    }
    batch.ids = {ids.users.take(), ids.items.take()};
    builder.add(batch);
  }
  return std::move(builder).finish(repeats);
}

}  // namespace rankfold::test
