#pragma once

// The options of training. Those that belong to a single model are declared with that model, and
// given by name, as in {"samples", 20}.

#include "rankfold/options/general.hpp"

namespace rankfold::option {

// What is trained. A model may have other defaults, and need not take them all.

/// The most factors of `implicit`.
inline constexpr std::uint64_t most_factors = 2048;

inline constexpr TextOption model{
    {.name = "model", .value = "NAME", .help = "The first is the default"}};
inline constexpr ListOption<std::uint64_t> factors{
    {.name = "factors",
     .value = "K",
     .fallback = "64",
     .least = 1,
     .most = 512,
     .help = "Factors per row: up to 512, or 2048 for implicit, where auto suits the data. hmf "
             "takes one per layer too"}};
inline constexpr ListOption<double> lambda{
    {.name = "lambda",
     .value = "L",
     .most = 1e33,
     .help = "Regularisation (default: auto for als, which learns it, with 32 factors, and for "
             "implicit; otherwise it suits the data). hmf takes one per layer too"}};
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

inline constexpr Flag time{
    {.name = "time", .help = "als, bayes: let users differ from day to day, and items over time"}};
inline constexpr Option<Seconds> half_life{
    {.name = "half-life",
     .value = "DURATION",
     .help = "als, implicit: a rating that is so much older, such as 90d, counts half as much"}};

inline constexpr Flag no_interest{
    {.name = "no-interest",
     .help = "Leave out the part that lists need: who would pick which item"}};

// What lists add to the factors. The weights change nothing that is learned.

inline constexpr CountOption links{
    {.name = "links",
     .value = "N",
     .most = 1000,
     .help = "Links per item, to those that go with it or follow it (default: 100 for implicit, "
             "otherwise 0 for none)"}};
inline constexpr NumberOption link_weight{
    {.name = "link-weight",
     .value = "W",
     .most = 1000,
     .help = "What the links weigh in a list, beside the factors (the default suits the data)"}};
inline constexpr NumberOption trend_weight{
    {.name = "trend-weight",
     .value = "E",
     .most = 4,
     .help = "With times: multiply an item's scores by its trend to this power (default 0.75)"}};
inline constexpr NumberOption recent_weight{
    {.name = "recent-weight",
     .value = "W",
     .most = 1000,
     .help = "With times: what recent popularity weighs in a list (default 0.4)"}};
inline constexpr NumberOption repeat_weight{
    {.name = "repeat-weight",
     .value = "W",
     .most = 1000,
     .help = "implicit, with times: what a user's own items weigh under --include-seen (default "
             "0.8)"}};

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
inline constexpr PathOption log{
    {.name = "log", .value = "FILE", .help = "Write one JSON object per sweep"}};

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
     .most = most_factors,
     .help = "Search at each of these numbers of factors (default: more as long as that helps)"}};
inline constexpr CountOption trials{
    {.name = "trials",
     .value = "N",
     .fallback = "20",
     .least = 1,
     .most = 10'000,
     .help = "Try at most this many settings, but each of --try-factors"}};

// A comparison.

inline constexpr TextOption models{{.name = "models",
                                    .value = "NAME,NAME,...",
                                    .fallback = "als,mmmf,biases",
                                    .help = "Each gets those of the other options that it takes"}};

// A dry run.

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

}  // namespace rankfold::option
