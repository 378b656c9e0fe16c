// Writes the man page and the bash completion at build time.
// Usage: rankfold_reference MAN_PAGE COMPLETION

#include <fmt/format.h>

#include <fstream>

#include "cli/command.hpp"

namespace rankfold::cli {
namespace {

std::string roff(std::string_view text) {
  std::string escaped = "\\&";
  for (const char c : text)
    escaped += c == '-'    ? "\\-"
               : c == '\n' ? "\n.br\n\\&"
               : c == '\'' ? "\\(aq"
                           : std::string(1, c);
  return escaped;
}

std::string man_page() {
  std::string page = ".TH RANKFOLD 1 \"\" \"rankfold " RANKFOLD_VERSION R"("
.SH NAME
rankfold \- factor rating matrices on any number of MPI ranks
.SH SYNOPSIS
.B rankfold
.I COMMAND
.RI [ OPTIONS ]
.SH DESCRIPTION
Every command runs alone, under
.B mpirun
and under
.BR srun ,
with the same result.
RATINGS are text files, folders of them, or prepared data.
Results go to standard output or \-o; progress goes to standard error.
Training that was stopped or killed resumes when the same command is run again.
.SH COMMANDS
)";
  for (const Command& command : commands()) {
    page += fmt::format(
        ".SS {}\n{}.\n",
        roff(fmt::format("rankfold {}{}{}", command.name, command.takes_model ? " MODEL.h5" : "",
                         command.inputs.empty() ? "" : " " + command.inputs + "...")),
        roff(command.summary));
    for (const OptionGroup& group : command.groups) {
      for (const OptionDescription& option : group.options) {
        page += fmt::format(".TP\n\\fB{}\\fR {}\n{}\n", roff(spellings(option)), roff(option.value),
                            roff(option.help));
      }
    }
    page += fmt::format(".PP\nExample:\n.EX\n{}\n.EE\n", roff(command.example));
  }
  return page + R"(.SH EXIT STATUS
.TP
.B 0
Done, including a rerun of a job that had already finished.
.TP
.B 1
Failure.
.TP
.B 2
Wrong usage or bad input.
.TP
.B 3
From check: the new ratings are grossly unlike the earlier ones.
.TP
.B 75
Stopped early with a checkpoint: run the same command again.
.SH SEE ALSO
.BR mpirun (1),
.BR srun (1),
and the manual in share/doc/rankfold.
)";
}

std::string completion() {
  std::string names;
  std::string cases;
  for (const Command& command : commands()) {
    names += command.name + " ";
    std::string options = "--help";
    for (const OptionGroup& group : command.groups) {
      for (const OptionDescription& option : group.options) {
        options += " --" + option.name;
        const bool has_choices =
            option.value.find('|') != std::string::npos && std::islower(option.value[0]) != 0;
        if (!has_choices) continue;
        std::string choices = option.value;
        std::ranges::replace(choices, '|', ' ');
        cases += fmt::format("    {}:--{}:*) words='{}' ;;\n", command.name, option.name, choices);
      }
    }
    cases += fmt::format("    {}:*:-*) words='{}' ;;\n", command.name, options);
  }
  return fmt::format(R"(# bash completion for rankfold
_rankfold() {{
  local words=''
  case ${{COMP_WORDS[1]}}:$3:$2 in
{}  esac
  ((COMP_CWORD > 1)) || words='{}--help --version'
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2")
}}
complete -o default -F _rankfold rankfold
)",
                     cases, names);
}

bool write(const char* path, const std::string& text) {
  return (std::ofstream(path) << text).flush().good();
}

}  // namespace
}  // namespace rankfold::cli

int main(int argc, char** argv) {
  using namespace rankfold::cli;
  return argc == 3 && write(argv[1], man_page()) && write(argv[2], completion()) ? 0 : 1;
}
