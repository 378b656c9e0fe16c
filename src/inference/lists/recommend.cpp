#include "comm/router.hpp"
#include "core/units.hpp"
#include "inference/lists/list_maker.hpp"
#include "output/table_builder.hpp"

namespace rankfold {
namespace {

std::vector<Path> sources_of(const TrainedModel& model, const std::optional<Input>& users,
                             const ListRequest& request) {
  std::vector<Path> paths{model.path};
  const auto add = [&](const auto& input) {
    const Files* files = input ? std::get_if<Files>(&*input) : nullptr;
    if (files != nullptr) paths.insert(paths.end(), files->paths.begin(), files->paths.end());
  };
  add(users);
  add(request.lists.items);
  add(request.lists.candidates);
  add(request.lists.groups);
  add(request.history);
  add(request.features);
  add(request.exclude);
  return paths;
}

std::vector<TableBatch::Column> list_columns(const TrainedModel& model, Count reasons) {
  std::vector columns{text_column("user"), text_column("item"), number_column("score"),
                      integer_column("position"), text_column("source")};
  if (!model.takes_counts()) columns.push_back(number_column("prediction"));
  for (Count n = 1; n <= reasons; ++n) {
    columns.push_back(text_column(fmt::format("because{}", n)));
    columns.push_back(number_column(fmt::format("contribution{}", n)));
  }
  return columns;
}

void write_lists(const Communicator& comm, const TrainedModel& model, const ListMaker& maker,
                 Range users, const UserLists& lists, TableBuilder& table) {
  constexpr std::array<std::string_view, 4> source_names{"model", "history", "features", "popular"};
  const std::size_t places = lists.places.size();
  const Buffer<RowNumber> items = listed(places + lists.reasons.size(), [&](Count at) {
    return at < places ? lists.places[at].item : lists.reasons[at - places].item;
  });
  const RowNames names(comm, model, Side::items, items);
  const bool predicts = !model.takes_counts();
  const std::size_t top = maker.top();
  const std::size_t reasons = lists.reasons.size() / std::max<std::size_t>(places, 1);
  table.add(users.size(), top, [&](Range some, Cells& cells) {
    for (Count i = some.begin; i < some.end; ++i) {
      for (Count at = i * top; at < (i + 1) * top && items[at] != no_row; ++at) {
        cells.text(maker.audience().own()[users.begin + i])
            .text(names[at])
            .number(lists.places[at].score)
            .integer(at - i * top + 1)
            .text(source_names[static_cast<std::size_t>(lists.sources[i])]);
        if (predicts) cells.number(prediction_of(model, lists.places[at].remark));
        for (Count r = at * reasons; r < (at + 1) * reasons; ++r)
          cells.text(names[places + r]).number(lists.reasons[r].contribution);
      }
    }
  });
}

}  // namespace

void recommend(const Runtime& runtime, const TrainedModel& model, const std::optional<Input>& users,
               const ListRequest& request, Sink& sink) {
  const Communicator& comm = runtime.comm;
  sink.announce(
      {.call = "recommend", .names = {"lists"}, .sources = sources_of(model, users, request)});
  TableBuilder table(runtime.notify, sink, "lists", list_columns(model, request.explain));
  const std::optional<Input>& items = request.lists.items;
  if (users && items && !paths_of(*users).empty() && paths_of(*users) == paths_of(*items)) {
    runtime.notify.warn(
        "every user gets a list from all items in {}; to rank each user's own, give it as {}",
        name_of(*items), spell_option("candidates"));
  }

  ListMaker maker(runtime, model, users, request);
  Count unknown = 0;
  in_rounds(comm, maker.audience().own().size(), maker.batch_length(), [&](Range batch) {
    const UserLists lists = maker.make(batch);
    unknown += std::ranges::count(lists.sources, ListSource::popular);
    write_lists(comm, model, maker, batch, lists, table);
  });
  table.end();
  sink.finish();
  if (unknown = comm.sum(unknown); unknown > 0) {
    runtime.notify.warn("{} of {} were unknown and got the most popular items",
                        format_count(unknown), plural(maker.audience().size(), "user"));
  }
}

}  // namespace rankfold
