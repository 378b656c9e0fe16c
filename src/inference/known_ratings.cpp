#include "inference/known_ratings.hpp"

#include "comm/router.hpp"
#include "data/statistics.hpp"
#include "store/ratings_file.hpp"
#include "store/ratings_lookup.hpp"

namespace rankfold {
namespace {

/// A look-up in the file takes as long as loading about so many rows.
constexpr Count rows_per_look_up = 128;

RatingMatrix fetched_rows(const Communicator& comm, const Ratings& ratings,
                          std::span<const RowNumber> users) {
  const Partition& owners = ratings.ids.users.rows();
  const auto owner = [&](std::size_t i) {
    return users[i] == no_row ? comm.rank() : owners.owner(users[i]);
  };
  bool has_foreign = false;
  for (std::size_t i = 0; i < users.size(); ++i) has_foreign |= owner(i) != comm.rank();
  if (!comm.any(has_foreign)) return picked_rows(ratings.by_user, users);

  const Router there(comm, users.size(), owner);
  const RatingMatrix asked =
      picked_rows(ratings.by_user, there.send([&](std::size_t i) { return users[i]; }));
  const auto places = there.send([](std::size_t i) { return static_cast<RowNumber>(i); });
  const Buffer<Count> sizes = there.reply([&](std::size_t j) { return asked.positions(j).size(); });
  const Buffer<Entry> entries = asked.entries({0, asked.size()});
  const Router back(comm, entries.size(),
                    [&](std::size_t at) { return there.arrivals().owner(entries[at].row); });
  const bool has_times = ratings.summary.has_times();
  MatrixAssembler assembler({0, users.size()}, sizes, {}, grid_of(ratings.summary.times));
  const Buffer<Entry> arrived = back.send([&](std::size_t at) {
    return Entry{places[entries[at].row], entries[at].column, entries[at].value};
  });
  assembler.place(arrived, has_times ? back.send([&](std::size_t at) { return asked.times[at]; })
                                     : Buffer<double>());
  return std::move(assembler).finish(Repeats::keep);
}

}  // namespace

KnownRatings::KnownRatings(std::shared_ptr<const Ratings> ratings, bool has_matrix)
    : ratings_(std::move(ratings)), has_matrix_(has_matrix) {
  if (has_matrix) return;
  ratings_ = std::make_shared<Ratings>(Ratings{.ids = ratings_->ids,
                                               .by_user = empty_rows(ratings_->by_user.rows),
                                               .summary = ratings_->summary,
                                               .provenance = ratings_->provenance,
                                               .features = ratings_->features});
}

KnownRatings::KnownRatings(const Hdf5Reader& file, Cache& cache)
    : file_(file),
      cache_(&cache),
      loaded_(std::make_shared<Ratings>(read_description(file))),
      ratings_(loaded_),
      has_matrix_(rankfold::has_matrix(file)) {}

bool KnownRatings::looks_up(const Communicator& comm, Piece& piece, Count count, Count size) const {
  return file_ && !piece.loading.is_done(comm) &&
         !piece.look_ups.exceeds(comm, count, size / rows_per_look_up);
}

const Dictionary& KnownRatings::ids(const Communicator& comm, Side side) const {
  if (file_) {
    ids_[side].loading.ensure(comm, [&] {
      const IdList& own = (loaded_->ids[side] = read_dictionary(*file_, comm, side)).own_ids();
      cache_->pin(own.bytes.size() + 2 * sizeof(Count) * own.size());
    });
  }
  return ratings_->ids[side];
}

const Dictionary& KnownRatings::feature_names(const Communicator& comm, Side side) const {
  if (file_) {
    features_[side].ensure(comm, [&] {
      loaded_->features[side] =
          std::make_shared<Features>(Features{.names = read_feature_names(*file_, comm, side)});
    });
  }
  return ratings_->features[side]->names;
}

const Ratings& KnownRatings::whole(const Communicator& comm) const {
  if (!file_) return *ratings_;
  for (const Side side : both_sides) {
    std::ignore = ids(comm, side);
    if (summary().features[side].count > 0) std::ignore = feature_names(comm, side);
  }
  matrix_.loading.ensure(comm, [&] {
    loaded_->by_user = empty_rows(loaded_->ids.users.own());
    if (has_matrix_) read_matrix(*file_, comm, *loaded_);
    for (const std::string& array : file_->arrays()) {
      const ArrayShape shape = file_->shape(array);
      if (array.starts_with("ratings/")) cache_->pin(shape.rows * shape.row_bytes() / comm.size());
    }
  });
  return *ratings_;
}

Buffer<RowNumber> KnownRatings::find(const Communicator& comm, Side side,
                                     const IdList& wanted) const {
  if (file_ && looks_up(comm, ids_[side], wanted.size(), size(side)))
    return listed(wanted.size(), [&](Count i) { return look_up_id(*file_, side, wanted[i]); });
  const Dictionary& dictionary = ids(comm, side);
  if (comm.size() == 1) return dictionary.find(comm, wanted);
  Buffer<RowNumber> rows(wanted.size());
  in_rounds(comm, rows.size(), round_length(comm), [&](Range chunk) {
    std::ranges::copy(dictionary.find(comm, slice(wanted, chunk)), rows.data() + chunk.begin);
  });
  return rows;
}

std::vector<bool> KnownRatings::are_new(const Communicator& comm, Side side,
                                        std::span<const RowNumber> rows) const {
  std::vector<bool> is_new;
  for (const RowNumber row : rows) is_new.push_back(row == no_row);
  if (summary().unrated[side] == 0) return is_new;
  const Buffer<Count> counts = counts_of(comm, side, rows);
  for (std::size_t i = 0; i < rows.size(); ++i) is_new[i] = counts[i] == 0;
  return is_new;
}

Buffer<Count> KnownRatings::counts_of(const Communicator& comm, Side side,
                                      std::span<const RowNumber> rows) const {
  const Dictionary& all = ids(comm, side);
  return ask_owners(
      comm, rows,
      [&](RowNumber row) { return row == no_row ? comm.rank() : all.rows().owner(row); },
      [&](RowNumber row) { return row == no_row ? 0 : all.own_counts()[row - all.own().begin]; });
}

IdList KnownRatings::ids_of(const Communicator& comm, Side side,
                            std::span<const RowNumber> rows) const {
  if (file_ && looks_up(comm, ids_[side], rows.size(), size(side)))
    return look_up_rows(*file_, side, rows);
  return ids(comm, side).ids_of(comm, rows);
}

RatingMatrix KnownRatings::ratings_of(const Communicator& comm,
                                      std::span<const RowNumber> users) const {
  const Count wanted = users.size() - std::ranges::count(users, no_row);
  if (!has_matrix_ || !comm.any(wanted > 0)) return empty_rows({0, users.size()});
  if (file_ && has_row_starts(*file_) && looks_up(comm, matrix_, wanted, size(Side::users)))
    return look_up_ratings(*file_, users);
  return fetched_rows(comm, whole(comm), users);
}

}  // namespace rankfold
