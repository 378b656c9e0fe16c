#include <cmath>
#include <numeric>

#include "comm/router.hpp"
#include "core/error.hpp"
#include "core/hash.hpp"
#include "core/units.hpp"
#include "platform/file_set.hpp"
#include "platform/file_stamp.hpp"
#include "tasks/data.hpp"
#include "tasks/messages.hpp"

namespace rankfold {
namespace {

using Protocol = SplitOptions::Protocol;

enum class Fate : std::uint8_t { train, test, fold_in, dropped };

/// The file for each fate but the last.
constexpr std::array<std::string_view, 3> file_names{"train.tsv", "test.tsv", "fold-in.tsv"};

bool is_split_file(const std::string& name) { return std::ranges::count(file_names, name) > 0; }

/// Whether each of this rank's users is among `wanted` chosen at random.
std::vector<bool> choose_users(const Communicator& comm, const Dictionary& users, Count wanted,
                               std::uint64_t seed) {
  // A key ends in the row number, so no two are equal and some limit has exactly `wanted` below it.
  std::vector<Count> keys(users.own().size());
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const RowNumber row = users.own().begin + i;
    keys[i] = (static_cast<Count>(hash_fraction(seed, row, no_row) * 0x1p31) << 32U) | row;
  }
  Count limit = 0;
  for (Count step = Count{1} << 63U; step > 0; step /= 2) {
    const Count below = std::ranges::count_if(keys, [&](Count key) { return key < limit + step; });
    if (comm.sum(below) <= wanted) limit += step;
  }
  std::vector<bool> chosen(keys.size());
  for (std::size_t i = 0; i < keys.size(); ++i) chosen[i] = keys[i] < limit;
  return chosen;
}

/// The time of each of this rank's ratings, from a second pass over the text.
std::vector<double> read_times(const Communicator& comm, const RatingsInput& input,
                               const Ratings& ratings) {
  if (input.is_prepared(comm))
    refuse("--protocol latest needs the text, because prepared data has no times");
  struct Timed {
    RowNumber user;
    RowNumber item;
    double time;
  };
  const RatingMatrix& matrix = ratings.by_user;
  std::vector<double> times(matrix.size(), -HUGE_VAL);
  ReadOptions options = input.options(Fields::counts);
  options.times = true;
  TextReader reader(comm, list_input_files(comm, input.paths), options);
  reader.for_each_batch(comm, [&](const RatingBatch& batch) {
    const auto users = ratings.ids.users.find(comm, batch.ids.users);
    const auto items = ratings.ids.items.find(comm, batch.ids.items);
    std::vector<Timed> timed;
    for (std::size_t i = 0; i < batch.entries.size(); ++i) {
      const RowNumber user = users[batch.entries[i].row];
      if (user != no_row) timed.push_back({user, items[batch.entries[i].column], batch.times[i]});
    }
    const Router router(comm, timed.size(), [&](std::size_t i) {
      return ratings.ids.users.rows().owner(timed[i].user);
    });
    for (const Timed& rating : router.send([&](std::size_t i) { return timed[i]; })) {
      const Range row = matrix.positions(rating.user - matrix.rows.begin);
      const auto columns = matrix.columns_at(row);
      const auto found = std::ranges::lower_bound(columns, rating.item);
      if (found == columns.end() || *found != rating.item) continue;
      double& time = times[row.begin + (found - columns.begin())];
      time = std::max(time, rating.time);
    }
  });
  return times;
}

std::vector<Fate> decide(const Communicator& comm, const RatingsInput& input,
                         const Ratings& ratings, const SplitOptions& options) {
  const Count users = ratings.ids.users.size();
  const bool is_strong = options.protocol == Protocol::strong;
  const Count wanted = options.users.value_or(is_strong ? users * 4 / 5 : users);
  if (wanted > users || (is_strong && (wanted == users || wanted == 0))) {
    refuse("--users must be {} the {} in {}", is_strong ? "fewer than" : "at most",
           plural(users, "user"), input.name());
  }
  const std::vector<bool> chosen = choose_users(comm, ratings.ids.users, wanted, options.seed);
  const std::vector<double> times = options.protocol == Protocol::latest
                                        ? read_times(comm, input, ratings)
                                        : std::vector<double>();

  const RatingMatrix& matrix = ratings.by_user;
  std::vector<Fate> fates(matrix.size());
  std::vector<std::tuple<double, double, Count>> order;  // Latest first, then by lot.
  for (std::size_t i = 0; i < matrix.rows.size(); ++i) {
    const Range row = matrix.positions(i);
    const Fate rest = chosen[i] ? Fate::train : is_strong ? Fate::fold_in : Fate::dropped;
    std::fill_n(&fates[row.begin], row.size(), rest);
    if (chosen[i] == is_strong) continue;

    order.clear();
    for (Count at = row.begin; at < row.end; ++at) {
      order.emplace_back(times.empty() ? 0 : -times[at],
                         hash_fraction(options.seed, matrix.rows.begin + i, matrix.columns[at]),
                         at);
    }
    if (options.protocol == Protocol::random) {
      std::erase_if(order, [&](const auto& rating) { return std::get<1>(rating) >= options.test; });
    } else {
      // Each user keeps a rating to be fitted to.
      const double count = options.test < 1
                               ? std::round(options.test * static_cast<double>(row.size()))
                               : options.test;
      std::ranges::sort(order);
      order.resize(std::min(row.size() - 1, static_cast<Count>(count)));
    }
    for (const auto& rating : order) fates[std::get<2>(rating)] = Fate::test;
  }
  return fates;
}

}  // namespace

