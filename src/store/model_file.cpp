#include "store/model_file.hpp"

#include "store/ratings_file.hpp"
#include "store/ratings_lookup.hpp"

namespace rankfold {
namespace {

void write_curve(Hdf5Writer& file, std::span<const SweepRecord> curve) {
  const auto column = [&](const std::string& name, auto value_of) {
    std::vector<double> values;
    for (const SweepRecord& sweep : curve) values.push_back(std::invoke(value_of, sweep));
    file.values<double>("curve/" + name, values);
  };
  column("stage", &SweepRecord::stage);
  column("sweep", &SweepRecord::sweep);
  column("objective", &SweepRecord::objective);
  column("training_error", &SweepRecord::training_error);
  if (curve.back().validation_error)
    column("validation_error",
           [](const SweepRecord& sweep) { return sweep.validation_error.value_or(NAN); });
  column("compute_seconds", &SweepRecord::compute_seconds);
  column("exchange_seconds", &SweepRecord::exchange_seconds);
  column("io_seconds", &SweepRecord::io_seconds);
}

}  // namespace

std::uint64_t write_model(const Communicator& comm, const Destination& destination,
                          const ModelRecord& record, const Components& components,
                          const Ratings& ratings, const PartWriter& write_part) {
  const auto write_known = [&](Hdf5Writer& file) {
    write_ratings(file, comm, ratings, record.run.history);
    if (record.run.history) write_row_starts(file, comm, ratings.by_user);
  };
  return write_model(comm, destination, record, components, write_known, write_part);
}

std::uint64_t write_model(const Communicator& comm, const Destination& destination,
                          const ModelRecord& record, const Components& components,
                          const std::function<void(Hdf5Writer&)>& write_known,
                          const PartWriter& write_part) {
  const Method& main = components.main();
  Hdf5Writer file(comm, destination, "model");
  file.attribute("rankfold_version", RANKFOLD_VERSION);
  for (const auto& [name, value] : record.settings) file.attribute(name, value);
  file.attribute("part_count", record.parts);
  file.attribute("training_error", main.regimen.training_error);
  file.attribute("validation_error", std::string(name_of(main.regimen.measure)));
  const auto [offset, unit] = main.outcomes.scale;
  file.attribute("offset", offset);
  file.attribute("unit", unit);
  file.values<float>("level_values", main.outcomes.levels);
  write_record(file, record);
  if (!record.folded_items.empty()) file.values<RowNumber>(folded_items_array, record.folded_items);
  write_curve(file, record.progress.curve);
  write_known(file);
  for (std::size_t index = 0; index < record.parts + components.all.size() - 1; ++index)
    write_part(file, index);
  return file.publish();
}

}  // namespace rankfold
