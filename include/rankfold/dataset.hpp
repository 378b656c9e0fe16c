#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include "rankfold/context.hpp"
#include "rankfold/input.hpp"
#include "rankfold/report.hpp"

namespace rankfold {

struct Split;

/// Ratings, spread over the ranks of a context. Copies share them. Every member is collective.
///
/// Of a repeated pair the newest rating stands, or without times the last, but counts add up.
class RANKFOLD_API Dataset {
 public:
  /// Reads the input now, and needs it no more. Like prepared data, it has to be told that values
  /// are counts, by option::implicit, if pairs repeat. It keeps any times. Both calls also take
  /// option::missing, range and skip_bad_lines.
  static Dataset load(const Context& context, const Input& input, const Options& options = {});

  /// Reads the input when a call first needs it: after that call has checked its options and its
  /// output, and as ratings or counts to suit its model. Input in memory must outlive the dataset.
  static Dataset open(const Context& context, const Input& input, const Options& options = {});

  /// Makes up realistic ratings from 1 to 5. It needs option::users, items and ratings, and takes
  /// popularity and seed.
  static Dataset generate(const Context& context, const Options& options);

  /// The same ratings as a table of user, item and rating, which no rank holds whole.
  static Report generate(const Context& context, const Options& options, Sink& sink);

  /// `users`, `items`, `ratings`, `mean` and the like.
  [[nodiscard]] Report summary() const;

  /// Writes prepared data. It takes option::overwrite.
  void save(const std::filesystem::path& path, const Options& options = {}) const;

  /// Splits the ratings by option::protocol, test, cutoff, folds, users and seed. The parts keep
  /// any times.
  [[nodiscard]] Split split(const Options& options = {}) const;

  /// The same as the tables "train", "test" and perhaps "fold-in", or "train-1", "test-1" and so
  /// on. Returns the size of each.
  Report split(Sink& sink, const Options& options = {}) const;

  struct State;
  explicit Dataset(std::shared_ptr<State> state) : state_(std::move(state)) {}
  [[nodiscard]] State& state() const { return *state_; }

 private:
  std::shared_ptr<State> state_;
};

struct Split {
  Dataset train;
  Dataset test;
  std::optional<Dataset> fold_in;  ///< For the protocol `strong`: the test users' other ratings.
  std::vector<Split> folds{};  ///< For the protocol `folds`; `train` and `test` are the first's.
};

/// Verifies and describes a model, a checkpoint or ratings, as `rankfold info` does. It takes
/// option::implicit. Collective.
RANKFOLD_API Report describe(const Context& context, const Files& files,
                             const Options& options = {});

}  // namespace rankfold
