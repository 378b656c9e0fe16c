#include <numeric>

#include "comm/router.hpp"
#include "core/error.hpp"
#include "core/units.hpp"
#include "formats/table_builder.hpp"
#include "inference/lists.hpp"
#include "inference/questions.hpp"
#include "inference/scorings.hpp"

namespace rankfold {
namespace {

/// Writes a list of items for each of some users or items.
class ListWriter {
 public:
  /// The items that an own row must not get.
  using Exclusions = std::function<std::span<const RowNumber>(const RowNumber& row)>;
  /// Writes one place of a list, given the query's id, whether it is known, and the item's id.
  using Line =
      std::function<void(std::string_view, bool, std::string_view, const Scored&, Count position)>;

  ListWriter(const Communicator& comm, const TrainedModel& model, Side side, TopItems& best,
             Exclusions excluded, std::vector<Scored> for_unknown, TableBuilder& table, Line line)
      : comm_(comm),
        items_(model.ratings->ids.items),
        side_(side),
        queries_(model.ratings->ids[side]),
        best_(best),
        excluded_(std::move(excluded)),
        for_unknown_(std::move(for_unknown)),
        table_(table),
        line_(std::move(line)) {
    for_unknown_.resize(best.top());
  }

  /// Writes the lists of the ids in `wanted`, in order, or else of all rows. Returns how many
  /// lists were asked for, and how many of them for unknown ids.
  std::pair<Count, Count> write(const std::optional<IdInput>& wanted) {
    if (!wanted) {
      std::vector<RowNumber> rows;
      in_rounds(comm_, queries_.own().size(), best_.batch_length(), [&](Range chunk) {
        rows.resize(chunk.size());
        std::iota(rows.begin(), rows.end(), queries_.own().begin + chunk.begin);
        write_batch(slice(queries_.own_ids(), chunk), rows);
      });
      return {queries_.size(), 0};
    }
    Count asked = 0;
    Count unknown = 0;
    open_ids(comm_, *wanted, side_)->for_each_batch([&](const RatingBatch& batch) {
      in_rounds(comm_, batch.entries.size(), best_.batch_length(), [&](Range chunk) {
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
    if (asked = comm_.sum(asked); asked == 0)
      refuse("{} lists no {}", name_of(*wanted), name_of(side_));
    return {asked, comm_.sum(unknown)};
  }

 private:
  /// The lists of ascending rows, each made by the rank that knows what to leave out.
  Buffer<Scored> lists_of(std::span<const RowNumber> rows) {
    const Router there(comm_, rows.size(),
                       [&](std::size_t i) { return queries_.rows().owner(rows[i]); });
    const Renumbering asked(there.send([&](std::size_t i) { return rows[i]; }));
    std::vector<Scored> lists;
    in_rounds(comm_, asked.distinct.size(), best_.batch_length(), [&](Range chunk) {
      const auto batch = std::span(asked.distinct).subspan(chunk.begin, chunk.size());
      const auto ranked = best_.find(batch, [&](std::size_t i) { return excluded_(batch[i]); });
      lists.insert(lists.end(), ranked.begin(), ranked.end());
    });
    const std::size_t top = best_.top();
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
      const std::size_t first = queries.index[i] * best_.top();
      for (std::size_t at = first; at < first + best_.top() && listed[at] != no_row; ++at) {
        line_(ids[i], rows[i] != no_row, names[items.index[at]], lists[at], at - first + 1);
      }
    }
    table_.flush();
  }

  const Communicator& comm_;
  const Dictionary& items_;
  Side side_;
  const Dictionary& queries_;
  TopItems& best_;
  Exclusions excluded_;
  std::vector<Scored> for_unknown_;
  TableBuilder& table_;
  Line line_;
};

std::vector<Path> sources_of(const TrainedModel& model,
                             std::initializer_list<std::optional<IdInput>> lists) {
  std::vector<Path> paths{model.path};
  for (const auto& ids : lists) {
    if (ids) std::ranges::copy(paths_of(*ids), std::back_inserter(paths));
  }
  return paths;
}

}  // namespace

void recommend(const Runtime& runtime, TrainedModel& model, const std::optional<IdInput>& users,
               const ListOptions& lists, Sink& sink) {
  const Communicator& comm = runtime.comm;
  sink.announce({.call = "recommend",
                 .names = {"lists"},
                 .sources = sources_of(model, {users, lists.items})});
  std::vector columns{text_column("user"), text_column("item"), number_column("score"),
                      integer_column("position"), text_column("source")};
  if (!model.takes_counts()) columns.push_back(number_column("prediction"));
  TableBuilder table(runtime.notify, sink, "lists", columns);
  const RankBy order = choose_order(runtime, model, lists);
  const std::shared_ptr<const RatingMatrix> seen = seen_items(comm, model, lists);
  const std::vector<RowNumber> candidates =
      choose_candidates(runtime, model, lists, order == RankBy::rating);
  std::vector<Scored> popular;
  if (users) {
    popular = TopItems(comm, stranger_scoring(comm, model), candidates, lists.top, runtime.budget())
                  .find(std::array<RowNumber, 1>{},
                        [](std::size_t) { return std::span<const RowNumber>(); });
  }

  TopItems best(comm, model_scoring(comm, model, order), candidates, lists.top, runtime.budget());
  ListWriter writer(
      comm, model, Side::users, best,
      [&](const RowNumber& user) {
        return seen->columns_at(seen->positions(user - seen->rows.begin));
      },
      popular, table,
      [&](std::string_view user, bool is_known, std::string_view item, const Scored& place,
          Count position) {
        table.text(user)
            .text(item)
            .number(place.score)
            .integer(position)
            .text(is_known ? "model" : "popular");
        if (!model.takes_counts()) table.number(prediction_of(model, place.remark));
      });
  const auto [asked, unknown] = writer.write(users);
  table.end();
  sink.finish();
  if (unknown > 0) {
    runtime.notify.warn("{} of {} were unknown and got the most popular items",
                        format_count(unknown), plural(asked, "user"));
  }
}

void similar(const Runtime& runtime, const TrainedModel& model, const std::optional<IdInput>& items,
             const ListOptions& lists, Sink& sink) {
  const Communicator& comm = runtime.comm;
  sink.announce(
      {.call = "similar", .names = {"neighbours"}, .sources = sources_of(model, {items})});
  TableBuilder table(runtime.notify, sink, "neighbours",
                     {text_column("item"), text_column("neighbour"), number_column("score"),
                      integer_column("position")});
  const RankBy order = choose_order(runtime, model, lists);
  TopItems best(comm, cosine_scoring(comm, model, order),
                choose_candidates(runtime, model, lists, !model.takes_counts()), lists.top,
                runtime.budget());
  ListWriter writer(
      comm, model, Side::items, best, [](const RowNumber& item) { return std::span(&item, 1); }, {},
      table,
      [&](std::string_view item, bool, std::string_view neighbour, const Scored& place,
          Count position) {
        table.text(item)
            .text(neighbour)
            .number(std::clamp(place.score, -1.0F, 1.0F))
            .integer(position);
      });
  const auto [asked, unknown] = writer.write(items);
  if (items && unknown == asked)
    refuse("none of the items in {} are known to the model; check how the ids are written",
           name_of(*items));
  table.end();
  sink.finish();
  if (unknown > 0)
    runtime.notify.warn("{} of {} were unknown and got no list", format_count(unknown),
                        plural(asked, "item"));
}

}  // namespace rankfold
