#include <numeric>

#include "comm/router.hpp"
#include "core/error.hpp"
#include "core/units.hpp"
#include "tasks/lists.hpp"
#include "tasks/messages.hpp"

namespace rankfold {
namespace {

/// Writes a list of items for each of some users or items.
class ListWriter {
 public:
  /// The items that an own row must not get.
  using Exclusions = std::function<std::span<const RowNumber>(const RowNumber& row)>;
  /// Writes one place of a list, given the query's id, whether it is known, and the item's id.
  using Line =
      std::function<void(std::string_view, bool, std::string_view, float score, Count position)>;

  ListWriter(const Communicator& comm, const StoredModel& stored, Side side, Ranker& ranker,
             Exclusions excluded, std::vector<Scored> for_unknown, Line line)
      : comm_(comm),
        items_(stored.ratings.ids.items),
        side_(side),
        queries_(stored.ratings.ids[side]),
        ranker_(ranker),
        excluded_(std::move(excluded)),
        for_unknown_(std::move(for_unknown)),
        line_(std::move(line)) {
    for_unknown_.resize(ranker.top());
  }

  /// Writes the lists of the ids in `file`, in its order, or else of all rows. Returns how many
  /// lists were asked for, and how many of them for unknown ids.
  std::pair<Count, Count> write(const RatingsInput& file) {
    if (file.paths.empty()) {
      std::vector<RowNumber> rows;
      in_rounds(comm_, queries_.own().size(), ranker_.batch_length(), [&](Range chunk) {
        rows.resize(chunk.size());
        std::iota(rows.begin(), rows.end(), queries_.own().begin + chunk.begin);
        write_batch(slice(queries_.own_ids(), chunk), rows);
      });
      return {queries_.size(), 0};
    }
    Count asked = 0;
    Count unknown = 0;
    TextReader reader(comm_, list_input_files(comm_, file.paths),
                      file.options(side_ == Side::users ? Fields::users : Fields::items));
    reader.for_each_batch(comm_, [&](const RatingBatch& batch) {
      in_rounds(comm_, batch.entries.size(), ranker_.batch_length(), [&](Range chunk) {
        IdList ids;
        for (const Entry& entry : std::span(batch.entries).subspan(chunk.begin, chunk.size())) {
          ids.push_back(batch.ids[side_][side_ == Side::users ? entry.row : entry.column]);
        }
        const Buffer<RowNumber> rows = queries_.find(comm_, ids);
        asked += rows.size();
        unknown += std::ranges::count(rows, no_row);
        write_batch(ids, rows);
      });
    });
    if (asked = comm_.sum(asked); asked == 0) refuse("{} lists no {}", file.name(), name_of(side_));
    return {asked, comm_.sum(unknown)};
  }

 private:
  /// The lists of ascending rows, each made by the rank that knows what to leave out.
  Buffer<Scored> lists_of(std::span<const RowNumber> rows) {
    const Router there(comm_, rows.size(),
                       [&](std::size_t i) { return queries_.rows().owner(rows[i]); });
    const Renumbering asked(there.send([&](std::size_t i) { return rows[i]; }));
    std::vector<Scored> lists;
    in_rounds(comm_, asked.distinct.size(), ranker_.batch_length(), [&](Range chunk) {
      const auto batch = std::span(asked.distinct).subspan(chunk.begin, chunk.size());
      const auto ranked = ranker_.rank(batch, [&](std::size_t i) { return excluded_(batch[i]); });
      lists.insert(lists.end(), ranked.begin(), ranked.end());
    });
    const std::size_t top = ranker_.top();
    const Router back(comm_, asked.index.size() * top,
                      [&](std::size_t j) { return there.arrivals().owner(j / top); });
    return back.send([&](std::size_t j) { return lists[asked.index[j / top] * top + j % top]; });
  }

  void write_batch(const IdList& ids, std::span<const RowNumber> rows) {
    Renumbering queries(rows);
    std::erase(queries.distinct, no_row);
    const Buffer<Scored> known = lists_of(queries.distinct);
    std::vector<Scored> lists(known.begin(), known.end());
    lists.insert(lists.end(), for_unknown_.begin(), for_unknown_.end());

    std::vector<RowNumber> listed(lists.size());
    std::ranges::transform(lists, listed.begin(), &Scored::item);
    Renumbering items(listed);
    std::erase(items.distinct, no_row);
    const IdList names = items_.ids_of(comm_, items.distinct);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const std::size_t first = queries.index[i] * ranker_.top();
      for (std::size_t at = first; at < first + ranker_.top() && listed[at] != no_row; ++at) {
        line_(ids[i], rows[i] != no_row, names[items.index[at]], lists[at].score, at - first + 1);
      }
    }
  }

  const Communicator& comm_;
  const Dictionary& items_;
  Side side_;
  const Dictionary& queries_;
  Ranker& ranker_;
  Exclusions excluded_;
  std::vector<Scored> for_unknown_;
  Line line_;
};

}  // namespace

void recommend(const Job& job, const Path& model, const RatingsInput& users,
               const ListOptions& lists, const Destination& output) {
  const Communicator& comm = job.comm;
  TableWriter table(comm, output, {"user", "item", "score", "position", "source"});
  StoredModel stored(comm, model);
  load_seen(comm, stored, lists);
  const std::vector<RowNumber> candidates = choose_candidates(job, stored, lists, users);
  std::vector<Scored> popular;
  if (!users.paths.empty()) {
    popular = Ranker(comm, popularity_scoring(comm, stored), candidates, lists.top, job.budget())
                  .rank(std::array<RowNumber, 1>{},
                        [](std::size_t) { return std::span<const RowNumber>(); });
  }

  Ranker ranker(comm, model_scoring(stored), candidates, lists.top, job.budget());
  const RatingMatrix& seen = stored.ratings.by_user;
  ListWriter writer(
      comm, stored, Side::users, ranker,
      [&](const RowNumber& user) {
        return seen.columns_at(seen.positions(user - seen.rows.begin));
      },
      popular,
      [&](std::string_view user, bool is_known, std::string_view item, float score,
          Count position) {
        table.text(user).text(item).number(score).integer(position).text(is_known ? "model"
                                                                                  : "popular");
      });
  const auto [asked, unknown] = writer.write(users);
  finish_table(job, table);
  if (unknown > 0) {
    job.console.warn("{} of {} were unknown and got the most popular items", format_count(unknown),
                     plural(asked, "user"));
  }
}

void similar(const Job& job, const Path& model, const RatingsInput& items, const ListOptions& lists,
             const Destination& output) {
  const Communicator& comm = job.comm;
  TableWriter table(comm, output, {"item", "neighbour", "score", "position"});
  const StoredModel stored(comm, model);
  Ranker ranker(comm, cosine_scoring(stored), choose_candidates(job, stored, lists, items),
                lists.top, job.budget());
  ListWriter writer(
      comm, stored, Side::items, ranker, [](const RowNumber& item) { return std::span(&item, 1); },
      {},
      [&](std::string_view item, bool, std::string_view neighbour, float score, Count position) {
        table.text(item).text(neighbour).number(std::clamp(score, -1.0F, 1.0F)).integer(position);
      });
  const auto [asked, unknown] = writer.write(items);
  if (unknown == asked)
    refuse("none of the items in {} are known to the model; check how the ids are written",
           items.name());
  finish_table(job, table);
  if (unknown > 0)
    job.console.warn("{} of {} were unknown and got no list", format_count(unknown),
                     plural(asked, "item"));
}

}  // namespace rankfold
