#pragma once

// Every option, declared once in options/. options_of() lists those of each call.

#include "rankfold/error.hpp"
#include "rankfold/options/data.hpp"
#include "rankfold/options/questions.hpp"
#include "rankfold/options/training.hpp"

namespace rankfold {

/// What takes options.
enum class Call {
  context,
  files,      ///< The constructor of Files.
  selection,  ///< The format of Files or a Frame that holds ratings, beside those of `files`.
  dataset,    ///< Dataset::open() and Dataset::load().
  generate,
  split,
  save,  ///< Also table_file() and table_folder().
  train,
  tune,
  compare,
  dry_run,
  predict,
  recommend,
  similar,
  evaluate,
  fold_in,
  factors,
  audience,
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
