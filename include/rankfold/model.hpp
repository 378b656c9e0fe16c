#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include "rankfold/dataset.hpp"

namespace rankfold {

/// option::top, rank_by, timeless, min_ratings, include_seen, max_per_group and explain, and what
/// follows.
struct RecommendOptions : Options {
  using Options::Options;

  std::optional<Input> items;  ///< List only among these.

  /// Pairs: rank each of these users' own items.
  std::optional<Input> candidates;

  /// Items that no user gets, or pairs that do not occur.
  std::optional<Input> exclude;

  /// Ratings whose users are fitted for this call alone, just as fold_in() would fit them.
  std::optional<Input> history;

  /// Of users whom the model does not know, in place of option::user_features.
  std::optional<Input> user_features;

  /// An item and its group, for option::max_per_group.
  std::optional<Input> groups;
};

/// The options of audience(), and what follows. Both hold ids of what is listed.
struct FilterOptions : Options {
  using Options::Options;
  FilterOptions() = default;
  FilterOptions(const Options& options) : Options(options) {}

  std::optional<Input> among;
  std::optional<Input> exclude;
};

/// option::top, rank_by and min_ratings, and what follows.
struct SimilarOptions : FilterOptions {
  using FilterOptions::FilterOptions;
  SimilarOptions() = default;
  SimilarOptions(const Options& options) : FilterOptions(options) {}

  /// In place of items: list the users who are most like these.
  std::optional<Input> users;
};

/// option::output, overwrite, no_history, refit, forget and since, and what follows.
struct FoldInOptions : Options {
  using Options::Options;
  FoldInOptions() = default;
  FoldInOptions(const Options& options) : Options(options) {}

  /// Of new users and items, in place of the options of these names. Known ones stay as they are.
  std::optional<Input> user_features;
  std::optional<Input> item_features;
};

/// option::top or cutoffs, relevant_from, rank_by, timeless, min_ratings, include_seen and round,
/// and what follows.
struct EvaluateOptions : Options {
  using Options::Options;
  EvaluateOptions() = default;
  EvaluateOptions(const Options& options) : Options(options) {}

  /// Pairs: each user's list is drawn from that user's own items.
  std::optional<Input> candidates;

  /// As in RecommendOptions. Only lists are measured then.
  std::optional<Input> history;

  /// A user and that user's segment. Without it, users are grouped by their numbers of ratings.
  std::optional<Input> by;

  /// If given, it gets the table "per-user": each test user's own measures.
  Sink* per_user = nullptr;
};

/// A trained model, in memory or in a file. Of a file, a call reads and verifies only what it
/// needs, and the model keeps what is needed often. Nothing changes it, and copies share it. Every
/// member is collective. On a context of one rank, any number of threads may use it at once.
///
/// Each question has two forms. One hands bounded batches to a sink, and the other returns this
/// rank's share of the table. For input in memory, that share answers this rank's own input.
class RANKFOLD_API Model {
 public:
  /// Opens a model file now, and verifies all of it.
  static Model load(const Context& context, const std::filesystem::path& path);

  /// Opens it when a call first needs it, after that call has checked its options.
  static Model open(const Context& context, const std::filesystem::path& path);

  /// It takes option::overwrite.
  void save(const std::filesystem::path& path, const Options& options = {}) const;

  /// Its ratings' summary, its options, and how training went.
  [[nodiscard]] Report info() const;

  /// For `users` and `items`, the FrameColumn::type of the ids that it was trained on. Where they
  /// had none, it is "digits" if each is a 64-bit integer as Ids would spell it, and else empty.
  [[nodiscard]] Report id_types() const;

  /// Columns user, item, prediction, any of the model's own, and unknown, for each pair in order.
  /// The average user or item stands in for an unknown one, but a model of counts gives an unknown
  /// item the score −1. It takes option::round and probabilities.
  void predict(const Input& pairs, Sink& sink, const Options& options = {}) const;
  [[nodiscard]] Table predict(const Input& pairs, const Options& options = {}) const;

  /// Columns user, item, score, position and source, then a rating model's prediction, and then
  /// because1, contribution1 and so on for option::explain. Lists are for `users`, or else those of
  /// the candidates, or else of the history or the features, or else all: in order, and each user
  /// once. An unknown user gets the most popular items, with the source "popular".
  void recommend(const std::optional<Input>& users, Sink& sink,
                 const RecommendOptions& options = {}) const;
  [[nodiscard]] Table recommend(const std::optional<Input>& users,
                                const RecommendOptions& options = {}) const;

  /// Columns item, neighbour, score and position, by cosine, for `items` in order, or else for all.
  /// For users, the first is user. With option::rank_by "next", the neighbours are what follows.
  void similar(const std::optional<Input>& items, Sink& sink,
               const SimilarOptions& options = {}) const;
  [[nodiscard]] Table similar(const std::optional<Input>& items,
                              const SimilarOptions& options = {}) const;

  /// Columns item, user, score and position: the users in whose lists each of `items`, or else of
  /// all, scores highest. It takes option::top, rank_by, timeless and include_seen.
  void audience(const std::optional<Input>& items, Sink& sink,
                const FilterOptions& options = {}) const;
  [[nodiscard]] Table audience(const std::optional<Input>& items,
                               const FilterOptions& options = {}) const;

  /// The errors of predictions. Any option about lists adds their measures, which a model of counts
  /// always has. Pairs that were trained on are left out, unless option::include_seen is given.
  /// Each measure has baselines, `intervals` and `leads`, for all users and for `segments`.
  [[nodiscard]] Report evaluate(const Dataset& test, const EvaluateOptions& options = {}) const;

  /// Compares new ratings with those that it knows. `figures` has the `new` and the `usual` value
  /// of each, and whether that `departs` grossly; the list `departures` names those that do.
  /// `already_added` counts the inputs that its ledger has, which are left out.
  [[nodiscard]] Report check(const Dataset& ratings) const;

  /// A new model with these users, items and ratings too, without training again. It is in memory,
  /// unless option::output names a file. With features or a selection, it needs no ratings.
  Model fold_in(const std::optional<Dataset>& ratings,  // NOLINT(*-nodiscard)
                const FoldInOptions& options = {}) const;

  /// The tables "users" and "items", or those of each layer or, with option::each_sample, each
  /// sample. Their columns are id, f0, f1 and so on, and the model's own, such as bias. Any
  /// "lists-users", "lists-items" and "links" follow. Returns the number of `tables` and the
  /// `offset` of a prediction.
  Report factors(Sink& sink, const Options& options = {}) const;
  [[nodiscard]] std::vector<Table> factors(const Options& options = {}) const;

  struct State;
  explicit Model(std::shared_ptr<State> state) : state_(std::move(state)) {}
  [[nodiscard]] State& state() const { return *state_; }

 private:
  std::shared_ptr<State> state_;
};

}  // namespace rankfold
