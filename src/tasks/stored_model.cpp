#include "tasks/stored_model.hpp"

#include "training/validation.hpp"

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
  if (curve.back().validation_error >= 0)
    column("validation_error", &SweepRecord::validation_error);
  column("compute_seconds", &SweepRecord::compute_seconds);
  column("exchange_seconds", &SweepRecord::exchange_seconds);
  column("io_seconds", &SweepRecord::io_seconds);
}

}  // namespace

void write_model_head(Hdf5Writer& file, const Communicator& comm, const ModelRecord& record,
                      const Ratings& ratings, bool with_history) {
  const auto model = Plan(record.settings).recipe.build(record.trained_on);
  file.attribute("rankfold_version", RANKFOLD_VERSION);
  for (const auto& [name, value] : record.settings) file.attribute(name, value);
  file.attribute("part_count", record.parts);
  file.attribute("training_error", model->traits().training_error);
  file.attribute("validation_error", std::string(name_of(model->traits().measure)));
  const auto [offset, unit] = model->traits().scale;
  file.attribute("offset", offset);
  file.attribute("unit", unit);
  file.values<float>("level_values", model->traits().levels);
  write_record(file, record);
  write_curve(file, record.progress.curve);
  write_ratings(file, comm, ratings, with_history);
}

StoredModel::StoredModel(const Communicator& comm, const Path& path)
    : file(comm, path),
      record(ModelRecord::read(file)),
      plan(record.settings),
      model(plan.recipe.build(record.trained_on)),
      ratings(read_ids(file, comm)) {}

Part StoredModel::part(const Communicator& comm, std::size_t index, bool whole) const {
  std::vector<TableSpec> tables = model->tables(index);
  if (!whole) tables.resize(2);
  return read_part(file, comm, part_group(index), tables, ratings.ids);
}

}  // namespace rankfold
