#include "inference/fold_in/user_fit.hpp"

#include <cmath>
#include <numeric>

#include "core/error.hpp"
#include "exchange/row_updater.hpp"
#include "inference/fold_in/new_rows.hpp"
#include "inference/renumbered.hpp"

namespace rankfold {
namespace {

constexpr Count largest_slice_bytes = Count{128} << 20U;

RatingSlice slice_of(const RatingMatrix& ratings, Range users) {
  const Range positions = ratings.positions(users);
  Count bound = 0;
  for (Count i = users.begin; i < users.end; ++i) {
    if (const Range own = ratings.positions(i); !own.empty())
      bound = std::max<Count>(bound, ratings.columns[own.end - 1] + Count{1});
  }
  Renumbering items = renumbered(ratings.columns_at(positions), bound);
  RatingMatrix matrix{.rows = {0, users.size()}, .columns = Buffer<RowNumber>(items.index)};
  for (Count i = users.begin; i < users.end; ++i)
    matrix.offsets.push_back(ratings.offsets[i + 1] - positions.begin);
  matrix.values.floats = Buffer<float>(positions.size());
  ratings.values.read(positions, matrix.values.floats.data());
  matrix.times = RatingTimes(ratings.times.grid(), positions.size(),
                             [&](Count at) { return ratings.times[positions.begin + at]; });
  return {users, std::move(items.distinct), std::move(matrix)};
}

/// The same users, with every item.
RatingSlice with_all_items(RatingSlice slice, Count items) {
  for (RowNumber& column : slice.ratings.columns) column = slice.items[column];
  slice.items.resize(slice.users.empty() ? 0 : items);
  std::iota(slice.items.begin(), slice.items.end(), 0);
  return slice;
}

/// A part with only the slice's users and items, all on this rank. Items keep their order, and so
/// do the terms of every sum.
Part small_part(const Runtime& runtime, const TrainedModel& model, std::size_t index,
                const RatingSlice& slice, std::span<const RowNumber> rows,
                const NewRows& newcomers) {
  Renumbering users(rows);
  std::erase(users.distinct, no_row);
  Part part{.numbers = model.parts->numbers(index)};
  for (const TableSpec& spec : model.specs[index].tables) {
    const std::size_t t = part.tables.size();
    if (spec.is_by_feature) {
      part.tables.emplace_back();
      continue;
    }
    const bool of_items = spec.side == Side::items;
    const FactorTable stored =
        model.parts->rows(runtime, {index, t}, of_items ? slice.items : users.distinct);
    Factors& table = part.tables.emplace_back(
        spec.shape, Partition({0, of_items ? slice.items.size() : rows.size()}), 0);
    for (std::size_t i = 0; i < table.size(); ++i) {
      if (of_items || rows[i] != no_row)
        table.set_row(i, stored.row(of_items ? i : users.index[i]));
    }
  }
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (rows[i] == no_row) newcomers.start(slice.users.begin + i, part, i);
  }
  return part;
}

}  // namespace

void check_scale(const TrainedModel& model, double lowest, double highest,
                 const std::string& name) {
  const RatingSummary& old = model.record.trained_on;
  const double slack = (old.highest - old.lowest) / 2;
  if (model.takes_counts() || (lowest >= old.lowest - slack && highest <= old.highest + slack))
    return;
  refuse(
      "{} has ratings from {:g} to {:g}, but the model was trained on {:g} to {:g}; use the same "
      "scale",
      name, lowest, highest, old.lowest, old.highest);
}

void check_fit(const Method& method, Side side, RowLoss loss) {
  if (std::isfinite(loss.data + loss.penalty)) return;
  fail(
      "some of the {} could not be fitted to their ratings; check the ratings' size, or train "
      "again and {}",
      name_of(side), method.regimen.advice);
}

std::vector<Footing> footing_of(const Communicator& comm, const TrainedModel& model,
                                std::span<const RowNumber> items) {
  const std::vector<bool> is_new = model.known.are_new(comm, Side::items, items);
  std::vector<Footing> footings(items.size());
  parallel_steps(items.size(), [&](Count i) {
    const bool is_folded = std::ranges::binary_search(model.record.folded_items, items[i]);
    footings[i] = is_new[i]   ? Footing::no_ratings
                  : is_folded ? Footing::folded_in
                              : Footing::trained;
  });
  return footings;
}

Footing FootedRatings::best(std::size_t i) const {
  const auto own = std::span(footings).subspan(matrix.offsets[i], matrix.positions(i).size());
  return own.empty() ? Footing::no_ratings : std::ranges::max(own);
}

RatingMatrix users_to_fit(const TrainedModel& model, const FootedRatings& all,
                          const FootedRatings& fresh) {
  Buffer<bool> is_fitted(all.matrix.rows.size());
  parallel_rows(fresh.matrix, [&](Range run, int) {
    for (Count i = run.begin; i < run.end; ++i)
      is_fitted[i] = fresh.best(i) != Footing::no_ratings && fresh.best(i) >= all.best(i);
  });
  return all.matrix.filtered([&](const Entry& entry, Count at) {
    return is_fitted[entry.row - all.matrix.rows.begin] && all.counts(model, at);
  });
}

void in_slices(const Runtime& runtime, const RatingMatrix& ratings, Count row_bytes,
               const std::function<void(RatingSlice)>& visit) {
  const Count limit =
      std::max(Count{4096},
               std::min(runtime.budget() / 2, largest_slice_bytes * thread_count()) / row_bytes);
  std::vector<Range> runs = cut_by_work(ratings, {0, ratings.rows.size()}, limit, 1);
  runs.resize(runtime.comm.max(Count{runs.size()}));
  for (const Range run : runs) visit(slice_of(ratings, run));
}

FactorTable fit_users(const Runtime& runtime, const TrainedModel& model, std::size_t index,
                      const RatingMatrix& ratings, std::span<const RowNumber> rows,
                      const RatingMatrix* features) {
  const NewRows newcomers(runtime, model, index, Side::users, features);
  const Method& method = model.specs[index].method;
  const std::vector<TableSpec>& specs = model.specs[index].tables;
  if (method.counting() != nullptr) return {table_of(specs, Side::users).shape, rows.size()};
  Count row_bytes = 0;
  for (const TableSpec& spec : specs) row_bytes += spec.shape.bytes();

  FactorTable fitted(table_of(specs, Side::users).shape, rows.size());
  in_slices(runtime, ratings, row_bytes, [&](RatingSlice slice) {
    if (!method.fits_users_from_their_items(model.parts->numbers(index)))
      slice = with_all_items(std::move(slice), model.known.size(Side::items));
    Part part = small_part(runtime, model, index, slice,
                           rows.subspan(slice.users.begin, slice.users.size()), newcomers);
    if (slice.ratings.size() > 0) {
      // Waking other threads would take longer than fitting one user.
      const ThreadCountScope threads(slice.users.size() > 1 ? thread_count() : 1);
      const RatingMatrix none = empty_rows(slice.ratings.rows);
      Engine engine(Communicator::alone(), {{&slice.ratings}, RatingView{&none}.transposed()},
                    {part[Side::users].partition(), part[Side::items].partition()},
                    model.components.half_sweeps(true), {runtime.budget()});
      check_fit(method, Side::users,
                method.fit_rows(engine, Side::users, part, model.specs[index].number));
    }
    for (Count i = 0; i < slice.users.size(); ++i)
      fitted.set_row(slice.users.begin + i, part[Side::users].row(i));
  });
  return fitted;
}

}  // namespace rankfold
