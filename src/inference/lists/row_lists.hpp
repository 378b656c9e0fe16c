#pragma once

#include "inference/questions.hpp"
#include "output/table_builder.hpp"

namespace rankfold {

/// The table of `similar` or `audience`: a list for each of some rows that the model knows. Every
/// member is collective.
class RowLists {
 public:
  struct Kind {
    std::string call;
    std::string table;
    Side asked;
    Side listed;
  };

  /// For the `ids`, or else all. It begins the table, so that a bad output is refused early.
  RowLists(const Runtime& runtime, const TrainedModel& model, Kind kind,
           const std::optional<Input>& ids, const NeighbourRequest& request, Sink& sink);

  /// find(rows) gives `top` places for each of at most `batch_length` rows.
  void write(std::size_t top, Count batch_length,
             const std::function<std::vector<Scored>(std::span<const RowNumber>)>& find);

 private:
  TableBuilder begin(const NeighbourRequest& request);

  const Runtime& runtime_;
  const TrainedModel& model_;
  Kind kind_;
  const std::optional<Input>& ids_;
  Sink& sink_;
  TableBuilder table_;
};

}  // namespace rankfold
