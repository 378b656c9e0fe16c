#include "inference/lists/group_caps.hpp"

#include "comm/router.hpp"
#include "core/error.hpp"
#include "core/hash.hpp"
#include "core/units.hpp"
#include "inference/labels.hpp"
#include "inference/lists/lists.hpp"
#include "ingest/batch_source.hpp"
#include "ingest/sources/values.hpp"

namespace rankfold {

GroupCaps read_group_caps(const Runtime& runtime, const TrainedModel& model, const Input& table,
                          Count most) {
  const Communicator& comm = runtime.comm;
  const Dictionary& items = model.known.ids(comm, Side::items);
  struct Member {
    RowNumber item;
    Count group;
  };
  std::vector<Member> lines;
  read_labels(comm, table, Side::items, items, "group", [&](RowNumber item, std::string_view name) {
    lines.push_back({item, hash_bytes(name) | 1U});
  });
  const auto members =
      tell_owners(comm, lines, [&](const Member& line) { return items.rows().owner(line.item); });
  std::vector<Count> own(items.own().size());
  Count grouped = 0;
  comm.agree([&] {
    for (const auto [item, group] : members) {
      const Count place = item - items.own().begin;
      const Count earlier = std::exchange(own[place], group);
      grouped += earlier == 0 ? 1 : 0;
      if (earlier != 0 && earlier != group)
        refuse("{} has the item {} in two groups", name_of(table), shown(items.own_ids()[place]));
    }
  });
  grouped = comm.sum(grouped);
  if (grouped == 0 && !paths_of(table).empty()) refuse_unknown(Side::items, table);
  runtime.notify.field("Groups", fmt::format("at most {} of each; {} of {} have a group", most,
                                             format_count(grouped), plural(items.size(), "item")));
  return {most, comm.all_gather<Count>(own)};
}

}  // namespace rankfold
