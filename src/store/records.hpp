#pragma once

// Everything in a file that is not an array of numbers. A record is stored as JSON with named
// fields: a reader ignores the names that it does not know, and a field that is absent keeps the
// default that its struct gives it. docs/formats.md lists the fields.

#include <map>
#include <string>
#include <vector>

#include "core/settings.hpp"
#include "data/provenance.hpp"
#include "data/rating_summary.hpp"
#include "store/hdf5.hpp"
#include "store/progress.hpp"

namespace rankfold {

/// The training run that wrote a checkpoint or a model, so that a rerun knows it.
struct RunRecord {
  /// What must not change while the run lasts: its inputs, and its options with every default
  /// resolved.
  Settings identity;

  // These may change from one start to the next.
  std::uint32_t sweeps = 0;        ///< Zero if it is not known.
  bool history = true;             ///< The model keeps its ratings.
  std::string instruction_set;     ///< Empty if it is not known.
  std::string output;              ///< The model's file name; empty if it is not known.
  std::vector<std::string> given;  ///< The options that the command named.

  // A run may replace a model that it reads. A rerun then finds the result in that input's place.
  bool replaces_init = false;  ///< The output is the model that the run started from.
  std::string sources{};  ///< Identifies the ratings' times and ledger; empty if it is not known.
  Count replays = 0;      ///< The inputs that were skipped, since the ledger had them.

  [[nodiscard]] bool is_search() const;

  /// The identity and the number of sweeps.
  [[nodiscard]] Settings with_sweeps() const;

  /// The identity, and the other options that decide the model, as a command would give them.
  [[nodiscard]] Settings options() const;
};

/// One setting that a search tried.
struct TrialRecord {
  Settings settings;           ///< Only those that it varied.
  std::vector<double> errors;  ///< Of each stage, as a mean over the folds.
};

inline constexpr const char* folded_items_array = "items/folded";

struct ModelRecord {
  Settings settings;         ///< With `trained_on`, they rebuild the Method.
  RatingSummary trained_on;  ///< Folding in can only widen its scale.
  RunRecord run;
  Progress progress;
  Count parts = 0;
  std::vector<TrialRecord> trials{};  ///< Those that led to `settings`.
  PerSide<std::string> id_types{};    ///< As Model::id_types() has them.

  /// The names of its further components. Up to format version 2, there could be only this one.
  std::vector<std::string> components{"interest"};

  /// The items whose ratings have all been folded in, ascending. They are an array of their own.
  std::vector<RowNumber> folded_items{};

  /// Refuses a file that is not a model. Not collective.
  static ModelRecord read(const Hdf5Reader& file);
};

/// For each finished trial of a search, the validation error of each stage.
using TrialErrors = std::map<std::string, std::vector<double>>;

/// The name of a trial there. It is part of the format, whichever front end ran the search.
std::string trial_key(const Settings& settings, std::size_t fold);

// A file holds at most one record of each type: RatingSummary, Provenance, Progress, RunRecord,
// ModelRecord and TrialErrors.

/// Collective.
template <class Record>
void write_record(Hdf5Writer& file, const Record& record);

/// Reads a record of any format version. Not collective.
template <class Record>
Record read_record(const Hdf5Reader& file);

/// Not collective.
template <class Record>
bool has_record(const Hdf5Reader& file);

}  // namespace rankfold
