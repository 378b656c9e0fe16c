#include "comm/router.hpp"
#include "core/error.hpp"
#include "core/units.hpp"
#include "inference/questions.hpp"
#include "output/table_builder.hpp"

namespace rankfold {

void similar(const Runtime& runtime, const TrainedModel& model, const std::optional<Input>& items,
             const ListOptions& lists, Sink& sink) {
  const Communicator& comm = runtime.comm;
  std::vector<Path> sources = items ? paths_of(*items) : std::vector<Path>();
  sources.push_back(model.path);
  sink.announce({.call = "similar", .names = {"neighbours"}, .sources = sources});
  TableBuilder table(runtime.notify, sink, "neighbours",
                     {text_column("item"), text_column("neighbour"), number_column("score"),
                      integer_column("position")});
  const RankBy order = choose_order(runtime, model, lists);
  TopItems best =
      Shelf(runtime, model, lists, !model.takes_counts())
          .search(fmt::format("cosine {}", name_of(order)), cosine_scoring(runtime, model, order));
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
    std::vector<Barred> themselves;
    for (std::size_t i = 0; i < found.size(); ++i) {
      if (found[i] == no_row) continue;
      rows.push_back(found[i]);
      known_ids.push_back(ids[i]);
      themselves.push_back({{std::span(&found[i], 1)}});
    }
    unknown += found.size() - rows.size();
    const std::vector<Scored> places = best.find(rows_of_queries(best.scoring(), rows), themselves);
    const ItemNames names(comm, model,
                          listed(places.size(), [&](Count at) { return places[at].item; }));
    const std::size_t top = best.top();
    table.add(rows.size(), top, [&](Range some, Cells& cells) {
      for (Count at = some.begin * top; at < some.end * top; ++at) {
        if (places[at].item == no_row) continue;
        cells.text(known_ids[at / top])
            .text(names[at])
            .number(std::clamp(places[at].score, -1.0F, 1.0F))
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
