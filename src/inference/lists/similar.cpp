#include <numeric>
#include "comm/router.hpp"
#include "core/error.hpp"
#include "core/units.hpp"
#include "inference/lists/lister.hpp"
#include "inference/questions.hpp"
#include "output/table_builder.hpp"

namespace rankfold {
namespace {

/// Finds the neighbours of items: by the cosine, or as the list of a user who has only that item.
class Neighbours {
 public:
  Neighbours(const Runtime& runtime, const TrainedModel& model, ListOptions options)
      : model_(model),
        options_(std::move(options)),
        order_(choose_order(runtime, model, options_)) {
    options_.timeless = true;
    Shelf shelf(runtime, model, options_, !model.takes_counts());
    if (order_ == RankBy::next) {
      search_.emplace<Lister>(runtime, model, options_, order_, shelf);
    } else {
      search_.emplace<TopItems>(shelf.search(fmt::format("cosine {}", name_of(order_)),
                                             cosine_scoring(runtime, model, order_)));
    }
  }

  [[nodiscard]] std::size_t top() const {
    return search_.index() == 1 ? std::get<1>(search_).top() : std::get<2>(search_).top();
  }
  [[nodiscard]] Count batch_length() const {
    return search_.index() == 1 ? std::get<1>(search_).batch_length()
                                : std::get<2>(search_).batch_length();
  }

  std::vector<Scored> find(std::span<const RowNumber> items) {
    std::vector<Barred> themselves(items.size());
    for (std::size_t i = 0; i < items.size(); ++i) themselves[i].lists[0] = items.subspan(i, 1);
    if (auto* best = std::get_if<TopItems>(&search_)) {
      auto places = best->find(rows_of_queries(best->scoring(), items), themselves);
      for (Scored& place : places) place.score = std::clamp(place.score, -1.0F, 1.0F);
      return places;
    }
    RatingMatrix picks = empty_rows({0, items.size()});
    std::iota(picks.offsets.begin(), picks.offsets.end(), 0);
    picks.columns = Buffer<RowNumber>(items);
    picks.values.floats = listed(items.size(), [](Count) { return 1.0F; });
    PartRows nobody;
    for (const std::size_t part : scored_parts(model_, order_))
      nobody.emplace_back(table_of(model_.specs[part].tables, Side::users).shape, items.size());
    return std::get<Lister>(search_).find({nobody, picks, themselves});
  }

 private:
  const TrainedModel& model_;
  ListOptions options_;
  RankBy order_;
  std::variant<std::monostate, Lister, TopItems> search_;
};

}  // namespace

void similar(const Runtime& runtime, const TrainedModel& model, const std::optional<Input>& items,
             const ListOptions& lists, Sink& sink) {
  const Communicator& comm = runtime.comm;
  std::vector<Path> sources = items ? paths_of(*items) : std::vector<Path>();
  sources.push_back(model.path);
  sink.announce({.call = "similar", .names = {"neighbours"}, .sources = sources});
  TableBuilder table(runtime.notify, sink, "neighbours",
                     {text_column("item"), text_column("neighbour"), number_column("score"),
                      integer_column("position")});
  Neighbours best(runtime, model, lists);
  const Audience asked = items ? Audience(comm, read_id_list(comm, *items, Side::items))
                               : Audience(model.known.ids(comm, Side::items));
  if (items && !paths_of(*items).empty() && asked.size() == 0)
    refuse("{} lists no items", name_of(*items));

  Count unknown = 0;
  in_rounds(comm, asked.own().size(), best.batch_length(), [&](Range batch) {
    const IdList ids = slice(asked.own(), batch);
    const Buffer<RowNumber> found = model.known.find(comm, Side::items, ids);
    std::vector<RowNumber> rows;
    std::vector<std::string_view> known_ids;
    for (std::size_t i = 0; i < found.size(); ++i) {
      if (found[i] == no_row) continue;
      rows.push_back(found[i]);
      known_ids.push_back(ids[i]);
    }
    unknown += found.size() - rows.size();
    const std::vector<Scored> places = best.find(rows);
    const ItemNames names(comm, model,
                          listed(places.size(), [&](Count at) { return places[at].item; }));
    const std::size_t top = best.top();
    table.add(rows.size(), top, [&](Range some, Cells& cells) {
      for (Count at = some.begin * top; at < some.end * top; ++at) {
        if (places[at].item == no_row) continue;
        cells.text(known_ids[at / top])
            .text(names[at])
            .number(places[at].score)
            .integer(at % top + 1);
      }
    });
  });
  unknown = comm.sum(unknown);
  if (items && unknown == asked.size()) {
    refuse("none of the items in {} are known to the model; check how the ids are written",
           name_of(*items));
  }
  table.end();
  sink.finish();
  if (unknown > 0) {
    runtime.notify.warn("{} of {} were unknown and got no list", format_count(unknown),
                        plural(asked.size(), "item"));
  }
}

}  // namespace rankfold
