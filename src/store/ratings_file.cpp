#include "store/ratings_file.hpp"

#include "core/error.hpp"
#include "core/spelling.hpp"
#include "data/statistics.hpp"
#include "store/packed_array.hpp"
#include "store/ratings_lookup.hpp"
#include "store/records.hpp"

namespace rankfold {
namespace {

std::string array_of(std::string_view group, std::string_view name) {
  return std::string(group).append("/").append(name);
}

std::string feature_group(Side side) { return array_of("features", name_of(side)); }

void write_dictionary(Hdf5Writer& file, const Communicator& comm, std::string_view group,
                      const Dictionary& dictionary) {
  const IdList& ids = dictionary.own_ids();
  const Count first_byte = comm.partition_of(ids.bytes.size()).range(comm.rank()).begin;
  std::vector<Count> offsets(ids.offsets.begin() + (comm.is_root() ? 0 : 1), ids.offsets.end());
  for (Count& offset : offsets) offset += first_byte;
  file.joined<char>(array_of(group, "id_bytes"), ids.bytes);
  file.joined<Count>(array_of(group, "id_offsets"), offsets);
  file.joined<Count>(array_of(group, "counts"), dictionary.own_counts());
}

Dictionary read_group(const Hdf5Reader& file, const Communicator& comm, std::string_view group) {
  IdList ids;
  std::vector<Count> counts;
  comm.agree([&] {
    const Range rows = comm.share_of(file.shape(array_of(group, "counts")).rows);
    counts.resize(rows.size());
    ids.offsets.resize(rows.size() + 1);
    file.read(array_of(group, "counts"), rows, counts.data());
    file.read(array_of(group, "id_offsets"), {rows.begin, rows.end + 1}, ids.offsets.data());
    const Range bytes{ids.offsets.front(), ids.offsets.back()};
    ids.bytes.resize(bytes.size());
    file.read(array_of(group, "id_bytes"), bytes, ids.bytes.data());
    for (Count& offset : ids.offsets) offset -= bytes.begin;
  });
  return {comm, std::move(ids), counts};
}

}  // namespace

void write_summary(Hdf5Writer& file, const RatingSummary& summary, const Provenance& provenance) {
  file.attribute("user_count", summary.rows.users);
  file.attribute("item_count", summary.rows.items);
  file.attribute("rating_count", summary.ratings);
  file.attribute("mean", summary.mean);
  file.attribute("lowest", summary.lowest);
  file.attribute("highest", summary.highest);
  write_record(file, summary);
  write_record(file, provenance);
}

void write_items(Hdf5Writer& file, const Communicator& comm, const RatingSummary& summary,
                 Count count, const NumberSource& items) {
  write_packed(file, comm, packed_items_array, bits_for(summary.rows.items), count, items);
}

void write_values(Hdf5Writer& file, const Communicator& comm, const RatingValues& values) {
  if (values.levels.empty()) return file.joined<float>("ratings/values", values.floats);
  file.values<float>("ratings/levels", values.levels);
  write_packed(file, comm, packed_codes_array, bits_for(values.levels.size()), values.size(),
               [&](Range some, std::uint32_t* out) { values.codes.read(some, out); });
}

Count time_bytes_in_file(const RatingSummary& summary) {
  const TimeSummary& all = summary.times;
  if (all.known == 0) return 0;
  const bool are_seconds = all.known == summary.ratings && all.per_second == 1 &&
                           all.earliest >= 0 && all.latest < 0x1p32;
  return are_seconds ? sizeof(std::uint32_t) : sizeof(double);
}

void write_times(Hdf5Writer& file, const Communicator& comm, const RatingTimes& times,
                 const RatingSummary& summary) {
  if (!summary.has_times()) return;
  const Range mine = comm.partition_of(times.size()).range(comm.rank());
  const auto write_as = [&]<class T>(T /*element*/) {
    file.array(times_array, {element_of<T>(), summary.ratings}, mine, [&](Range rows, void* out) {
      parallel_steps(rows.size(), [&](Count i) {
        static_cast<T*>(out)[i] = static_cast<T>(times[rows.begin - mine.begin + i]);
      });
    });
  };
  time_bytes_in_file(summary) == sizeof(std::uint32_t) ? write_as(std::uint32_t{})
                                                       : write_as(double{});
}

void write_ratings(Hdf5Writer& file, const Communicator& comm, const Ratings& ratings,
                   bool with_matrix) {
  write_summary(file, ratings.summary, ratings.provenance);
  for (const Side side : both_sides) {
    write_dictionary(file, comm, name_of(side), ratings.ids[side]);
    if (const auto& features = ratings.features[side])
      write_dictionary(file, comm, feature_group(side), features->names);
  }
  if (!with_matrix) return;
  write_items(file, comm, ratings.summary, ratings.by_user.size(),
              [&](Range some, RowNumber* out) { ratings.by_user.columns.read(some, out); });
  write_times(file, comm, ratings.by_user.times, ratings.summary);
  write_values(file, comm, ratings.by_user.values);
}

void write_prepared(const Communicator& comm, const Destination& destination,
                    const Ratings& ratings) {
  Hdf5Writer file(comm, destination, "ratings");
  write_ratings(file, comm, ratings);
  file.publish();
}

bool has_matrix(const Hdf5Reader& file) {
  return file.has(packed_items_array) || file.has(plain_items_array);
}

void expect_ratings(const Hdf5Reader& file) {
  if (file.kind() != "model") file.expect("ratings");
  if (!has_matrix(file))
    refuse("{} was written with {}, so it holds no ratings", file.name().string(),
           option::no_history);
}

RatingSummary read_summary(const Hdf5Reader& file) {
  auto summary = read_record<RatingSummary>(file);
  if (has_record<Provenance>(file)) return summary;
  // Up to format version 2, it did not say how fine its times are, and cancelled pairs were gone.
  summary.times.per_second = 1e6;
  summary.cancelled = 0;
  return summary;
}

Provenance read_provenance(const Hdf5Reader& file) { return read_record<Provenance>(file); }

Dictionary read_dictionary(const Hdf5Reader& file, const Communicator& comm, Side side) {
  return read_group(file, comm, name_of(side));
}

Dictionary read_feature_names(const Hdf5Reader& file, const Communicator& comm, Side side) {
  return read_group(file, comm, feature_group(side));
}

// GCC 12 destroys a member twice if a later one of a braced list throws, as a read may.
Ratings read_description(const Hdf5Reader& file) {
  Ratings ratings;
  ratings.summary = read_summary(file);
  ratings.provenance = read_provenance(file);
  return ratings;
}

Ratings read_ids(const Hdf5Reader& file, const Communicator& comm) {
  Ratings ratings = read_description(file);
  ratings.summary.features = {};
  for (const Side side : both_sides) ratings.ids[side] = read_dictionary(file, comm, side);
  ratings.by_user = empty_rows(ratings.ids.users.own());
  return ratings;
}

RatingTimes read_times(const TimeGrid& grid, Range positions,
                       const std::function<void(Range, double*)>& read) {
  RatingTimes times(grid, positions.size());
  PerThread<std::vector<double>> pieces;
  parallel_chunks(times.size(), 8 * task_length, [&](Range chunk, int thread) {
    std::vector<double>& piece = pieces[thread];
    piece.resize(chunk.size());
    read({positions.begin + chunk.begin, positions.begin + chunk.end}, piece.data());
    for (std::size_t i = 0; i < piece.size(); ++i) times.set(chunk.begin + i, piece[i]);
  });
  return times;
}

void read_matrix(const Hdf5Reader& file, const Communicator& comm, Ratings& ratings) {
  RatingMatrix& matrix = ratings.by_user;
  const auto counts = ratings.ids.users.own_counts();
  running_sums(counts.size(), [&](Count i) { return counts[i]; }, matrix.offsets);
  const Range mine = comm.partition_of(matrix.size()).range(comm.rank());
  comm.agree([&] {
    const auto stored = [&](Range own) {
      return Range{mine.begin + own.begin, mine.begin + own.end};
    };
    matrix.columns = RatingColumns(
        mine.size(), [&](Range some, RowNumber* out) { look_up_items(file, stored(some), out); });
    matrix.times = read_times(grid_of(ratings.summary.times), mine,
                              [&](Range some, double* out) { look_up_times(file, some, out); });
    if (file.has("ratings/levels")) {
      matrix.values.levels = file.values<float>("ratings/levels");
      matrix.values.codes =
          BitArray(mine.size(), bits_for(matrix.values.levels.size()),
                   [&](Range some, std::uint32_t* out) { look_up_codes(file, stored(some), out); });
    } else {
      matrix.values = RatingValues::zeros({}, mine.size());
      look_up_values(file, mine, matrix.values.floats.data());
    }
  });
}

}  // namespace rankfold
