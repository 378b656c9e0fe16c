#pragma once

namespace rankfold {

/// How the values in an input are meant.
enum class Feedback {
  ratings,  ///< Each line has a rating, and the last one of a pair stands.
  counts,   ///< Values are optional and not negative, and those of a pair add up.
  either,   ///< Ratings if the input has values, otherwise counts.
};

}  // namespace rankfold
