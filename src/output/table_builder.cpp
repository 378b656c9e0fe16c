#include "output/table_builder.hpp"

#include "core/error.hpp"
#include "core/parallel.hpp"

namespace rankfold {

TableBuilder::TableBuilder(const Notifier& notify, Sink& sink, const std::string& name,
                           std::vector<TableBatch::Column> columns)
    : notify_(notify), sink_(sink) {
  sink.begin(batches_.emplace_back(TableBatch{name, std::move(columns)}));
}

void TableBuilder::add(Count count, Count lines, const std::function<void(Range, Cells&)>& write) {
  constexpr Count batch_cells = 16384;
  constexpr Count batches_per_thread = 4;
  const Count batch_length = divide_up(batch_cells, lines * batches_[0].columns.size());
  const Count round_length = batch_length * batches_per_thread * thread_count();
  for (Count round = 0; round * round_length < count; ++round) {
    const Range things = Range{0, count}.chunk(round, round_length);
    std::vector<std::forward_list<std::string>> kept(divide_up(things.size(), batch_length));
    while (batches_.size() < kept.size()) batches_.push_back(batches_[0]);
    parallel_for(kept.size(), [&](std::size_t i, int) {
      TableBatch& batch = batches_[i];
      const Range own = things.chunk(i, batch_length);
      const auto empty = [&](auto& values) {
        values.clear();
        values.reserve(own.size() * lines);
      };
      for (TableBatch::Column& column : batch.columns) std::visit(empty, column.values);
      Cells cells(batch, kept[i]);
      write(own, cells);
    });
    sink_.add_several(std::span(batches_).first(kept.size()));
    if (const std::string reason = notify_.own_stop_reason(); !reason.empty())
      throw Error(ExitCode::stopped, fmt::format("stopped ({})", reason));
  }
}

}  // namespace rankfold
