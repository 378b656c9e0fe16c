#include "cli/command.hpp"

#include <ranges>

#include "api/own_context.hpp"
#include "cli/printing.hpp"
#include "core/error.hpp"
#include "platform/console.hpp"

namespace rankfold::cli {
namespace {

constexpr PathOption config_option{
    {.name = "config",
     .value = "FILE",
     .help = "Read options from lines of name = value; the command line wins"}};

/// Groups with one title become one, with each option once.
void merge(std::vector<OptionGroup>& groups, const std::vector<OptionGroup>& more) {
  for (const OptionGroup& group : more) {
    const auto same = std::ranges::find(groups, group.title, &OptionGroup::title);
    if (same == groups.end()) {
      groups.push_back(group);
    } else {
      for (const OptionDescription& option : group.options) {
        if (std::ranges::count(same->options, option.name, &OptionDescription::name) == 0)
          same->options.push_back(option);
      }
    }
  }
}

Command completed(Command command) {
  std::vector<OptionGroup> groups;
  command.calls.push_back(Call::context);
  for (const Call call : command.calls) merge(groups, options_of(call));
  // A command's own options lead their groups.
  for (const OptionGroup& own : std::views::reverse(command.groups)) {
    auto same = std::ranges::find(groups, own.title, &OptionGroup::title);
    if (same == groups.end()) same = groups.insert(groups.begin(), {.title = own.title});
    same->options.insert(same->options.begin(), own.options.begin(), own.options.end());
  }
  merge(groups, {own_option("General", config_option)});
  command.groups = std::move(groups);
  return command;
}

}  // namespace

std::string spell_flag(std::string_view name, std::string_view value) {
  if (name == ratings_argument.name) return std::string(name);
  const std::string flag = name == option::output.name ? "-o" : fmt::format("--{}", name);
  return value.empty() ? flag : fmt::format("{} {}", flag, value);
}

std::string spellings(const OptionDescription& option) {
  return (option.name == option::output.name ? "-o,--" : "--") + option.name;
}

const std::vector<Command>& commands() {
  static const std::vector<Command> all = [] {
    std::vector<Command> list;
    for (const auto& family : {training_commands(), model_commands(), data_commands()})
      std::ranges::transform(family, std::back_inserter(list), completed);
    return list;
  }();
  return all;
}

OptionGroup own_option(std::string title, const OptionInfo& option) {
  return {.title = std::move(title),
          .options = {{.name = std::string(option.name),
                       .type = option.type,
                       .value = std::string(option.value),
                       .help = std::string(option.help)}}};
}

OptionGroup output_option(std::string_view value, std::string_view help) {
  return own_option("Output",
                    PathOption({.name = option::output.name, .value = value, .help = help}));
}

void Session::pick_options(const Arguments& arguments, Call call, Options& taken) {
  for (const OptionGroup& group : options_of(call)) {
    for (const OptionDescription& option : group.options) {
      if (const auto given = arguments.options.find(option.name); given != arguments.options.end())
        taken.set({option.name, given->second});
    }
  }
}

Path Session::required_output() const {
  Path path = get(option::output);
  if (path.empty()) refuse("say where to write the result with -o");
  return path;
}

std::unique_ptr<Sink> Session::table() const {
  return table_file(context, get(option::output), options_for(Call::save));
}

std::unique_ptr<Sink> Session::folder() const {
  return table_folder(context, required_output(), options_for(Call::save));
}

void Session::print(const Report& report) const {
  print_text(comm, get(json_option) ? as_json(report) : as_lines(report));
}

void run(const Communicator& comm, const Invocation& invocation) {
  const Arguments& arguments = invocation.arguments;
  ContextOptions options;
  Session::pick_options(arguments, Call::context, options);
  options.listener = std::make_shared<Console>(OptionReader(options).get(option::quiet));
  options.speller = spell_flag;
  options.protected_files = {arguments.config};
  invocation.command->run({.comm = comm,
                           .notify = Notifier(comm, *options.listener),
                           .context = context_on(comm, options),
                           .arguments = arguments});
}

}  // namespace rankfold::cli
