#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include "rankfold/dataset.hpp"

namespace rankfold {

/// option::top, min_ratings and include_seen, and what follows.
struct RecommendOptions : Options {
  using Options::Options;

  std::optional<IdInput> items;  ///< List only among these.
};

/// A trained model, in memory or in a file, of which it then holds one layer or sample at a time.
/// Nothing changes it, and copies share it. Every member is collective.
///
/// Each question has two forms. One hands bounded batches to a sink, and the other returns this
/// rank's share of the table. For input in memory, that share answers this rank's own input.
class RANKFOLD_API Model {
 public:
  /// Opens and verifies a model file now.
  static Model load(const Context& context, const std::filesystem::path& path);

  /// Does so when a call first needs it, after that call has checked its options.
  static Model open(const Context& context, const std::filesystem::path& path);

  /// It takes option::overwrite.
  void save(const std::filesystem::path& path, const Options& options = {}) const;

  /// Its ratings' summary, its options, and how training went.
  [[nodiscard]] Report info() const;

  /// Columns user, item and prediction, and any of the model's own, for each pair in order. The
  /// average user or item stands in for an unknown one. It takes option::round and probabilities.
  void predict(const Input& pairs, Sink& sink, const Options& options = {}) const;
  [[nodiscard]] Table predict(const Input& pairs, const Options& options = {}) const;

  /// Columns user, item, score, position and source, for `users` in order, or else for all. An
  /// unknown user gets the most popular items, with the source "popular".
  void recommend(const std::optional<IdInput>& users, Sink& sink,
                 const RecommendOptions& options = {}) const;
  [[nodiscard]] Table recommend(const std::optional<IdInput>& users,
                                const RecommendOptions& options = {}) const;

  /// Columns item, neighbour, score and position, by cosine, for `items` in order, or else for all.
  /// It takes option::top and min_ratings.
  void similar(const std::optional<IdInput>& items, Sink& sink, const Options& options = {}) const;
  [[nodiscard]] Table similar(const std::optional<IdInput>& items,
                              const Options& options = {}) const;

  /// The errors of predictions, within option::round. Any of option::top, relevant_from,
  /// min_ratings and include_seen adds the measures of lists, which a model of counts always has.
  [[nodiscard]] Report evaluate(const Dataset& test, const Options& options = {}) const;

  /// A new model with these users, items and ratings too, without training again. It is in memory,
  /// unless option::output names a file. It takes overwrite, no_history and refit as well.
  Model fold_in(const Dataset& ratings, const Options& options = {}) const;  // NOLINT(*-nodiscard)

  /// The tables "users" and "items", or those of each layer or, with option::each_sample, each
  /// sample. Their columns are id, f0, f1 and so on, and the model's own, such as bias. Returns
  /// the number of `tables` and the `offset` of a prediction.
  Report factors(Sink& sink, const Options& options = {}) const;
  [[nodiscard]] std::vector<Table> factors(const Options& options = {}) const;

  struct State;
  explicit Model(std::shared_ptr<State> state) : state_(std::move(state)) {}
  [[nodiscard]] State& state() const { return *state_; }

 private:
  std::shared_ptr<State> state_;
};

}  // namespace rankfold
