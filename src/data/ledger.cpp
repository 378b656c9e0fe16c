#include "data/ledger.hpp"

#include <bit>
#include <cstring>
#include <filesystem>
#include <map>
#include <set>

#include "core/error.hpp"
#include "core/hash.hpp"
#include "core/units.hpp"
#include "data/rating_times.hpp"

namespace rankfold {
namespace {

using Path = std::filesystem::path;

/// A bijection in which every bit depends on all: the end of MurmurHash3.
std::uint64_t mixed(std::uint64_t bits) {
  bits = (bits ^ (bits >> 33U)) * 0xFF51AFD7ED558CCD;
  bits = (bits ^ (bits >> 33U)) * 0xC4CEB9FE1A85EC53;
  return bits ^ (bits >> 33U);
}

std::vector<std::uint64_t> hashes_of(const IdList& ids, std::uint64_t seed) {
  std::vector<std::uint64_t> hashes(ids.size());
  // Most ids fit a word, and XXH3 would mispredict their lengths. The padding lets each be loaded.
  std::vector<char> padded(ids.bytes.size() + sizeof seed);
  std::ranges::copy(ids.bytes, padded.begin());
  for (std::size_t i = 0; i < ids.size(); ++i) {
    const std::size_t length = ids[i].size();
    std::uint64_t word = 0;
    std::memcpy(&word, padded.data() + ids.offsets[i], sizeof word);
    hashes[i] = length < sizeof word
                    ? mixed((word & ((std::uint64_t{1} << 8 * length) - 1)) | seed << 56U)
                    : hash_bytes(ids[i], seed);
  }
  return hashes;
}

std::string folder_of(const LedgerEntry& entry) { return Path(entry.name).parent_path(); }

/// A table that has been moved keeps its files' names and partitions.
bool have_same_name(const LedgerEntry& a, const LedgerEntry& b) {
  return Path(a.name).filename() == Path(b.name).filename() && a.partition() == b.partition();
}

bool have_same_lines(const LedgerEntry& a, const LedgerEntry& b) {
  if (a.lines != b.lines || a.fingerprint != b.fingerprint) return false;
  // A file may be read with its times, or those of its folder, and without.
  if (a.is_dated() != b.is_dated()) return !a.name.empty() && a.name == b.name;
  if (a.is_dated()) return a.timed_fingerprint == b.timed_fingerprint;
  return a.partition().empty() || b.partition().empty() || a.partition() == b.partition();
}

bool are_apart_in_time(const LedgerEntry& a, const LedgerEntry& b) {
  return a.is_dated() && b.is_dated() && (a.latest < b.earliest || b.latest < a.earliest);
}

/// Entries, to be found by their lines, their name or their folder.
struct LedgerIndex {
  std::multimap<std::uint64_t, const LedgerEntry*> by_lines;
  std::multimap<std::string, const LedgerEntry*> by_name;

  void add(const LedgerEntry& entry) {
    by_lines.emplace(entry.fingerprint, &entry);
    if (!entry.name.empty()) by_name.emplace(entry.name, &entry);
  }

  /// One with the same lines, and with the same name if there is such a one.
  [[nodiscard]] const LedgerEntry* twin_of(const LedgerEntry& entry) const {
    const LedgerEntry* twin = nullptr;
    for (auto [next, end] = by_lines.equal_range(entry.fingerprint); next != end; ++next) {
      if (have_same_lines(entry, *next->second) &&
          (twin == nullptr || have_same_name(entry, *next->second)))
        twin = next->second;
    }
    return twin;
  }

