#include "store/ratings_lookup.hpp"

#include <numeric>

#include "core/hash.hpp"
#include "store/packed_array.hpp"

namespace rankfold {
namespace {

IdList ids_at(const Hdf5Reader& file, Side side, Range rows) {
  const std::string group(name_of(side));
  IdList ids;
  ids.offsets.resize(rows.size() + 1);
  file.read(group + "/id_offsets", {rows.begin, rows.end + 1}, ids.offsets.data());
  const Range bytes{ids.offsets.front(), ids.offsets.back()};
  ids.bytes.resize(bytes.size());
  file.read(group + "/id_bytes", bytes, ids.bytes.data());
  for (Count& offset : ids.offsets) offset -= bytes.begin;
  return ids;
}

}  // namespace

// Rows are in the order of their ids' buckets, which are spread evenly. So the bucket says about
// where to look, and two or three windows find an id among millions.
Range place_of_id(const Hdf5Reader& file, Side side, std::string_view id) {
  constexpr Count window = 128;
  const auto key_of = [](std::string_view text) { return std::pair(bucket_of(text), text); };
  const auto key = key_of(id);
  Range rows{0, file.shape(std::string(name_of(side)) + "/counts").rows};
  Range buckets{0, bucket_count};
  while (!rows.empty()) {
    const Count guess = rows.size() * (2 * (key.first - buckets.begin) + 1) / (2 * buckets.size());
    const Count first = rows.begin + guess - std::min(guess, window / 2);
    const Range seen = rows.within({first, first + window});
    const IdList ids = ids_at(file, side, seen);
    if (const auto lowest = key_of(ids[0]); key < lowest) {
      rows.end = seen.begin;
      buckets.end = lowest.first + 1;
    } else if (const auto highest = key_of(ids[ids.size() - 1]); highest < key) {
      rows.begin = seen.end;
      buckets.begin = highest.first;
    } else {
      std::size_t i = 0;
      while (key_of(ids[i]) < key) ++i;
      return {seen.begin + i, seen.begin + i + (ids[i] == id ? 1 : 0)};
    }
  }
  return rows;
}

RowNumber look_up_id(const Hdf5Reader& file, Side side, std::string_view id) {
  const Range place = place_of_id(file, side, id);
  return place.empty() ? no_row : place.begin;
}

IdList look_up_rows(const Hdf5Reader& file, Side side, std::span<const RowNumber> rows) {
  IdList ids;
  for (const Count row : rows) ids.push_back(ids_at(file, side, {row, row + 1})[0]);
  return ids;
}

void write_row_starts(Hdf5Writer& file, const Communicator& comm, const RatingMatrix& by_user) {
  const Count before = comm.partition_of(by_user.size()).range(comm.rank()).begin;
  std::vector<Count> starts;
  for (Count user = round_up(by_user.rows.begin, users_per_start); user < by_user.rows.end;
       user += users_per_start)
    starts.push_back(before + by_user.offsets[user - by_user.rows.begin]);
  file.joined<Count>(starts_array, starts);
}

bool has_row_starts(const Hdf5Reader& file) { return file.has(starts_array); }

Range positions_of_users(const Hdf5Reader& file, Range users) {
  const Count group = std::min(users.begin / users_per_start, file.shape(starts_array).rows - 1);
  const Count first = group * users_per_start;
  Count start = 0;
  file.read(starts_array, {group, group + 1}, &start);
  std::vector<Count> counts(users.end - first);
  file.read("users/counts", {first, users.end}, counts.data());
  const auto before = std::span(counts).first(users.begin - first);
  return {std::reduce(before.begin(), before.end(), start),
          std::reduce(counts.begin(), counts.end(), start)};
}

void look_up_items(const Hdf5Reader& file, Range positions, RowNumber* out) {
  if (file.has(plain_items_array)) return file.read(plain_items_array, positions, out);
  read_packed(file, packed_items_array, bits_for(file.shape("items/counts").rows), positions, out);
}

void look_up_codes(const Hdf5Reader& file, Range positions, std::uint32_t* out) {
  if (file.has(packed_codes_array)) {
    return read_packed(file, packed_codes_array, bits_for(file.shape("ratings/levels").rows),
                       positions, out);
  }
  std::vector<std::uint8_t> codes(positions.size());
  file.read(plain_codes_array, positions, codes.data());
  std::ranges::copy(codes, out);
}

void look_up_values(const Hdf5Reader& file, Range positions, float* out) {
  if (!file.has("ratings/levels")) return file.read("ratings/values", positions, out);
  const std::vector<float> levels = file.values<float>("ratings/levels");
  std::vector<std::uint32_t> codes(positions.size());
  look_up_codes(file, positions, codes.data());
  std::ranges::transform(codes, out, [&](std::uint32_t code) { return levels[code]; });
}

void look_up_times(const Hdf5Reader& file, Range positions, double* out) {
  if (!file.has(times_array)) {
    std::fill_n(out, positions.size(), NAN);
  } else if (file.shape(times_array).element == Element::f64) {
    file.read(times_array, positions, out);
  } else {
    std::vector<std::uint32_t> seconds(positions.size());
    file.read(times_array, positions, seconds.data());
    std::ranges::copy(seconds, out);
  }
}

RatingMatrix look_up_ratings(const Hdf5Reader& file, std::span<const RowNumber> users) {
  RatingMatrix matrix{.rows = {0, users.size()}};
  std::vector<Range> stored;
  for (const RowNumber user : users) {
    stored.push_back(user == no_row ? Range{} : positions_of_users(file, {user, Count{user} + 1}));
    matrix.offsets.push_back(matrix.size() + stored.back().size());
  }
  matrix.columns = Buffer<RowNumber>(matrix.size());
  matrix.values.floats = Buffer<float>(matrix.size());
  std::vector<double> times(file.has(times_array) ? matrix.size() : 0);
  for (std::size_t i = 0; i < users.size(); ++i) {
    look_up_items(file, stored[i], matrix.columns.data() + matrix.offsets[i]);
    if (!times.empty()) look_up_times(file, stored[i], times.data() + matrix.offsets[i]);
    look_up_values(file, stored[i], matrix.values.floats.data() + matrix.offsets[i]);
  }
  matrix.times = RatingTimes(times);
  return matrix;
}

}  // namespace rankfold
