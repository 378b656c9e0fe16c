#pragma once

// A command is described once. The parser, --help, the man page and the shell completion all work
// from that description, which takes the library's options from their declarations.

#include <string>
#include <vector>

#include "core/option_reader.hpp"
#include "platform/files.hpp"
#include "platform/notifier.hpp"
#include "rankfold/rankfold.hpp"

namespace rankfold::cli {

/// "--cg-steps 3", "-o".
std::string spell_flag(std::string_view name, std::string_view value);

/// All ways to type an option, with commas between.
std::string spellings(const OptionDescription& option);

/// What the user typed after the command's name.
struct Arguments {
  Path model;
  std::vector<Path> inputs;
  Settings options;
  Path config;  ///< The file that some options came from, if any.
};

/// A command that is running: what it was given, in the library's terms.
struct Session {
  const Communicator& comm;
  const Notifier& notify;
  const Context& context;
  const Arguments& arguments;

  /// Those of the given options that `call` takes.
  template <class Bag = Options>
  [[nodiscard]] Bag options_for(Call call) const {
    Bag taken;
    pick_options(arguments, call, taken);
    return taken;
  }

  /// The value of one option.
  template <class T>
  [[nodiscard]] T get(const Option<T>& option) const {
    return OptionReader(arguments.options).get(option);
  }

  [[nodiscard]] Files inputs() const {
    Options format = options_for(Call::files);
    pick_options(arguments, Call::selection, format);
    return Files(arguments.inputs, format);
  }
  [[nodiscard]] Model model() const { return Model::open(context, arguments.model); }
  [[nodiscard]] Dataset dataset() const {
    return Dataset::open(context, inputs(), options_for(Call::dataset));
  }

  /// Refuses a command without -o.
  [[nodiscard]] Path required_output() const;
  void require_output() const { std::ignore = required_output(); }

  /// The table writer for -o, or else standard output.
  [[nodiscard]] std::unique_ptr<Sink> table() const;
  [[nodiscard]] std::unique_ptr<Sink> folder() const;

  /// As --json says.
  void print(const Report& report) const;

  static void pick_options(const Arguments& arguments, Call call, Options& taken);
};

struct Command {
  std::string name;
  std::string summary;
  bool takes_model = false;  ///< Its first argument is MODEL.h5.
  std::string inputs{};      ///< What its other arguments are called; empty if it has none.
  bool needs_inputs = true;
  std::vector<OptionGroup> groups{};  ///< Its own options, to which commands() adds
  std::vector<Call> calls{};          ///< those of the calls that it makes.
  std::string example;
  bool stops_on_signal = false;
  void (*run)(const Session& session);
};

/// Every command, with all its options.
const std::vector<Command>& commands();

std::vector<Command> training_commands();
std::vector<Command> model_commands();
std::vector<Command> data_commands();

struct Invocation {
  const Command* command;
  Arguments arguments;
};

/// Collective.
void run(const Communicator& comm, const Invocation& invocation);

/// A group of one option that only the command line has.
OptionGroup own_option(std::string title, const OptionInfo& option);

/// -o, for a command whose call writes to a sink or is given a path.
OptionGroup output_option(std::string_view value, std::string_view help);

inline constexpr Flag json_option{{.name = "json", .help = "Print JSON"}};

}  // namespace rankfold::cli
