#include "cli/parser.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "cli/printing.hpp"
#include "core/error.hpp"
#include "core/record.hpp"

namespace rankfold::cli {
namespace {

std::string overview() {
  std::string text =
      "rankfold factors rating matrices, alone or on any number of MPI ranks.\n\n"
      "Usage: rankfold COMMAND [OPTIONS]\n\nCommands:\n";
  for (const Command& command : commands())
    text += fmt::format("  {:<11}{}\n", command.name, command.summary);
  return text +
         "\nExample:\n  rankfold train ratings.csv -o model.h5 && rankfold recommend model.h5\n\n"
         "rankfold COMMAND --help lists a command's options; rankfold --version prints the "
         "version.\n";
}

/// Adds the options of a TOML or INI file, except those that the command line has set.
void add_config(const Communicator& comm, const CLI::App& app, const std::string& path,
                Settings& options) {
  options.merge(from_record<Settings>(comm.from_root([&] {
    Settings found;
    try {
      for (const CLI::ConfigItem& item : CLI::ConfigTOML().from_file(path)) {
        std::string name = item.fullname();
        if (name.starts_with("\xEF\xBB\xBF")) name.erase(0, 3);
        std::ranges::replace(name, '_', '-');
        if (name.empty() || name.starts_with('#')) continue;
        if (app.get_option_no_throw("--" + name) == nullptr || name == "config" || name == "help") {
          refuse("{}: \"{}\" is not an option of {}", path, name, app.get_name());
        }
        found[name] = fmt::format("{}", fmt::join(item.inputs, ","));
      }
    } catch (const CLI::Error& error) {
      refuse("--config: {}", error.what());
    }
    return to_record(found);
  })));
}

void declare(const Command& command, CLI::App& app, std::string& model,
             std::vector<std::string>& inputs, Settings& options) {
  app.footer("Example:\n  " + command.example);
  app.get_formatter()->column_width(32);
  if (command.takes_model)
    app.add_option("MODEL", model, "A trained model")->required()->type_name("");
  if (!command.inputs.empty()) {
    app.add_option(command.inputs, inputs, "Files, or folders of them")
        ->required(command.needs_inputs)
        ->type_name("");
  }
  for (const OptionGroup& group : command.groups) {
    for (const OptionDescription& option : group.options) {
      const std::string names = spellings(option);
      const auto store = [&options, name = option.name](const std::string& value) {
        if (value.empty()) refuse("--{} needs a value", name);
        options[name] = value;
      };
      CLI::Option* added = option.type == OptionType::flag
                               ? app.add_flag_callback(
                                     names, [store] { store("true"); }, option.help)
                               : app.add_option_function<std::string>(names, store, option.help)
                                     ->type_name(option.value);
      added->group(group.title)->take_last();
    }
  }
}

/// Refuses `--validation a b`, as a shell pattern gives it, where b would pass for an input.
void check_no_stray_files(const Command& command, const CLI::App& app, const Settings& options,
                          std::size_t inputs) {
  constexpr std::array<std::string_view, 6> never_patterns{
      "output", "log", "config", "init", "checkpoint-dir", "per-user"};
  const std::vector<CLI::Option*>& order = app.parse_order();
  for (std::size_t i = 1; inputs > 1 && i < order.size(); ++i) {
    if (order[i]->get_name() != command.inputs) continue;
    for (const OptionGroup& group : command.groups) {
      for (const OptionDescription& option : group.options) {
        if (option.type != OptionType::path || order[i - 1]->get_name() != "--" + option.name ||
            std::ranges::count(never_patterns, option.name) > 0) {
          continue;
        }
        refuse(
            "--{0} takes one file or folder, but more follow {1} and would be read as {2}; put "
            "those for --{0} into one folder, and name {2} before it",
            option.name, options.at(option.name), command.inputs);
      }
    }
  }
}

}  // namespace

std::optional<Invocation> parse(const Communicator& comm, std::span<const std::string> words) {
  if (words.empty()) refuse("no command given\n\n{}", overview());
  if (words.size() == 2 && words[0] == "help")
    return parse(comm, std::array<std::string, 2>{words[1], "--help"});
  if (words[0] == "--version" || words[0] == "--help" || words[0] == "-h" || words[0] == "help") {
    print_text(comm, words[0] == "--version" ? "rankfold " RANKFOLD_VERSION "\n" : overview());
    return std::nullopt;
  }
  const auto command = std::ranges::find(commands(), words[0], &Command::name);
  if (command == commands().end()) refuse("\"{}\" is not a command; see rankfold --help", words[0]);

  CLI::App app(command->summary, "rankfold " + command->name);
  std::string model;
  std::vector<std::string> inputs;
  Settings options;
  declare(*command, app, model, inputs, options);
  try {
    app.parse(std::vector<std::string>(words.rbegin(), words.rend() - 1));
  } catch (const CLI::CallForHelp&) {
    print_text(comm, app.help());
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    refuse("{}; see {} --help", error.what(), app.get_name());
  }
  check_no_stray_files(*command, app, options, inputs.size());
  const auto given_config = options.extract("config");
  const std::string config = given_config ? given_config.mapped() : "";
  if (given_config) add_config(comm, app, config, options);
  return Invocation{.command = &*command,
                    .arguments = {.model = model,
                                  .inputs = {inputs.begin(), inputs.end()},
                                  .options = options,
                                  .config = config}};
}

}  // namespace rankfold::cli
