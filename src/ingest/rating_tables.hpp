#pragma once

// Split and generated ratings, as tables for a sink or as ratings again. All is collective.

#include "data/generate.hpp"
#include "data/splits/split.hpp"
#include "ingest/ratings_source.hpp"
#include "platform/runtime.hpp"
#include "rankfold/report.hpp"
#include "rankfold/table.hpp"

namespace rankfold {

/// Both return the number of ratings in each table.
Report split_to_tables(const Runtime& runtime, RatingsSource& source, const SplitOptions& options,
                       Sink& sink);
Report generate_table(const Runtime& runtime, const GenerateOptions& options, Sink& sink);

/// One set of ratings for each fate that the protocol has, fold after fold. Refuses an empty one.
/// Folds are made when they are first needed.
std::vector<RatingsSource> split_to_ratings(const Runtime& runtime, RatingsSource& source,
                                            const SplitOptions& options);

RatingsSource generated_ratings(const GenerateOptions& options);

}  // namespace rankfold
