#pragma once

// Ratings that are read when a call needs them. Whatever takes a communicator is collective.

#include <optional>
#include <string>

#include "ingest/load_ratings.hpp"

namespace rankfold {

/// Whether the input is a single HDF5 file.
bool is_prepared(const Communicator& comm, const Input& input);

/// Refuses ratings from which a model could learn nothing, and plain counts for a rating model.
void check_varies(const Communicator& comm, const Ratings& ratings, Feedback feedback,
                  const std::string& name);

/// The start-up summary's lines on how an input was understood and what it held.
void note_input(const Notifier& notify, const LoadedRatings& ratings);

// Pieces of that.
void note_replays(const Notifier& notify, std::span<const std::string> replays);
void note_unlisted(const Notifier& notify, const Ledger& ledger);
void note_cut(const Notifier& notify, const Cut& cut, Count forgotten, const RatingSummary& left);

/// Ratings that are read or made when they are first needed, and then kept: the inside of a
/// Dataset.
class RatingsSource {
 public:
  using Maker = std::function<LoadedRatings(const Communicator&)>;

  /// `usual` is how the values are meant where no model says so.
  RatingsSource(Input input, Feedback usual, LineRules rules = {});
  RatingsSource(std::string name, Maker make);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::vector<Path>& paths() const { return paths_; }

  /// The input, if it can be read again.
  [[nodiscard]] const std::optional<Input>& input() const { return input_; }

  /// Whether it has yet to be read, and as something other than a prepared file.
  [[nodiscard]] bool needs_sorting(const Communicator& comm) const {
    return !is_fixed_ && !(input_ && is_prepared(comm, *input_));
  }

  /// What the input's format leaves out.
  [[nodiscard]] const Selection& selection() const { return selection_; }

  /// Reads the input again if it was last read for another `feedback`. Refuses ratings that do not
  /// suit that, or lack the `times`. `events` are the weights of a model that they are to go with.
  std::shared_ptr<const LoadedRatings> get(const Communicator& comm, Feedback feedback,
                                           const Preview& preview = {}, Times times = Times::if_any,
                                           const std::string& events = {});
  std::shared_ptr<const LoadedRatings> get(const Communicator& comm, Times times = Times::if_any) {
    return get(comm, usual_, {}, times);
  }

  /// Its lines, to be merged with ratings that have the `known` ledger: without replays, and before
  /// any selection.
  std::shared_ptr<const LoadedRatings> lines(const Communicator& comm, Feedback feedback,
                                             const Ledger& known, const std::string& events);

  /// The ratings that the input's lines of a period come to. Null if it cannot be
  /// read again.
  [[nodiscard]] std::shared_ptr<const LoadedRatings> between(const Communicator& comm,
                                                             Period period) const;

  /// Gets the ratings now and for good, and lets go of any input in memory.
  void fix(const Communicator& comm);

 private:
  std::string name_;
  std::vector<Path> paths_;
  std::optional<Input> input_;
  Maker make_;
  LineRules rules_;
  Selection selection_;
  Feedback usual_ = Feedback::either;
  std::string loaded_with_;  ///< Weights of events.
  Feedback loaded_as_ = Feedback::either;
  bool is_fixed_ = false;
  std::shared_ptr<LoadedRatings> loaded_;
};

}  // namespace rankfold
