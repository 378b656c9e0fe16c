#include "training/positions.hpp"

namespace rankfold {

bool times_are_positions(const Communicator& comm, const Ratings& ratings) {
  const TimeSummary& times = ratings.summary.times;
  constexpr double longest_history = 1e8;
  if (!times.are_ordered() || times.present > longest_history) return false;
  if (ratings.provenance.has_positions) return true;
  if (times.earliest < 0 || times.earliest > 2 || times.per_second != 1) return false;

  const RatingMatrix& matrix = ratings.by_user;
  const auto users_where = [&](auto holds) {
    return comm.sum(parallel_sum(matrix.rows.size(), task_length / 16, [&](Range users) {
      Count count = 0;
      for (Count i = users.begin; i < users.end; ++i) {
        std::vector<double> own = matrix.times.read(matrix.positions(i));
        std::erase_if(own, [](double time) { return std::isnan(time); });
        std::ranges::sort(own);
        count += !own.empty() && holds(own) ? 1 : 0;
      }
      return count;
    }));
  };
  // A pair keeps only its last time, so a user's first may have gone.
  const Count early = users_where([&](const auto& own) {
    return own.front() <= times.earliest + 1 ||
           own.back() - times.earliest < 1.5 * static_cast<double>(own.size());
  });
  const Count tied =
      users_where([](const auto& own) { return std::ranges::adjacent_find(own) != own.end(); });
  return 2 * early > ratings.summary.rows.users && 10 * tied < early;
}

}  // namespace rankfold
