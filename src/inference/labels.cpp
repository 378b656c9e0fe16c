#include "inference/labels.hpp"

#include "core/error.hpp"
#include "core/units.hpp"
#include "ingest/batch_source.hpp"
#include "ingest/decode/feature_cells.hpp"
#include "ingest/sources/values.hpp"

namespace rankfold {

void read_labels(const Communicator& comm, const Input& table, Side side, const Dictionary& ids,
                 std::string_view noun,
                 const std::function<void(RowNumber, std::string_view)>& visit,
                 const std::function<void()>& between) {
  ingest::TableReader reader = open_features(comm, table, side);
  std::vector<std::array<IdList, 2>> slots(comm.max(Count(thread_count())));
  const auto decode = [&](std::size_t slot, const IdList& own, auto columns) {
    const auto named = columns.size() == 1
                           ? columns.begin()
                           : std::ranges::find(columns, noun, &ingest::CellColumn::name);
    if (named == columns.end()) {
      refuse("expected two columns, {} and a {}, or else one that is named \"{}\"",
             side == Side::users ? "a user" : "an item", noun, noun);
    }
    for (std::size_t i = 0; i < own.size(); ++i) {
      const std::string label(trimmed(ingest::text_at(*named->source, i)));
      if (own[i].empty() || label.empty()) continue;
      slots[slot][0].push_back(own[i]);
      slots[slot][1].push_back(label);
    }
  };
  read_feature_cells(comm, reader, side, decode, [&](std::size_t used) {
    for (auto& slot : std::span(slots).first(used)) {
      const auto [own, labels] = std::exchange(slot, {});
      const Buffer<RowNumber> rows = ids.find(comm, own);
      for (std::size_t i = 0; i < rows.size(); ++i) {
        if (rows[i] != no_row) visit(rows[i], labels[i]);
      }
    }
    if (between) between();
  });
}

}  // namespace rankfold
