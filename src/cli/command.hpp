#pragma once

// A command is described once. The parser, --help, the man page and the shell completion all work
// from that description.

#include <string>
#include <vector>

#include "formats/hdf5/ratings_file.hpp"
#include "tasks/job.hpp"
#include "tasks/use_model.hpp"

namespace rankfold::cli {

struct Option {
  std::string name;   ///< Without dashes. "output" is also -o.
  std::string value;  ///< Such as "N"; empty for a flag.
  std::string help;

  [[nodiscard]] std::string spellings() const { return (name == "output" ? "-o,--" : "--") + name; }
};

struct OptionGroup {
  std::string title;
  std::vector<Option> options;
};

/// What the user typed after the command's name.
struct Arguments {
  Path model;
  std::vector<Path> inputs;
  Settings options;
  Path config;  ///< The file that some options came from, if any.

  // These take the options that they use out of `options`.

  /// The inputs, or else the file that the option `from` names, if any.
  RatingsInput input(const std::string& from = {});
  Destination output();
  Destination required_output();
  Feedback feedback();
  ListOptions lists();
  std::uint64_t seed();
};

struct Command {
  std::string name;
  std::string summary;
  bool takes_model = false;  ///< Its first argument is MODEL.h5.
  std::string inputs{};      ///< What its other arguments are called; empty if it has none.
  bool needs_inputs = true;
  std::vector<OptionGroup> groups{};
  std::string example;
  bool stops_on_signal = false;
  void (*run)(const Job& job, Arguments& arguments);
};

/// Every command, with the options that all share.
const std::vector<Command>& commands();

OptionGroup input_options();
OptionGroup output_options(const std::string& value, const std::string& help);
OptionGroup table_options();

/// What `train` and `tune` share.
std::vector<OptionGroup> training_options();

inline const Option implicit_option{"implicit", "",
                                    "The values are counts: those of a repeated pair add up"};
inline const Option json_option{"json", "", "Print JSON"};
inline const Option round_option{"round", "",
                                 "Round predictions to the levels of the training ratings"};
inline const Option seed_option{"seed", "S", "Seed of all random choices (default 1)"};
inline const Option min_ratings_option{"min-ratings", "N",
                                       "List only items with this many ratings (default up to 5)"};
inline const Option include_seen_option{"include-seen", "",
                                        "Also list what a user has already rated"};

}  // namespace rankfold::cli
