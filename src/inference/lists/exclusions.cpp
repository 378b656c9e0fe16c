#include "inference/lists/exclusions.hpp"

#include "core/error.hpp"
#include "core/units.hpp"
#include "inference/lists/lists.hpp"

namespace rankfold {
namespace {

/// How a table is understood with these fields, if it can be.
std::optional<std::string> reading_as(const Communicator& comm, const Input& table, Fields fields) {
  try {
    return open_batches(comm, table, {.fields = fields})->description();
  } catch (const Error& error) {
    if (error.code() != ExitCode::bad_input) throw;
    return std::nullopt;
  }
}

bool names_a_known_id(const Communicator& comm, const TrainedModel& model, const Input& table,
                      Fields fields, Side side) {
  bool found = false;
  open_batches(comm, table, {.fields = fields})->for_each_batch([&](const RatingBatch& batch) {
    const Buffer<RowNumber> rows = model.known.find(comm, side, batch.ids[side]);
    found = found || std::cmp_less(std::ranges::count(rows, no_row), rows.size());
  });
  return comm.any(found);
}

/// Where a table can be read both ways, the model's ids decide: `Paris, Texas` may be one id or
/// two, and the column beside `item` may hold users or remarks.
bool holds_pairs(const Communicator& comm, const TrainedModel& model, const Input& table) {
  const auto as_items = reading_as(comm, table, Fields::items);
  if (!as_items) return true;
  if (!reading_as(comm, table, Fields::pairs)) return false;
  const auto as_users = reading_as(comm, table, Fields::users);
  if (!as_users) return names_a_known_id(comm, model, table, Fields::pairs, Side::users);
  const bool is_one_column = as_users == as_items;
  return !is_one_column || !names_a_known_id(comm, model, table, Fields::items, Side::items);
}

}  // namespace

std::vector<RowNumber> excluded_rows(const Runtime& runtime, const TrainedModel& model, Side side,
                                     const std::optional<Input>& input) {
  const Communicator& comm = runtime.comm;
  if (!input || is_empty_file(comm, *input)) return {};
  const IdList ids = read_id_list(comm, *input, side);
  const Buffer<RowNumber> rows = model.known.find(comm, side, ids);
  Newcomers unknown;
  unknown.add(ids, rows);
  std::vector<RowNumber> known = Renumbering(comm.all_gather<RowNumber>(rows)).distinct;
  std::erase(known, no_row);
  // Some of a list of withdrawn items may well be unknown, so only a long file proves a mismatch.
  if (!paths_of(*input).empty() && unknown.are_a_mismatch(comm, Frame(), 0))
    refuse_unknown(side, *input);
  if (known.empty() && comm.any(ids.size() > 0))
    runtime.notify.warn("the model knows none of the {} in {}", name_of(side), name_of(*input));
  runtime.notify.field("Excluded", plural(known.size(), one_of(side)) + ", from every list");
  return known;
}

Exclusions::Exclusions(const Runtime& runtime, const TrainedModel& model, const Input& input,
                       Audience& audience) {
  const Communicator& comm = runtime.comm;
  const auto* files = std::get_if<Files>(&input);
  if (is_empty_file(comm, input)) return;
  if (!holds_pairs(comm, model, input)) {
    for_all = excluded_rows(runtime, model, Side::items, input);
  } else {
    const UserPairs pairs(runtime, model, input, {.fields = Fields::pairs});
    pairs.check_items(runtime, input);
    const Count used =
        comm.sum(by_user.emplace(audience.gather(comm, pairs, Repeats::last_stands)).size());
    if (used == 0 && pairs.total > pairs.unknown && files != nullptr)
      runtime.notify.warn("none of the users in {} get a list", name_of(input));
    runtime.notify.field("Excluded", plural(used, "pair") + "; " + pairs.description);
  }
}

}  // namespace rankfold
