#pragma once

#include "core/error.hpp"
#include "platform/notifier.hpp"
#include "rankfold/table.hpp"

namespace rankfold {

inline TableBatch::Column text_column(const std::string& name) {
  return {name, TableBatch::Texts()};
}
inline TableBatch::Column number_column(const std::string& name) {
  return {name, TableBatch::Numbers()};
}
inline TableBatch::Column integer_column(const std::string& name) {
  return {name, TableBatch::Integers()};
}

/// Takes one table cell by cell, and hands it to a sink in batches that stay in cache. Between
/// batches it heeds a listener that wants to stop.
class TableBuilder {
 public:
  /// Collective.
  TableBuilder(const Notifier& notify, Sink& sink, const std::string& name,
               std::vector<TableBatch::Column> columns)
      : notify_(notify),
        sink_(sink),
        batch_{name, std::move(columns)},
        width_(batch_.columns.size()),
        capacity_(divide_up(batch_cells, width_)) {
    sink.begin(batch_);
  }

  // Each call adds the next cell; the last cell of a line ends it. A text has to stay where it is
  // until flush().
  TableBuilder& text(std::string_view text) { return add(text); }
  TableBuilder& number(float value) { return add(value); }
  TableBuilder& integer(Count value) { return add(value); }

  void flush() {
    if (std::exchange(lines_, 0) == 0) return;
    sink_.add(batch_);
    for (TableBatch::Column& column : batch_.columns)
      std::visit([](auto& values) { values.clear(); }, column.values);
    if (const std::string reason = notify_.own_stop_reason(); !reason.empty())
      throw Error(ExitCode::stopped, fmt::format("stopped ({})", reason));
  }

  /// Collective.
  void end() {
    flush();
    sink_.end();
  }

 private:
  static constexpr Count batch_cells = 16384;

  template <class T>
  TableBuilder& add(T value) {
    std::get<std::vector<T>>(batch_.columns[column_].values).push_back(value);
    if (++column_ < width_) return *this;
    column_ = 0;
    if (++lines_ == capacity_) flush();
    return *this;
  }

  const Notifier& notify_;
  Sink& sink_;
  TableBatch batch_;
  std::size_t width_;
  std::size_t capacity_;
  std::size_t column_ = 0;
  std::size_t lines_ = 0;
};

}  // namespace rankfold
