#include "ingest/selection.hpp"

#include "core/error.hpp"
#include "core/units.hpp"
#include "data/building/ratings_builder.hpp"
#include "data/dates/times.hpp"
#include "data/merge.hpp"
#include "ingest/batch_source.hpp"
#include "ingest/plan/column_names.hpp"
#include "rankfold/options/data.hpp"

namespace rankfold {
namespace {

/// None for an empty file: on most nights nobody asks to be forgotten.
std::optional<Dictionary> read_users(const Communicator& comm, const Path& path) {
  std::error_code ignored;
  if (comm.any(comm.is_root() && std::filesystem::is_empty(path, ignored))) return {};
  RatingsBuilder builder(comm);
  open_ids(comm, Files(path), Side::users)->for_each_batch([&](const RatingBatch& batch) {
    builder.add(RatingBatch{.ids = {.users = batch.ids.users}});
  });
  return std::move(builder).finish(Repeats::keep).ids.users;
}

/// Drops the names in a ledger that give a forgotten user away, such as zoe.csv or user=7/part.csv.
void hide_names(const Communicator& comm, const Dictionary& forgotten, Ledger& ledger) {
  IdList words;
  std::vector<LedgerEntry*> named;
  const auto add = [&](LedgerEntry& entry, const std::string& word) {
    words.push_back(word);
    named.push_back(&entry);
  };
  for (LedgerEntry& entry : ledger.entries) {
    // A number is more likely that of a day or a part.
    if (const std::string stem = Path(entry.name).stem(); !whole_id(stem)) add(entry, stem);
    for (const std::string& folder : split(entry.partition(), '/')) {
      const std::size_t equals = folder.find('=');
      if (ingest::fit(folder.substr(0, equals), ingest::Role::user) != ingest::Fit::none)
        add(entry, folder.substr(equals + 1));
    }
  }
  const Buffer<RowNumber> found = forgotten.find(comm, words);
  for (std::size_t i = 0; i < named.size(); ++i) {
    if (found[i] != no_row) named[i]->name.clear();
  }
}

}  // namespace

std::vector<bool> Cut::staying(const Communicator& comm, const Dictionary& users) const {
  std::vector<bool> stays(users.own().size(), true);
  if (!forgotten) return stays;
  const Buffer<RowNumber> found = forgotten->find_all(comm, users);
  for (std::size_t i = 0; i < stays.size(); ++i) stays[i] = found[i] == no_row;
  return stays;
}

RatingMask Cut::remaining(const Communicator& comm, const Ratings& ratings) const {
  const RatingMatrix& matrix = ratings.by_user;
  const std::vector<bool> stays = staying(comm, ratings.ids.users);
  return matrix.where([&](const Entry& entry, Count at) {
    return stays[entry.row - matrix.rows.begin] && period.contains(matrix.times.or_none(at));
  });
}

Ratings Cut::apply(const Communicator& comm, const Ratings& ratings, PerSide<bool> spared) const {
  SpareIds spare;
  if (spared.users) spare.users = staying(comm, ratings.ids.users);
  if (spared.items) spare.items.assign(ratings.ids.items.own().size(), true);
  Ratings rest = derive(comm, ratings, remaining(comm, ratings), spare);
  if (forgotten) hide_names(comm, *forgotten, rest.provenance.ledger);
  return rest;
}

Selection::Selection(OptionReader& reader)
    : forget_(reader.get(option::forget)),
      since_(reader.get(option::since)),
      duration_(parse_duration(since_)) {
  if (since_.empty() || duration_) return;
  if (!parse_moment(since_)) {
    refuse("{} must be a date such as 2024-01-31 or a duration such as 90d, not \"{}\"",
           option::since, since_);
  }
}

Cut Selection::cut(const Communicator& comm, const TimeSummary& times,
                   const std::string& zone) const {
  Cut made{.period = {.from = parse_moment(since_, zone).value_or(-HUGE_VAL)}};
  if (!forget_.empty()) made.forgotten = read_users(comm, forget_);
  if (!duration_ || times.known == 0) return made;
  constexpr double month = 30 * 86400;
  if (since_.ends_with('m') && *duration_ < 3600 && times.present - times.start > month) {
    refuse("{} means minutes, and the ratings span months; for months, give days, such as {}",
           option::since(since_), option::since("180d"));
  }
  made.period.from = times.present - *duration_;
  return made;
}

}  // namespace rankfold
