#pragma once

// Every option, declared once. Those that belong to a single model are declared with that model,
// and given by name, as in {"samples", 20}. options_of() lists them all.

#include "rankfold/error.hpp"
#include "rankfold/option.hpp"

namespace rankfold {

namespace option {

/// The most users or items.
inline constexpr std::uint32_t most_rows = std::numeric_limits<std::uint32_t>::max() - 1;

// A context.

inline constexpr CountOption threads{
    {.name = "threads",
     .value = "T",
     .least = 1,
     .most = 1024,
     .help = "Threads per rank (default: the cores that the rank was given)"}};
inline constexpr Option<Bytes> memory{
    {.name = "memory",
     .value = "SIZE",
     .help = "Each rank's budget for fetched factor rows (default: a quarter of its memory)"}};
inline constexpr TextOption instruction_set{
    {.name = "instruction-set",
     .value = "NAME",
     .help = "Such as avx2 (default: the best that all ranks have)"}};
inline constexpr Flag quiet{{.name = "quiet", .help = "Print only results, warnings and errors"}};

// Input and output.

inline constexpr TextOption columns{
    {.name = "columns",
     .value = "USER,ITEM,RATING",
     .help = "The columns, by name or position from 1 (default: detected)"}};
inline constexpr TextOption separator{
    {.name = "separator",
     .value = "SEP",
     .help = "Such as tab, space, ';' or '::' (default: detected)"}};
inline constexpr Flag implicit{
    {.name = "implicit", .help = "The values are counts: those of a repeated pair add up"}};
inline constexpr PathOption output{
    {.name = "output", .value = "MODEL.h5", .help = "The model to write"}};
inline constexpr Flag overwrite{{.name = "overwrite", .help = "Replace an existing output"}};
inline constexpr Flag no_history{
    {.name = "no-history", .help = "Leave the ratings out of the model"}};
inline constexpr PathOption log{
    {.name = "log", .value = "FILE", .help = "Write one JSON object per sweep"}};

// What is trained. A model may have other defaults, and need not take them all.

inline constexpr TextOption model{
    {.name = "model", .value = "NAME", .help = "The first is the default"}};
inline constexpr ListOption<std::uint64_t> factors{
    {.name = "factors",
     .value = "K",
     .fallback = "64",
     .least = 1,
     .most = 512,
     .help = "Factors per row; hmf takes one per layer too"}};
inline constexpr ListOption<double> lambda{
    {.name = "lambda",
     .value = "L",
     .most = 1e33,
     .help = "Regularisation (default: auto for als, which learns it, with 32 factors; otherwise "
             "it suits the data). hmf takes one per layer too"}};
inline constexpr TextOption weighting{{.name = "weighting",
                                       .value = "count|sqrt|none",
                                       .fallback = "sqrt",
                                       .help = "How a row's penalty grows with its ratings"}};
inline constexpr TextOption bias{{.name = "bias",
                                  .value = "none|user|both",
                                  .fallback = "both",
                                  .help = "Which sides have a bias"}};
inline constexpr TextOption solver{
    {.name = "solver",
     .value = "cg|cholesky|gradient",
     .fallback = "cg",
     .help = "cholesky is for als and implicit, gradient for hmf and mmmf"}};
inline constexpr CountOption cg_steps{{.name = "cg-steps",
                                       .value = "N",
                                       .fallback = "3",
                                       .least = 1,
                                       .most = 1000,
                                       .help = "Conjugate-gradient steps per row and sweep"}};
inline constexpr NumberOption step{{.name = "step",
                                    .value = "C",
                                    .least = 1e-30,
                                    .most = 1e30,
                                    .help = "The step length of the gradient solver"}};
inline constexpr Flag nonnegative{
    {.name = "nonnegative", .help = "als, implicit: keep every factor at or above zero"}};
inline constexpr ListOption<double> levels{
    {.name = "levels",
     .value = "N|LIST",
     .least = -1e30,
     .most = 1e30,
     .help = "hmf, mmmf: bin ratings into N even levels, or to the nearest listed"}};

inline constexpr Flag no_interest{
    {.name = "no-interest",
     .help = "Leave out the part that lists need: who would pick which item"}};

// How it is trained.

inline constexpr CountOption sweeps{{.name = "sweeps",
                                     .value = "N",
                                     .fallback = "30",
                                     .least = 1,
                                     .most = 10'000'000,
                                     .help = "At most this many sweeps, per layer for hmf"}};
inline constexpr NumberOption tolerance{
    {.name = "tolerance",
     .value = "T",
     .fallback = "0.0001",
     .most = 1,
     .help = "Stop when a sweep changes the objective by less than this share; 0 never stops"}};
inline constexpr PathOption validation{
    {.name = "validation", .value = "FILE", .help = "Measure the error on these ratings"}};
inline constexpr NumberOption holdout{
    {.name = "holdout",
     .value = "SHARE",
     .least = std::numeric_limits<double>::min(),
     .most = 1 - std::numeric_limits<double>::epsilon(),
     .expected = "a share between 0 and 1, such as 0.1",
     .help = "Measure it on this share of the ratings, which training then does not see"}};
inline constexpr CountOption patience{
    {.name = "patience",
     .value = "N",
     .fallback = "3",
     .most = 10'000'000,
     .help = "Stop after N sweeps without a lower validation error; 0 never stops"}};
inline constexpr PathOption init{
    {.name = "init",
     .value = "OLD.h5",
     .help = "Start from an earlier model, matched by id, and with its options"}};
inline constexpr TextOption exchange{
    {.name = "exchange",
     .value = "auto|allgather",
     .fallback = "auto",
     .help = "allgather sends every rank the whole fixed factor, whatever that costs"}};
inline constexpr CountOption seed{{.name = "seed",
                                   .value = "S",
                                   .fallback = "1",
                                   .most = std::numeric_limits<std::uint64_t>::max(),
                                   .help = "Seed of all random choices"}};

// Checkpoints, which need an output.

inline constexpr TextOption checkpoint_every{
    {.name = "checkpoint-every",
     .value = "N|DURATION",
     .fallback = "5m",
     .help = "Sweeps, or a time such as 10m; 0 only when stopping"}};
inline constexpr PathOption checkpoint_dir{
    {.name = "checkpoint-dir", .value = "DIR", .help = "Default MODEL.h5.checkpoints"}};
inline constexpr Option<Seconds> time_limit{
    {.name = "time-limit",
     .value = "DURATION",
     .help = "Checkpoint and exit 75 before this much time has passed"}};
inline constexpr CountOption stop_after{
    {.name = "stop-after",
     .value = "N",
     .least = 1,
     .help = "Checkpoint and exit 75 after N sweeps of this run"}};

// A search.

inline constexpr ListOption<std::uint64_t> try_factors{
    {.name = "try-factors",
     .value = "K,K,...",
     .least = factors.least,
     .most = factors.most,
     .help = "Search at each of these numbers of factors"}};
inline constexpr CountOption folds{
    {.name = "folds",
     .value = "N",
     .fallback = "5",
     .least = 2,
     .most = 100,
     .help = "Cross-validate; unless this is given, over 500,000 ratings get one 10% holdout"}};

// Ratings to make up, or to plan for.

inline constexpr CountOption users{
    {.name = "users", .value = "M", .least = 1, .most = most_rows, .help = "Such as 70000 or 70k"}};
inline constexpr CountOption items{
    {.name = "items", .value = "N", .least = 1, .most = most_rows, .help = "Likewise"}};
inline constexpr CountOption ratings{
    {.name = "ratings", .value = "COUNT", .least = 1, .help = "Such as 10M"}};
inline constexpr TextOption popularity{{.name = "popularity",
                                        .value = "lognormal|zipf",
                                        .fallback = "lognormal",
                                        .help = "How ratings spread over the items"}};
inline constexpr CountOption ranks{{.name = "ranks",
                                    .value = "P",
                                    .least = 1,
                                    .most = 65'536,
                                    .help = "Plan for this many ranks (default: those running)"}};
inline constexpr CountOption ranks_per_node{{.name = "ranks-per-node",
                                             .value = "N",
                                             .least = 1,
                                             .most = ranks.most,
                                             .help = "Plan for this many on each node"}};
inline constexpr Option<Bytes> node_memory{
    {.name = "node-memory",
     .value = "SIZE",
     .help = "Plan for nodes of this size (default: this one)"}};

// A split.

inline constexpr TextOption protocol{
    {.name = "protocol",
     .value = "random|weak|strong|one-per-user|latest",
     .fallback = "random",
     .help = "Which ratings are tested on\n"
             "random: each rating by lot\n"
             "weak: a share of the ratings of each user\n"
             "strong: the same for users outside training, with the rest in fold-in.tsv\n"
             "one-per-user: one rating of each user\n"
             "latest: the latest ratings of each user, by a time column"}};
inline constexpr NumberOption test{
    {.name = "test",
     .value = "SHARE",
     .fallback = "0.2",
     .most = 1e9,
     .help = "The share to test on, or a number of ratings per user"}};

// Using a model.

inline constexpr Flag round{
    {.name = "round", .help = "Round predictions to the levels of the training ratings"}};
inline constexpr Flag probabilities{
    {.name = "probabilities", .help = "bayes: add the probability of each level"}};
inline constexpr CountOption top{{.name = "top",
                                  .value = "N",
                                  .fallback = "10",
                                  .least = 1,
                                  .most = most_rows + 1,
                                  .help = "Items per list"}};
inline constexpr CountOption min_ratings{
    {.name = "min-ratings",
     .value = "N",
     .help = "List only items with this many ratings (default 1; up to 5 for lists by rating and "
             "for neighbours)"}};
inline constexpr TextOption rank_by{
    {.name = "rank-by",
     .value = "blend|rating|interest",
     .fallback = "blend",
     .help =
         "What orders the items of a rating model: the predicted rating, the interest, or both"}};
inline constexpr Flag include_seen{
    {.name = "include-seen", .help = "Also list what a user has already rated"}};
inline constexpr NumberOption relevant_from{
    {.name = "relevant-from",
     .value = "R",
     .least = -1e30,
     .most = 1e30,
     .help = "Count only test ratings of at least R as hits"}};
inline constexpr Flag refit{
    {.name = "refit",
     .help = "For a model without history: these are all ratings of its known users"}};
inline constexpr Flag each_sample{
    {.name = "each-sample", .help = "bayes: write every sample instead of their mean"}};

}  // namespace option

/// What takes options.
enum class Call {
  context,
  files,    ///< The constructor of Files.
  dataset,  ///< Dataset::open() and Dataset::load().
  generate,
  split,
  save,  ///< Also table_file() and table_folder().
  train,
  tune,
  dry_run,
  predict,
  recommend,
  similar,
  evaluate,
  fold_in,
  factors,
};

/// An option as one call takes it.
struct OptionDescription {
  std::string name;
  OptionType type = OptionType::flag;
  bool is_list = false;
  std::string value;  ///< As in OptionInfo.
  std::string help;   ///< With the default, and that of each model which has another.
};

struct OptionGroup {
  std::string title;
  std::vector<OptionDescription> options;
};

/// The options of a call, for a front end to offer. It needs no MPI.
RANKFOLD_API std::vector<OptionGroup> options_of(Call call);

}  // namespace rankfold
