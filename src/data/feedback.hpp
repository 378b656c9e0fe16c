#pragma once

namespace rankfold {

/// How the values in an input are meant.
enum class Feedback {
  ratings,  ///< Each line has a rating, and the newest or last of a pair stands.
  counts,   ///< Values are optional and not negative, and those of a pair add up.
  either,   ///< Ratings if the input has values, otherwise counts.
};

/// Whether a reader looks for the time of each line.
enum class Times {
  none,
  if_any,    ///< A rating without a readable time gets NaN.
  required,  ///< A rating without one is an error.
};

}  // namespace rankfold
