#pragma once

// The whole library. docs/library.md is its manual.
//
//     const rankfold::Context context(MPI_COMM_WORLD);
//     const auto ratings = rankfold::Dataset::open(context, rankfold::Files("ratings.csv"));
//     const auto model = rankfold::train(context, ratings, {rankfold::option::factors(32)});
//     const rankfold::Table lists = model.recommend(std::nullopt, {rankfold::option::top(5)});

#include "rankfold/context.hpp"
#include "rankfold/dataset.hpp"
#include "rankfold/model.hpp"
#include "rankfold/options.hpp"
#include "rankfold/train.hpp"
