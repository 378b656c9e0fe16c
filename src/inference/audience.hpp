#pragma once

// The users of a call, and the inputs that say something about each of them. Whatever takes a
// communicator or a runtime is collective.

#include "core/id_table.hpp"
#include "inference/fold_in/new_rows.hpp"
#include "inference/unknown_tally.hpp"
#include "ingest/batch_source.hpp"

namespace rankfold {

/// The distinct ids in this rank's share of a list, in order.
IdList read_id_list(const Communicator& comm, const Input& input, Side side);

/// A file that a job writes each day, or for each request, may have nothing in it.
bool is_empty_file(const Communicator& comm, const Input& input);

/// This rank's share of an input of pairs or ratings.
struct UserPairs {
  IdList users;                ///< Distinct, in order.
  std::vector<Entry> entries;  ///< A position in `users` and an item of the model, in order.
  std::vector<double> times;   ///< One for each entry, if the input has times.
  bool has_times = false;
  bool has_positions = false;  ///< Those times are named so.
  Count total = 0;             ///< On all ranks, with those of unknown items.
  Count unknown = 0;           ///< Those of unknown items, which are left out.
  Newcomers items;
  std::string description;

  /// Lines of an input that the `known` ledger has are left out, though their users stay.
  UserPairs(const Runtime& runtime, const TrainedModel& model, const Input& input,
            ReadOptions options, const Ledger* known = nullptr);

  /// The features of users, in the place of items.
  UserPairs(const Communicator& comm, const FreshFeatures& features);

  /// The same with times that put each user's lines in order, after what `model` has of that user.
  /// Dates stay if the model has dates too. Lines without times are in order as they stand.
  [[nodiscard]] UserPairs in_order(const Communicator& comm, const TrainedModel& model) const;

  /// Refuses ids that match nothing, unless they are a program's for a few users, and warns of any
  /// other unknown items.
  void check_items(const Runtime& runtime, const Input& input) const;

 private:
  /// Drops the entries whose file, by `files`, has a twin.
  void drop_replays(std::span<const LedgerEntry* const> twins,
                    std::span<const std::uint32_t> files);
};

/// Users or items that a call is about, each once, in order. They need not be known to a model.
class Audience {
 public:
  /// Those that the ranks name, in rank order. An id belongs to the first rank that names it.
  Audience(const Communicator& comm, const IdList& named);

  /// All in a dictionary, which has to outlive this.
  explicit Audience(const Dictionary& all) : all_(&all), places_(all.rows()) {}

  [[nodiscard]] const IdList& own() const { return all_ != nullptr ? all_->own_ids() : own_; }
  [[nodiscard]] Count size() const { return places_.total(); }

  /// The pairs of each own user, as the rows from zero on.
  RatingMatrix gather(const Communicator& comm, const UserPairs& pairs, Repeats repeats);

 private:
  /// The place of each id in the whole audience, or no_row.
  Buffer<RowNumber> find(const Communicator& comm, const IdList& ids);

  const Dictionary* all_ = nullptr;
  IdList own_;
  Partition places_;
  IdTable listed_;                        ///< The ids that are dealt to this rank,
  std::vector<RowNumber> listed_places_;  ///< and their places.
};

}  // namespace rankfold
