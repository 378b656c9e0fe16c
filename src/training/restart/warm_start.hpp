#pragma once

#include "inference/trained_model.hpp"
#include "ingest/selection.hpp"

namespace rankfold {

/// Starts training from an earlier model's rows, matched by id. Every member is collective.
class WarmStart {
 public:
  WarmStart(const Communicator& comm, const TrainedModel& old) : comm_(comm), old_(old) {}

  [[nodiscard]] const ModelRecord& source() const { return old_.record; }

  /// Finds the earlier model's row of each id. Refuses a model that has none of them.
  void match(const PerSide<Dictionary>& ids);

  /// For a run that replaces the earlier model: refuses to lose most of the ratings that `cut`
  /// leaves it, or without history most of its users or items.
  void check_little_is_lost(const Ratings& ratings, const Cut& cut) const;

  /// Refuses a model whose rows would not fit those of `method`.
  void check(const ModelOptions& options, const Method& method) const;

  /// Overwrites the rows that the earlier model has too, and the inherited numbers.
  void apply(const PartSpec& spec, Part& part) const;

  [[nodiscard]] std::uint64_t fingerprint() const { return old_.parts->fingerprint(comm_); }
  [[nodiscard]] std::string describe() const;

 private:
  /// The earlier model's part from which a stage starts, if it has that component.
  [[nodiscard]] std::optional<std::size_t> source_part(const PartSpec& spec) const;

  Communicator comm_;
  const TrainedModel& old_;
  PerSide<Buffer<RowNumber>> old_rows_;
  PerSide<Count> matched_;
};

}  // namespace rankfold
