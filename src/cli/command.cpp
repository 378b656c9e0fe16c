#include "cli/command.hpp"

#include "core/error.hpp"

namespace rankfold::cli {

Command train_command();
Command tune_command();
Command predict_command();
Command evaluate_command();
Command recommend_command();
Command similar_command();
Command fold_in_command();
Command export_command();
Command prepare_command();
Command split_command();
Command generate_command();
Command info_command();

const std::vector<Command>& commands() {
  static const std::vector<Command> all = [] {
    std::vector list{train_command(),     tune_command(),    predict_command(),  evaluate_command(),
                     recommend_command(), similar_command(), fold_in_command(),  export_command(),
                     prepare_command(),   split_command(),   generate_command(), info_command()};
    for (Command& command : list) {
      command.groups.push_back(
          {"General",
           {{"threads", "T", "Threads per rank (default: the cores that the rank was given)"},
            {"memory", "SIZE",
             "Each rank's budget for fetched factor rows (default: a quarter of its memory)"},
            {"instruction-set", "NAME", "Such as avx2 (default: the best that all ranks have)"},
            {"config", "FILE", "Read options from lines of name = value; the command line wins"},
            {"quiet", "", "Print only results, warnings and errors"}}});
    }
    return list;
  }();
  return all;
}

OptionGroup input_options() {
  return {"Input",
          {{"columns", "USER,ITEM,RATING",
            "The columns, by name or position from 1 (default: detected)"},
           {"separator", "SEP", "Such as tab, space, ';' or '::' (default: detected)"}}};
}

OptionGroup output_options(const std::string& value, const std::string& help) {
  return {"Output", {{"output", value, help}, {"overwrite", "", "Replace an existing output"}}};
}

OptionGroup table_options() {
  return output_options("OUT", "A .tsv, .csv or .jsonl file (default: standard output)");
}

RatingsInput Arguments::input(const std::string& from) {
  if (const auto path = take(options, from)) inputs = {*path};
  return {inputs, take(options, "columns").value_or(""), take(options, "separator").value_or("")};
}

Destination Arguments::output() {
  Destination destination{take(options, "output").value_or(""), take_flag(options, "overwrite"),
                          inputs};
  destination.inputs.insert(destination.inputs.end(), {model, config});
  return destination;
}

Destination Arguments::required_output() {
  if (!options.contains("output")) refuse("say where to write the result with -o");
  return output();
}

Feedback Arguments::feedback() {
  return take_flag(options, "implicit") ? Feedback::counts : Feedback::either;
}

std::uint64_t Arguments::seed() {
  return take_count(options, "seed", 0, std::numeric_limits<Count>::max()).value_or(1);
}

ListOptions Arguments::lists() {
  return {take_count(options, "top", 1, no_row).value_or(10), take_count(options, "min-ratings", 0),
          take(options, "items").value_or(""), take_flag(options, "include-seen")};
}

}  // namespace rankfold::cli
