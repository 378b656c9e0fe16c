#include "inference/measures/segments.hpp"

#include <set>

#include "comm/router.hpp"
#include "core/error.hpp"
#include "core/id_table.hpp"
#include "core/units.hpp"
#include "inference/labels.hpp"
#include "ingest/batch_source.hpp"
#include "ingest/sources/values.hpp"

namespace rankfold {
namespace {

constexpr Count most_segments = 1000;

/// Those lines in this rank's share of a table of segments that are about test users.
struct Memberships {
  struct Line {
    RowNumber user;
    RowNumber segment;
  };

  IdTable names;  ///< Of their segments.
  std::vector<Line> lines;

  Memberships(const Communicator& comm, const Input& table, const Dictionary& users) {
    read_labels(
        comm, table, Side::users, users, "segment",
        [&](RowNumber user, std::string_view name) { lines.push_back({user, names.intern(name)}); },
        [&] { check_count(comm.max(Count{names.ids().size()}), table); });
  }

  static void check_count(Count segments, const Input& table) {
    if (segments <= most_segments) return;
    refuse("{} has more than {}; put the users into fewer groups", name_of(table),
           plural(most_segments, "segment"));
  }
};

/// The distinct names of all ranks. Numbers come first and by their size, and then texts.
std::vector<std::string> joined_names(const Communicator& comm, const IdList& own) {
  const std::vector<char> bytes = comm.all_gather<char>(own.bytes);
  std::set<std::pair<double, std::string>> sorted;
  const char* next = bytes.data();
  const Buffer<Count> sizes = listed(own.size(), [&](Count i) { return Count{own[i].size()}; });
  for (const Count size : comm.all_gather<Count>(sizes)) {
    const std::string name(std::exchange(next, next + size), size);
    sorted.emplace(parse_number(name).value_or(HUGE_VAL), name);
  }
  std::vector<std::string> names;
  names.reserve(sorted.size());
  for (const auto& entry : sorted) names.push_back(entry.second);
  return names;
}

}  // namespace

Segments Segments::by_activity(std::span<const Count> ratings) {
  constexpr std::array<Count, 6> starts{1, 3, 10, 30, 100, 300};
  return {{"0", "1-2", "3-9", "10-29", "30-99", "100-299", "300+"},
          listed(ratings.size(), [&](Count i) {
            return RowNumber(std::ranges::upper_bound(starts, ratings[i]) - starts.begin());
          })};
}

Segments Segments::read(const Runtime& runtime, const Input& table, const Dictionary& users) {
  const Communicator& comm = runtime.comm;
  Memberships given(comm, table, users);
  const std::vector<std::string> names = joined_names(comm, given.names.ids());
  Memberships::check_count(names.size(), table);
  if (names.empty())
    refuse("{} has a segment for none of the test users; check how the ids are written",
           name_of(table));
  const Buffer<RowNumber> places = listed(given.names.ids().size(), [&](Count i) {
    return RowNumber(std::ranges::find(names, given.names.ids()[i]) - names.begin());
  });
  for (Memberships::Line& line : given.lines) line.segment = places[line.segment];

  const auto none = static_cast<RowNumber>(names.size());
  Segments segments{{names.begin(), names.end()},
                    listed(users.own().size(), [&](Count) { return none; })};
  segments.names.emplace_back();
  const auto lines =
      tell_owners(comm, given.lines, [&](auto line) { return users.rows().owner(line.user); });
  comm.agree([&] {
    for (const auto [user, segment] : lines) {
      const Count own = user - users.own().begin;
      const RowNumber earlier = std::exchange(segments.of_user[own], segment);
      if (earlier == none || earlier == segment) continue;
      refuse("{} has the user {} in two segments, {} and {}", name_of(table),
             shown(users.own_ids()[own]), shown(names[earlier]), shown(names[segment]));
    }
  });
  return segments;
}

void SegmentSums::add(std::span<const RowNumber> segments,
                      const std::function<void(Count, ExactSum*)>& visit) {
  const Bins bins(segments.size(), locks_.size(), [&](std::size_t i) { return segments[i]; });
  parallel_chunks(segments.size(), 1024, [&](Range chunk, int) {
    for (Count at = chunk.begin; at < chunk.end;) {
      const RowNumber segment = segments[bins.order[at]];
      std::vector<ExactSum> some(width_);
      for (const Count end = std::min(chunk.end, bins.range(segment).end); at < end; ++at)
        visit(bins.order[at], some.data());
      const std::scoped_lock lock(locks_[segment]);
      for (std::size_t i = 0; i < width_; ++i) sums_[segment * width_ + i] += some[i];
    }
  });
}

std::vector<std::vector<double>> SegmentSums::totals(const Communicator& comm) const {
  std::vector<ExactSum> all = sums_;
  all.resize(sums_.size() + width_);
  for (std::size_t i = 0; i < sums_.size(); ++i) all[sums_.size() + i % width_] += sums_[i];
  const std::vector<double> values = comm.sum(std::move(all));
  std::vector<std::vector<double>> groups;
  for (std::size_t at = 0; at < values.size(); at += width_)
    groups.emplace_back(values.data() + at, values.data() + at + width_);
  return groups;
}

}  // namespace rankfold
