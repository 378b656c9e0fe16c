#include "inference/lists/row_lists.hpp"

#include "comm/router.hpp"
#include "core/error.hpp"
#include "core/units.hpp"

namespace rankfold {
RowLists::RowLists(const Runtime& runtime, const TrainedModel& model, Kind kind,
                   const std::optional<Input>& ids, const NeighbourRequest& request, Sink& sink)
    : runtime_(runtime),
      model_(model),
      kind_(std::move(kind)),
      ids_(ids),
      sink_(sink),
      table_(begin(request)) {}

TableBuilder RowLists::begin(const NeighbourRequest& request) {
  std::vector<Path> sources{model_.path};
  for (const auto* input : {&ids_, &request.lists.items, &request.exclude}) {
    if (*input) std::ranges::copy(paths_of(**input), std::back_inserter(sources));
  }
  sink_.announce({.call = kind_.call, .names = {kind_.table}, .sources = sources});
  return {runtime_.notify,
          sink_,
          kind_.table,
          {text_column(one_of(kind_.asked)),
           text_column(kind_.listed == kind_.asked ? "neighbour" : one_of(kind_.listed)),
           number_column("score"), integer_column("position")}};
}

void RowLists::write(std::size_t top, Count batch_length,
                     const std::function<std::vector<Scored>(std::span<const RowNumber>)>& find) {
  const Communicator& comm = runtime_.comm;
  const Side side = kind_.asked;
  const Audience asked = ids_ ? Audience(comm, read_id_list(comm, *ids_, side))
                              : Audience(model_.known.ids(comm, side));
  const bool is_file = ids_ && !paths_of(*ids_).empty();
  if (is_file && asked.size() == 0) refuse("{} lists no {}", name_of(*ids_), name_of(side));

  Count unknown = 0;
  in_rounds(comm, asked.own().size(), batch_length, [&](Range batch) {
    const IdList ids = slice(asked.own(), batch);
    const Buffer<RowNumber> found = model_.known.find(comm, side, ids);
    std::vector<RowNumber> rows;
    std::vector<std::string_view> known_ids;
    for (std::size_t i = 0; i < found.size(); ++i) {
      if (found[i] == no_row) continue;
      rows.push_back(found[i]);
      known_ids.push_back(ids[i]);
    }
    unknown += found.size() - rows.size();
    const std::vector<Scored> places = find(rows);
    const RowNames names(comm, model_, kind_.listed,
                         listed(places.size(), [&](Count at) { return places[at].item; }));
    table_.add(rows.size(), top, [&](Range some, Cells& cells) {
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
  if (is_file && unknown == asked.size()) refuse_unknown(side, *ids_);
  table_.end();
  sink_.finish();
  if (unknown > 0) {
    runtime_.notify.warn("{} of {} were unknown and got no list", format_count(unknown),
                         plural(asked.size(), one_of(side)));
  }
}

}  // namespace rankfold
