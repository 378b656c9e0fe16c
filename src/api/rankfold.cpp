#include "rankfold/rankfold.hpp"

#include <cmath>

#include "comm/native.hpp"
#include "comm/router.hpp"
#include "core/error.hpp"
#include "core/id_table.hpp"
#include "core/parallel.hpp"
#include "data/ratings_builder.hpp"
#include "kernels/instruction_set.hpp"
#include "tasks/train.hpp"

namespace rankfold {
namespace {

/// What the text reader would refuse, so that every model can be exported and read back.
void check(const Rating& rating, Feedback feedback, int rank, Count index) {
  using namespace std::string_view_literals;
  for (const std::string_view id : {rating.user, rating.item}) {
    if (id.empty() || id.size() > max_id_bytes ||
        id.find_first_of("\r\n\0"sv) != std::string_view::npos) {
      refuse("rating {} of rank {}: an id must be 1 to {} bytes without line breaks", index, rank,
             max_id_bytes);
    }
  }
  if (std::abs(rating.value) > max_rating || (feedback == Feedback::counts && rating.value < 0)) {
    refuse("rating {} of rank {}: the value {} is out of range", index, rank, rating.value);
  }
}

LoadedRatings collect(const Communicator& comm, std::span<const Rating> ratings,
                      Feedback feedback) {
  RatingsBuilder builder(comm);
  Count missing = 0;
  in_rounds(comm, ratings.size(), 4 * round_length(comm), [&](Range chunk) {
    PerSide<IdTable> ids;
    RatingBatch batch;
    comm.agree([&] {
      for (Count i = chunk.begin; i < chunk.end; ++i) {
        const Rating& rating = ratings[i];
        check(rating, feedback, comm.rank(), i);
        if (std::isnan(rating.value)) continue;
        // Adding zero turns −0 into 0.
        batch.entries.push_back(
            {ids.users.intern(rating.user), ids.items.intern(rating.item), rating.value + 0.0F});
      }
    });
    missing += chunk.size() - batch.entries.size();
    batch.ids = {ids.users.take(), ids.items.take()};
    builder.add(batch);
  });
  LoadedRatings loaded{std::move(builder).finish(
                           feedback == Feedback::counts ? Repeats::add_up : Repeats::last_stands),
                       "the program's memory"};
  loaded.summary.missing = comm.sum(missing);
  if (loaded.summary.ratings == 0) refuse("no rank passed any ratings");
  return loaded;
}

}  // namespace

Outcome train(MPI_Comm comm, std::span<const Rating> ratings, const std::filesystem::path& model,
              std::map<std::string, std::string> options) {
  Outcome outcome;
  try {
    with_communicator(comm, [&](const Communicator& ranks) {
      const ThreadCountScope threads(1);
      const kernels::InstructionSetScope instructions(kernels::current_instruction_set());
      const Job job(ranks, options);
      const auto load = [&](Feedback feedback) { return collect(ranks, ratings, feedback); };
      const auto [data, progress] =
          train(job, {{}, {model, take_flag(options, "overwrite")}, options, load});
      outcome = {true, data.rows.users, data.rows.items, data.ratings, progress.curve.size()};
    });
  } catch (const Error& error) {
    if (error.code() != ExitCode::stopped) throw;
  }
  return outcome;
}

}  // namespace rankfold
