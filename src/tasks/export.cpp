#include <cmath>
#include <regex>

#include "core/error.hpp"
#include "platform/file_set.hpp"
#include "tasks/messages.hpp"
#include "tasks/stored_model.hpp"
#include "tasks/use_model.hpp"

namespace rankfold {
namespace {

bool is_export_file(const std::string& name) {
  static const std::regex pattern(R"((users|items)(-(layer|sample)[1-9][0-9]*)?\.tsv)");
  return std::regex_match(name, pattern);
}

/// Writes rows in the ratings' own unit, so that a prediction is offset + biases + u · v.
void write_side(const Job& job, const StoredModel& stored, const Part& part, Side side,
                const Destination& output) {
  const Factors& factors = part[side];
  const std::size_t k = factors.shape().k;
  const std::vector<std::string> extra_names = stored.model->extra_names(side, part.shared);
  std::vector<std::string> columns{"id"};
  for (std::size_t f = 0; f < k; ++f) columns.push_back(fmt::format("f{}", f));
  std::ranges::remove_copy(extra_names, std::back_inserter(columns), "");

  const double unit = stored.traits().scale.unit;
  TableWriter table(job.comm, output, columns);
  std::vector<float> extras;
  for (std::size_t i = 0; i < factors.size(); ++i) {
    table.text(stored.ratings.ids[side].own_ids()[i]);
    for (const float value : std::span(factors.vector(i), k))
      table.number(static_cast<float>(value * std::sqrt(unit)));
    extras.assign(factors.extras(i), factors.extras(i + 1));
    extras[0] = static_cast<float>(extras[0] * unit);
    stored.model->restate_extras(side, part.shared, extras);
    for (std::size_t e = 0; e < extras.size(); ++e) {
      if (!extra_names[e].empty()) table.number(extras[e]);
    }
  }
  finish_table(job, table);
}

Part mean_of_samples(const Communicator& comm, const StoredModel& stored) {
  Part mean = stored.part(comm, 0);
  for (std::size_t index = 1; index < stored.record.parts; ++index) {
    const Part sample = stored.part(comm, index);
    const auto pull = [share = 1 / static_cast<float>(index + 1)](float old, float value) {
      return old + share * (value - old);
    };
    for (const Side side : both_sides) {
      Factors& rows = mean[side];
      std::transform(rows.vector(0), rows.vector(rows.size()), sample[side].vector(0),
                     rows.vector(0), pull);
      std::transform(rows.extras(0), rows.extras(rows.size()), sample[side].extras(0),
                     rows.extras(0), pull);
    }
  }
  return mean;
}

}  // namespace

void export_factors(const Job& job, const Path& model, const Destination& folder,
                    bool each_sample) {
  const Communicator& comm = job.comm;
  const StoredModel stored(comm, model);
  if (each_sample && stored.traits().samples == 0)
    refuse("--each-sample needs a model that has samples");
  const bool is_numbered = each_sample || stored.traits().is_layered();
  const std::size_t count = is_numbered ? stored.record.parts : 1;
  const auto file_name = [&](Side side, std::size_t index) {
    const std::string suffix =
        is_numbered ? fmt::format("-{}{}", each_sample ? "sample" : "layer", index + 1) : "";
    return fmt::format("{}{}.tsv", name_of(side), suffix);
  };

  std::vector<std::string> names;
  for (std::size_t index = 0; index < count; ++index) {
    for (const Side side : both_sides) names.push_back(file_name(side, index));
  }
  FileSet files(comm, folder, {"export", is_export_file, "id\tf0"}, names);
  for (std::size_t index = 0; index < count; ++index) {
    const Part part = is_numbered ? stored.part(comm, index) : mean_of_samples(comm, stored);
    for (const Side side : both_sides)
      write_side(job, stored, part, side, files.member(file_name(side, index)));
  }
  files.publish();
  job.console.field("Wrote",
                    fmt::format("{} tables in {}; the offset of a prediction is {}", 2 * count,
                                folder.path.string(), stored.traits().scale.offset));
}

}  // namespace rankfold