void split_ratings(const Job& job, const RatingsInput& input, const Destination& folder,
                   const SplitOptions& options) {
  const Communicator& comm = job.comm;
  const std::vector<std::string> names(
      file_names.begin(), file_names.begin() + (options.protocol == Protocol::strong ? 3 : 2));
  FileSet files(comm, folder, {"split", is_split_file, "user\titem"}, names);

  FileWatch watch;  // The times come from a second pass, which has to see the same text.
  if (options.protocol == Protocol::latest) {
    const std::vector<Path> inputs = list_input_files(comm, input.paths);
    comm.on_root([&] {
      for (const Path& path : inputs) watch.add(path);
    });
  }
  const LoadedRatings ratings = load_ratings(comm, input, options.feedback);
  note_input(job.console, ratings);
  const std::vector<Fate> fates = decide(comm, input, ratings, options);
  comm.on_root([&] { watch.check(); });

  // Plain clicks stay two columns, so that they cannot be taken for ratings.
  const bool has_values = ratings.summary.has_values || ratings.summary.repeats > 0;
  std::vector<std::string> columns{"user", "item"};
  if (has_values) columns.emplace_back(ratings.summary.repeats_added ? "count" : "rating");
  std::vector<std::unique_ptr<TableWriter>> tables;
  tables.reserve(names.size());
  for (const std::string& name : names)
    tables.push_back(std::make_unique<TableWriter>(comm, files.member(name), columns));

  const RatingMatrix& matrix = ratings.by_user;
  in_rounds(comm, matrix.size(), 4 * round_length(comm), [&](Range chunk) {
    const Renumbering items(matrix.columns_at(chunk));
    const IdList item_ids = ratings.ids.items.ids_of(comm, items.distinct);
    const std::vector<Entry> entries = matrix.entries(chunk);
    for (std::size_t i = 0; i < entries.size(); ++i) {
      const Fate fate = fates[chunk.begin + i];
      if (fate == Fate::dropped) continue;
      TableWriter& table = *tables[static_cast<std::size_t>(fate)];
      table.text(ratings.ids.users.own_ids()[entries[i].row - matrix.rows.begin])
          .text(item_ids[items.index[i]]);
      if (has_values) table.number(entries[i].value);
    }
  });
  for (const auto& table : tables) finish_table(job, *table);
  files.publish();
  for (std::size_t i = 0; i < tables.size(); ++i) {
    const Count count = comm.sum(Count(std::ranges::count(fates, static_cast<Fate>(i))));
    job.console.field("Wrote", fmt::format("{} with {}", (folder.path / names[i]).string(),
                                           plural(count, "rating")));
  }
}

}  // namespace rankfold
