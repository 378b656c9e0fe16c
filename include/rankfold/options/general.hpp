#pragma once

// The options of a context, and those that many calls share.

#include "rankfold/option.hpp"

namespace rankfold::option {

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
inline constexpr PathOption scratch_dir{
    {.name = "scratch-dir",
     .value = "DIR",
     .help = "For ratings that do not fit the memory (default: $TMPDIR or /var/tmp)"}};
inline constexpr TextOption instruction_set{
    {.name = "instruction-set",
     .value = "NAME",
     .help = "Such as avx2 (default: the best that all ranks have)"}};
inline constexpr Flag quiet{{.name = "quiet", .help = "Print only results, warnings and errors"}};

// Many calls.

inline constexpr PathOption user_features{
    {.name = "user-features",
     .value = "FILE",
     .help = "A table of users: an id, and then numbers, categories, or tags joined by |"}};
inline constexpr PathOption item_features{
    {.name = "item-features", .value = "FILE", .help = "The same for items"}};
inline constexpr PathOption output{
    {.name = "output", .value = "MODEL.h5", .help = "The model to write"}};
inline constexpr Flag overwrite{{.name = "overwrite", .help = "Replace an existing output"}};
inline constexpr Flag no_history{
    {.name = "no-history", .help = "Leave the ratings out of the model"}};
inline constexpr CountOption seed{{.name = "seed",
                                   .value = "S",
                                   .fallback = "1",
                                   .most = std::numeric_limits<std::uint64_t>::max(),
                                   .help = "Seed of all random choices"}};
inline constexpr CountOption folds{
    {.name = "folds",
     .value = "N",
     .fallback = "5",
     .least = 2,
     .most = 100,
     .help = "Cross-validate. Unless this is given, ratings with dates are validated on their last "
             "period, and others on one 10% holdout if they are over 500,000"}};

inline constexpr Flag timeless{
    {.name = "timeless", .help = "Lists without the trend, and not for the time after training"}};

}  // namespace rankfold::option
