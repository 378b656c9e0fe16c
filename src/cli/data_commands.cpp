// The commands that make, cut and describe data.

#include "cli/command.hpp"
#include "core/units.hpp"
#include "platform/output_names.hpp"

namespace rankfold::cli {
namespace {

void note_ratings(const Session& session, const Path& path, const Report& count) {
  session.notify.field("Wrote",
                       fmt::format("{} with {}", path.string(), plural(count.count(), "rating")));
}

void run_prepare(const Session& session) {
  const Path output = session.required_output();
  session.dataset().save(output, session.options_for(Call::save));
  session.notify.field("Wrote", output.string());
}

void run_split(const Session& session) {
  const Report sizes = session.dataset().split(*session.folder(), session.options_for(Call::split));
  const Path folder = session.required_output();
  const char* extension = format_named(folder) == NamedFormat::parquet ? ".parquet" : ".tsv";
  for (const auto& [name, size] : sizes.fields())
    note_ratings(session, folder / (name + extension), size);
}

void run_generate(const Session& session) {
  const Options options = session.options_for(Call::generate);
  const Dataset ratings = Dataset::generate(session.context, options);
  const Path output = session.required_output();
  if (format_named(output) == NamedFormat::hdf5) {
    ratings.save(output, session.options_for(Call::save));
  } else {
    Dataset::generate(session.context, options, *session.table());
  }
  note_ratings(session, output, session.get(option::ratings));
}

void run_info(const Session& session) {
  session.print(describe(session.context, session.inputs(), session.options_for(Call::dataset)));
}

}  // namespace

std::vector<Command> data_commands() {
  return {
      {.name = "prepare",
       .summary = "Store ratings in HDF5, so that later runs need not parse text",
       .inputs = "RATINGS",
       .groups = {output_option("DATA.h5", "The file to write")},
       .calls = {Call::save, Call::dataset, Call::files, Call::selection},
       .example = "mpirun -n 4 rankfold prepare ratings/ -o ratings.h5",
       .run = run_prepare},
      {.name = "split",
       .summary = "Split ratings into training and test files",
       .inputs = "RATINGS",
       .groups = {output_option(
           "DIR", "The folder for train.tsv and test.tsv; one named *.parquet gets Parquet files")},
       .calls = {Call::save, Call::split, Call::dataset, Call::files, Call::selection},
       .example = "rankfold split ratings.csv -o parts --protocol weak --test 0.2",
       .run = run_split},
      {.name = "generate",
       .summary = "Make up realistic ratings from 1 to 5",
       .groups = {output_option(
           "OUT", "A .tsv, .csv, .jsonl or .parquet file, or prepared data if it ends in .h5")},
       .calls = {Call::generate, Call::save},
       .example = "rankfold generate --users 70k --items 10k --ratings 10M -o ratings.tsv",
       .run = run_generate},
      {.name = "info",
       .summary = "Describe and verify a model, a checkpoint or ratings",
       .inputs = "FILE",
       .groups = {own_option("Report", json_option)},
       .calls = {Call::dataset, Call::files, Call::selection},
       .example = "rankfold info model.h5 --json",
       .run = run_info}};
}

}  // namespace rankfold::cli