  /// One with the same name, which may have had some of the same lines.
  [[nodiscard]] const LedgerEntry* earlier_form_of(const LedgerEntry& entry) const {
    for (auto [next, end] = by_name.equal_range(entry.name); next != end; ++next) {
      if (!are_apart_in_time(entry, *next->second)) return next->second;
    }
    return nullptr;
  }
};

/// The files of one folder.
struct Folder {
  std::vector<const LedgerEntry*> files;
  LedgerEntry total;
};

std::map<std::string, Folder> folders_of(std::span<const LedgerEntry> entries) {
  std::map<std::string, Folder> folders;
  for (const LedgerEntry& entry : entries) {
    if (entry.name.empty()) continue;
    Folder& folder = folders[folder_of(entry)];
    folder.files.push_back(&entry);
    folder.total += entry;
  }
  return folders;
}

}  // namespace

std::string LedgerEntry::partition() const {
  std::string values;
  for (Path folder = folder_of(*this); folder.filename().string().find('=') != std::string::npos;
       folder = folder.parent_path())
    values.insert(0, folder.filename().string() + (values.empty() ? "" : "/"));
  return values;
}

LedgerEntry& LedgerEntry::operator+=(const LedgerEntry& that) {
  lines += that.lines;
  earliest = std::min(earliest, that.earliest);
  latest = std::max(latest, that.latest);
  fingerprint += that.fingerprint;
  timed_fingerprint += that.timed_fingerprint;
  return *this;
}

void Ledger::add(const Ledger& later) {
  const auto key_of = [](const LedgerEntry& entry) {
    return std::tuple(entry.fingerprint, entry.timed_fingerprint, entry.name);
  };
  std::set<decltype(key_of(entries[0]))> keys;
  for (const LedgerEntry& entry : entries) keys.insert(key_of(entry));
  for (const LedgerEntry& entry : later.entries) {
    if (!keys.contains(key_of(entry))) entries.push_back(entry);
  }
  unlisted += later.unlisted;
}

LedgerEntry Ledger::total() const {
  LedgerEntry all;
  for (const LedgerEntry& entry : entries) all += entry;
  return all;
}

LedgerEntry entry_for(const RatingBatch& batch) {
  const std::vector<std::uint64_t> users = hashes_of(batch.ids.users, 2);
  const std::vector<std::uint64_t> items = hashes_of(batch.ids.items, 3);
  constexpr TimeGrid microseconds{.per_second = 1e6};
  LedgerEntry all{.lines = batch.entries.size()};
  for (std::size_t i = 0; i < batch.entries.size(); ++i) {
    const Entry& line = batch.entries[i];
    const std::uint64_t hash = mixed(users[line.row] + items[line.column] +
                                     std::bit_cast<std::uint32_t>(line.value + 0.0F));
    all.fingerprint += hash;
    if (batch.times.empty() || std::isnan(batch.times[i])) continue;
    all.earliest = std::min(all.earliest, batch.times[i]);
    all.latest = std::max(all.latest, batch.times[i]);
    all.timed_fingerprint += mixed(hash + microseconds.ticks(batch.times[i]));
  }
  return all;
}

LedgerEntry entry_for(const RatingSummary& ratings) {
  LedgerEntry entry{.lines = ratings.ratings,
                    .fingerprint = ratings.untimed_fingerprint(),
                    .timed_fingerprint = ratings.times.fingerprint};
  if (ratings.has_times())
    entry += {.earliest = ratings.times.earliest, .latest = ratings.times.latest};
  return entry;
}

void join_entries(const Communicator& comm, std::span<LedgerEntry> entries) {
  // The bits of a double, as a whole number in the same order.
  constexpr Count sign = Count{1} << 63U;
  const auto key_of = [](double time) {
    const auto bits = std::bit_cast<Count>(time);
    return (bits & sign) != 0 ? ~bits : bits | sign;
  };
  const auto time_of = [](Count key) {
    return std::bit_cast<double>((key & sign) != 0 ? key & ~sign : ~key);
  };
  std::vector<Count> sums;
  std::vector<Count> ends;
  for (const LedgerEntry& entry : entries) {
    sums.insert(sums.end(), {entry.lines, entry.fingerprint, entry.timed_fingerprint});
    ends.insert(ends.end(), {~key_of(entry.earliest), key_of(entry.latest)});
  }
  comm.sum_in_place(sums);
  comm.max_in_place(ends);
  for (std::size_t i = 0; i < entries.size(); ++i) {
    entries[i] = {std::move(entries[i].name), sums[3 * i],     time_of(~ends[2 * i]),
                  time_of(ends[2 * i + 1]),   sums[3 * i + 1], sums[3 * i + 2]};
  }
}

std::vector<const LedgerEntry*> ReplayCheck::find(std::span<const LedgerEntry> fresh) const {
  // A request with a history in memory should not pay for a long ledger.
  if (fresh.size() == 1 && fresh[0].name.empty() &&
      std::ranges::count(known.entries, fresh[0].fingerprint, &LedgerEntry::fingerprint) == 0)
    return {nullptr};

  LedgerIndex before;
  for (const LedgerEntry& entry : known.entries) before.add(entry);
  const auto known_folders = folders_of(known.entries);
  const auto fresh_folders = folders_of(fresh);
  // The files of one input may be alike by chance, if they are very short.
  constexpr Count no_accident = 10;
  LedgerIndex beside;
  std::set<std::string> intact;

  const auto find_one = [&](const LedgerEntry& entry) -> const LedgerEntry* {
    const LedgerEntry* twin = before.twin_of(entry);
    if (const LedgerEntry* near = twin == nullptr ? beside.twin_of(entry) : nullptr) {
      if (near->name == entry.name || entry.is_dated() || entry.lines >= no_accident) twin = near;
    }
    const auto folder = known_folders.find(folder_of(entry));
    const bool has_folder = !entry.name.empty() && folder != known_folders.end();
    // Spark gives a table new file names, and perhaps other cuts, each time it writes it.
    const bool is_rewritten =
        has_folder &&
        have_same_lines(folder->second.total, fresh_folders.at(folder->first).total) &&
        (twin == nullptr || !exists(twin->name));
    if (is_rewritten) return twin != nullptr ? twin : folder->second.files[0];
    if (!adds) return twin;

    if (twin != nullptr) {
      if (entry.name.empty() || twin->name.empty() || have_same_name(entry, *twin)) return twin;
      refuse(
          "{} has the same {} as {}, so they would count twice; leave it out or, if these are new "
          "events, give them their times",
          entry.name, plural(entry.lines, "line"), twin->name);
    }
    if (const LedgerEntry* earlier = before.earlier_form_of(entry)) {
      refuse(
          "{} has changed since it was added with {}, so the lines that it had then would count "
          "twice; put only its new lines in a file of another name, or train afresh on all inputs",
          entry.name, plural(earlier->lines, "line"));
    }
    if (has_folder && !entry.partition().empty() && intact.insert(folder->first).second) {
      for (const LedgerEntry* file : folder->second.files) {
        if (are_apart_in_time(entry, *file) || exists(file->name)) continue;
        refuse(
            "{} has been written anew since {} was added, so its lines would count twice; leave it "
            "out, or train afresh on all inputs",
            folder->first, Path(file->name).filename().string());
      }
    }
    return nullptr;
  };

  std::vector<const LedgerEntry*> twins;
  for (const LedgerEntry& entry : fresh) {
    if (twins.emplace_back(entry.lines == 0 ? nullptr : find_one(entry)) == nullptr)
      beside.add(entry);
  }
  return twins;
}

std::string name_of(const LedgerEntry& entry) {
  return entry.name.empty() ? "an input in memory" : entry.name;
}

}  // namespace rankfold
