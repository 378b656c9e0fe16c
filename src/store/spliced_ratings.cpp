#include "store/spliced_ratings.hpp"

#include <numeric>

#include "data/statistics.hpp"
#include "store/part_file.hpp"
#include "store/ratings_file.hpp"
#include "store/ratings_lookup.hpp"

namespace rankfold {
namespace {

/// The users that pass through memory at a time.
constexpr Count users_at_a_time = 256 * users_per_start;

/// An array of a file, or else so many rows of zeros.
SplicedArray array_or_zeros(const Hdf5Reader& file, bool is_there, const std::string& array,
                            ArrayShape shape) {
  if (is_there) return {file, array};
  return {shape, [shape](Range rows, void* out) {
            std::fill_n(static_cast<char*>(out), rows.size() * shape.row_bytes(), 0);
          }};
}

SplicedArray id_lengths_in(const Hdf5Reader& file) {
  return {{Element::u64, file.shape("users/counts").rows}, [file](Range rows, void* out) {
            std::vector<Count> offsets(rows.size() + 1);
            file.read("users/id_offsets", {rows.begin, rows.end + 1}, offsets.data());
            std::transform(offsets.begin() + 1, offsets.end(), offsets.begin(),
                           static_cast<Count*>(out), std::minus());
          }};
}

Count ratings_in(const Hdf5Reader& file) {
  return has_matrix(file) ? read_summary(file).ratings : 0;
}

SplicedArray items_in(const Hdf5Reader& file) {
  return {{Element::u32, ratings_in(file)}, [file](Range positions, void* out) {
            look_up_items(file, positions, static_cast<RowNumber*>(out));
          }};
}

SplicedArray values_in(const Hdf5Reader& file) {
  return {{Element::f32, ratings_in(file)}, [file](Range positions, void* out) {
            look_up_values(file, positions, static_cast<float*>(out));
          }};
}

SplicedArray times_in(const Hdf5Reader& file) {
  return {{Element::f64, ratings_in(file)}, [file](Range positions, void* out) {
            look_up_times(file, positions, static_cast<double*>(out));
          }};
}

std::vector<Count> counts_in(const SplicedArray& array, Range rows) {
  std::vector<Count> counts(rows.size());
  array.read(rows, counts.data());
  return counts;
}

/// Where a rank's `rows` begin and end, if each is as long as `lengths` says. Collective.
Range extent_of(const Communicator& comm, const SplicedArray& lengths, Range rows) {
  Count total = 0;
  for (Count i = 0; i * users_at_a_time < rows.size(); ++i) {
    const std::vector<Count> some = counts_in(lengths, rows.chunk(i, users_at_a_time));
    total = std::reduce(some.begin(), some.end(), total);
  }
  return comm.partition_of(total).range(comm.rank());
}

}  // namespace

SplicedRatings::SplicedRatings(const Communicator& comm, const Hdf5Reader& source,
                               const ChangedUsers& users)
    : provenance(read_provenance(source)),
      comm_(comm),
      source_(source),
      users_(users),
      id_bytes_(source, "users/id_bytes"),
      id_lengths_(id_lengths_in(source)),
      counts_(source, "users/counts"),
      lengths_(array_or_zeros(source, has_matrix(source), "users/counts",
                              {Element::u64, counts_.rows()})),
      items_(items_in(source)),
      values_(values_in(source)),
      times_(times_in(source)) {
  for (std::size_t i = 0; i < users.ids.size(); ++i) splice_user(i);
  summarise();
}

void SplicedRatings::splice_user(std::size_t i) {
  const std::string_view id = users_.ids[i];
  const Range old = old_rows_.emplace_back(place_of_id(source_, Side::users, id));
  if (old.empty()) {
    Count offset = 0;
    source_.read("users/id_offsets", {old.begin, old.begin + 1}, &offset);
    const Count length = id.size();
    id_bytes_.replace({offset, offset}, id.data(), length);
    id_lengths_.replace(old, &length, 1);
  }

  const Range now = users_.ratings.positions(i);
  const Count length = now.size();
  Count count = 0;
  Range positions;
  if (has_matrix(source_)) {
    positions = positions_of_users(source_, old);
  } else {
    source_.read("users/counts", old, &count);
  }
  count += length;
  counts_.replace(old, &count, 1);
  lengths_.replace(old, &length, 1);
  items_.replace(positions, users_.ratings.columns.data() + now.begin, length);
  values_.replace(positions, users_.ratings.values.floats.data() + now.begin, length);
  std::vector<double> times = users_.ratings.times.read(now);
  times.resize(length, NAN);
  times_.replace(positions, times.data(), length);
}

// The figures come from the values and times alone, and a fingerprint is a sum over any pieces.
void SplicedRatings::summarise() {
  const RatingSummary before = read_summary(source_);
  const Range own = comm_.share_of(counts_.rows());
  const Range positions = extent_of(comm_, lengths_, own);
  first_position_ = positions.begin;
  own_id_bytes_ = extent_of(comm_, id_lengths_, own);

  own_values_ = RatingValues::zeros({}, positions.size());
  parallel_chunks(positions.size(), users_at_a_time, [&](Range some, int) {
    values_.read({positions.begin + some.begin, positions.begin + some.end},
                 &own_values_.floats[some.begin]);
  });
  describe_values(comm_, own_values_, summary);
  TimeGrid grid = grid_of(before.times);
  own_times_ = read_times(grid += users_.ratings.times.grid(), positions,
                          [&](Range some, double* out) { times_.read(some, out); });
  summary.times = describe_times(comm_, own_times_, positions.size());

  std::array<Count, 2> fingerprints{
      fingerprint_of_items(read_dictionary(source_, comm_, Side::items).own_ids()), 0};
  Count position = positions.begin;
  Count id_byte = own_id_bytes_.begin;
  for (Count i = 0; i * users_at_a_time < own.size(); ++i) {
    const Range rows = own.chunk(i, users_at_a_time);
    std::ranges::transform(fingerprints,
                           fingerprints_at(rows, position, id_byte, position - positions.begin),
                           fingerprints.begin(), std::plus());
    Count user = rows.begin;
    for (const Count length : counts_in(lengths_, rows)) {
      if (user++ % users_per_start == 0) own_starts_.push_back(position);
      position += length;
    }
    for (const Count length : counts_in(id_lengths_, rows)) id_byte += length;
  }
  comm_.sum_in_place(fingerprints);
  summary.rows = {counts_.rows(), before.rows.items};
  summary.unrated = before.unrated;
  summary.times.fingerprint = fingerprints[1];
  summary.fingerprint = fingerprints[0] + fingerprints[1];
}

std::array<Count, 2> SplicedRatings::fingerprints_at(Range rows, Count position, Count id_byte,
                                                     Count own_position) const {
  IdList ids;
  for (const Count length : counts_in(id_lengths_, rows))
    ids.offsets.push_back(ids.offsets.back() + length);
  ids.bytes.resize(ids.offsets.back());
  id_bytes_.read({id_byte, id_byte + ids.bytes.size()}, ids.bytes.data());

  const std::vector<Count> lengths = counts_in(lengths_, rows);
  RatingMatrix matrix = empty_rows(rows);
  std::partial_sum(lengths.begin(), lengths.end(), matrix.offsets.begin() + 1);
  matrix.columns = Buffer<RowNumber>(matrix.size());
  items_.read({position, position + matrix.size()}, matrix.columns.data());
  matrix.values.levels = own_values_.levels;
  if (own_values_.levels.empty()) {
    matrix.values.floats = Buffer<float>({own_values_.floats.data() + own_position, matrix.size()});
  } else {
    matrix.values.codes = BitArray(matrix.size(), 8, [&](Range some, std::uint32_t* out) {
      own_values_.codes.read({own_position + some.begin, own_position + some.end}, out);
    });
  }
  matrix.times = RatingTimes(own_times_.grid(), matrix.size(),
                             [&](Count at) { return own_times_[own_position + at]; });
  return {fingerprint_of_users(ids, matrix),
          summary.has_times() ? fingerprint_of_times(matrix) : 0};
}

void SplicedRatings::write(Hdf5Writer& file, bool with_matrix) const {
  write_summary(file, summary, provenance);
  id_bytes_.write(file, comm_, "users/id_bytes");
  // Each rank has the end of each of its ids, and the first has the zero before them.
  const Range own = comm_.share_of(counts_.rows());
  Count offset = own_id_bytes_.begin;
  file.array("users/id_offsets", {Element::u64, counts_.rows() + 1},
             {comm_.is_root() ? 0 : own.begin + 1, own.end + 1}, [&](Range rows, void* out) {
               auto* next = static_cast<Count*>(out);
               if (rows.begin == 0) *next++ = 0;
               for (const Count length :
                    counts_in(id_lengths_, {std::max<Count>(rows.begin, 1) - 1, rows.end - 1}))
                 *next++ = offset += length;
             });
  counts_.write(file, comm_, "users/counts");

  file.copy(source_, "items/id_bytes");
  file.copy(source_, "items/id_offsets");
  const SplicedArray item_counts(source_.shape("items/counts"), [&](Range rows, void* out) {
    auto* counts = static_cast<Count*>(out);
    source_.read("items/counts", rows, counts);
    for (auto item = std::ranges::lower_bound(users_.arrivals, rows.begin);
         item != users_.arrivals.end() && *item < rows.end; ++item)
      ++counts[*item - rows.begin];
  });
  item_counts.write(file, comm_, "items/counts");
  if (!with_matrix) return;
  write_items(file, comm_, summary, own_values_.size(), [&](Range some, RowNumber* out) {
    items_.read({first_position_ + some.begin, first_position_ + some.end}, out);
  });
  write_times(file, comm_, own_times_, summary);
  write_values(file, comm_, own_values_);
  file.joined<Count>(starts_array, own_starts_);
}

void SplicedRatings::write_table(Hdf5Writer& file, const std::string& group, const TableSpec& table,
                                 const FactorTable* changed) const {
  const FactorTable zeros(table.shape, 1);
  for (const TableArray& stored : arrays_of(group, table)) {
    SplicedArray array(source_, stored.path);
    for (std::size_t i = 0; table.side == Side::users && i < old_rows_.size(); ++i) {
      if (changed == nullptr && !old_rows_[i].empty()) continue;
      array.replace(old_rows_[i], stored.of(changed != nullptr ? changed->row(i) : zeros.row(0)),
                    1);
    }
    array.write(file, comm_, stored.path);
  }
}

}  // namespace rankfold
