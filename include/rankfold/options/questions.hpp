#pragma once

// The options for using a trained model.

#include "rankfold/options/general.hpp"

namespace rankfold::option {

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
/// option::top as evaluate takes it, with one length or several.
inline constexpr ListOption<std::uint64_t> cutoffs{
    {.name = top.name,
     .value = "N[,N...]",
     .fallback = top.fallback,
     .least = top.least,
     .most = top.most,
     .help =
         "Also measure lists of N items: recall, precision, NDCG, MAP, hit rate, MRR, coverage"}};
inline constexpr CountOption explain{{.name = "explain",
                                      .value = "N",
                                      .least = 1,
                                      .most = 10000,
                                      .help = "Add the N rated items that add most to each score"}};
inline constexpr CountOption min_ratings{
    {.name = "min-ratings",
     .value = "N",
     .help = "List only items with this many ratings (default 1; up to 5 for lists by rating and "
             "for neighbours)"}};
inline constexpr TextOption rank_by{{.name = "rank-by",
                                     .value = "blend|rating|interest|next",
                                     .fallback = "blend",
                                     .help = "What orders the items of a rating model: the "
                                             "predicted rating, the interest, or both. next "
                                             "is what follows the latest items, for any model"}};
inline constexpr CountOption max_per_group{{.name = "max-per-group",
                                            .value = "N",
                                            .least = 1,
                                            .help = "List at most N items of each of the groups"}};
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

}  // namespace rankfold::option
