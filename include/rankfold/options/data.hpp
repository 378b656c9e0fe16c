#pragma once

// The options for reading, making up and splitting ratings.

#include "rankfold/options/general.hpp"

namespace rankfold::option {

// Input.

inline constexpr TextOption columns{
    {.name = "columns",
     .value = "USER,ITEM,RATING",
     .help = "The columns, by name or position from 1 (default: detected)"}};
inline constexpr TextOption separator{
    {.name = "separator",
     .value = "SEP",
     .help = "Such as tab, space, ';', '::' or '\\001' (default: detected)"}};
inline constexpr TextOption format{
    {.name = "format",
     .value = "auto|adjacency",
     .fallback = "auto",
     .help = "adjacency: each line has a user and then that user's items"}};
inline constexpr ListOption<double> missing{{.name = "missing",
                                             .value = "V[,V...]",
                                             .least = -1e30,
                                             .most = 1e30,
                                             .help = "These values mean \"not rated\""}};
inline constexpr ListOption<double> range{{.name = "range",
                                           .value = "LOW,HIGH",
                                           .least = -1e30,
                                           .most = 1e30,
                                           .help = "The scale; a rating outside it is a bad line"}};
inline constexpr CountOption skip_bad_lines{
    {.name = "skip-bad-lines", .value = "N", .help = "Skip and count up to N bad lines"}};
inline constexpr TextOption time_format{
    {.name = "time-format",
     .value = "FORMAT",
     .help = "As for strptime, such as %d/%m/%Y, where dates are ambiguous"}};
inline constexpr TextOption events{
    {.name = "events",
     .value = "NAME=WEIGHT,...",
     .help = "What each kind of event counts; a negative weight is a dislike"}};
inline constexpr Flag implicit{
    {.name = "implicit", .help = "The values are counts: those of a repeated pair add up"}};

// What is left out of the ratings, whether they are stored or new.

inline constexpr PathOption forget{
    {.name = "forget", .value = "FILE", .help = "Leave out these users, one to a line"}};
inline constexpr TextOption since{
    {.name = "since",
     .value = "DATE|DURATION",
     .help = "Leave out what is older than this, such as 2024-01-31, or 90d before the latest"}};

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
inline constexpr CountOption days{
    {.name = "days",
     .value = "N",
     .least = 1,
     .most = 36500,
     .help =
         "Make a log of N days with times, in which users pick by taste and items have seasons"}};

// A split.

inline constexpr TextOption protocol{
    {.name = "protocol",
     .value = "random|weak|strong|one-per-user|latest|time|folds",
     .fallback = "random",
     .help = "Which ratings are tested on\n"
             "random: each rating by lot\n"
             "weak: a share of the ratings of each user\n"
             "strong: the same for users outside training, with the rest in fold-in.tsv\n"
             "one-per-user: one rating of each user\n"
             "latest: the latest ratings of each user, by a time column\n"
             "time: all ratings from the cutoff on\n"
             "folds: each rating in one of N pairs train-1.tsv, test-1.tsv and so on"}};
inline constexpr TextOption cutoff{
    {.name = "cutoff",
     .value = "DATE|N%",
     .help = "Where the test period begins, such as 2024-01-31, 2024-01-31T09:30:00+01:00, or 90% "
             "for the moment before which so many of the lines lie"}};
inline constexpr TextOption until{
    {.name = "until", .value = "DATE|N%", .help = "Where it ends; what is later is left out"}};
inline constexpr NumberOption test{
    {.name = "test",
     .value = "SHARE",
     .fallback = "0.2",
     .most = 1e9,
     .help = "The share to test on, or a number of ratings per user"}};

}  // namespace rankfold::option
