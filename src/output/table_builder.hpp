#pragma once

#include <forward_list>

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

/// Takes a batch cell by cell. The last cell of a line ends it.
class Cells {
 public:
  Cells(TableBatch& batch, std::forward_list<std::string>& kept)
      : columns_(batch.columns), kept_(kept) {}

  /// The text has to stay where it is until TableBuilder::add() returns.
  Cells& text(std::string_view text) { return add(text); }
  Cells& kept_text(std::string text) {
    return add<std::string_view>(kept_.emplace_front(std::move(text)));
  }
  Cells& number(float value) { return add(value); }
  Cells& integer(Count value) { return add(value); }

 private:
  template <class T>
  Cells& add(T value) {
    std::get<std::vector<T>>(columns_[column_].values).push_back(value);
    if (++column_ == columns_.size()) column_ = 0;
    return *this;
  }

  std::span<TableBatch::Column> columns_;
  std::forward_list<std::string>& kept_;
  std::size_t column_ = 0;
};

/// Builds one table on all threads, and hands it to a sink in batches that stay in cache. Between
/// them it heeds a listener that wants to stop.
class TableBuilder {
 public:
  /// Collective.
  TableBuilder(const Notifier& notify, Sink& sink, const std::string& name,
               std::vector<TableBatch::Column> columns);

  /// Adds the lines of `count` things, in order. All threads call write(some things, cells), which
  /// gives each about `lines` lines.
  void add(Count count, Count lines, const std::function<void(Range, Cells&)>& write);

  /// Collective.
  void end() { sink_.end(); }

 private:
  const Notifier& notify_;
  Sink& sink_;
  std::vector<TableBatch> batches_;
};

}  // namespace rankfold
