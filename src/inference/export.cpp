#include <cmath>
#include <numeric>
#include <regex>

#include "comm/router.hpp"
#include "core/error.hpp"
#include "core/parallel.hpp"
#include "inference/lists/list_score.hpp"
#include "inference/questions.hpp"
#include "inference/trained_model.hpp"
#include "output/table_builder.hpp"
#include "rankfold/options/questions.hpp"

namespace rankfold {
namespace {

/// A table of users and one of items: the mean of some parts.
struct Export {
  std::string suffix;  ///< Of the tables' names.
  Range parts;
};

std::vector<Export> exports_of(const TrainedModel& model, bool each_sample) {
  const Stages& stages = model.method.regimen.stages;
  if (each_sample && !stages.is_chain())
    refuse("{} needs a model that has samples", option::each_sample);
  if (!each_sample && !stages.noun()) return {{.parts = {0, model.record.parts}}};
  std::vector<Export> exports(model.record.parts);
  for (Count part = 0; part < exports.size(); ++part)
    exports[part] = {fmt::format("-{}{}", stages.noun().value_or("sample"), part + 1),
                     {part, part + 1}};
  return exports;
}

bool is_factor_table(std::string_view name) {
  static const std::regex pattern(
      R"((users|items)(-(layer|sample)[1-9][0-9]*)?|lists-(users|items)|links)");
  return std::regex_match(name.begin(), name.end(), pattern);
}

/// Writes rows in the ratings' own unit, so that a prediction is offset + biases + u · v.
void write_side(const Runtime& runtime, const TrainedModel& model, const Part& part, Side side,
                const std::string& name, Sink& sink) {
  const Factors& factors = part[side];
  const std::size_t k = factors.shape().k;
  std::vector<std::string> extra_names;
  for (const ExtraColumn& extra : table_of(model.method.layout.tables, side).columns)
    extra_names.push_back(extra.exported_as);
  if (model.method.restates_bias(side, part.numbers)) extra_names[bias_column] = "bias";
  std::vector columns{text_column("id")};
  for (std::size_t f = 0; f < k; ++f) columns.push_back(number_column(fmt::format("f{}", f)));
  for (const std::string& extra : extra_names) {
    if (!extra.empty()) columns.push_back(number_column(extra));
  }

  const double unit = model.method.outcomes.scale.unit;
  TableBuilder table(runtime.notify, sink, name, columns);
  const IdList& ids = model.known.ids(runtime.comm, side).own_ids();
  table.add(factors.size(), 1, [&](Range rows, Cells& cells) {
    std::vector<float> extras;
    for (Count i = rows.begin; i < rows.end; ++i) {
      cells.text(ids[i]);
      for (const float value : std::span(factors.vector(i), k))
        cells.number(static_cast<float>(value * std::sqrt(unit)));
      extras.assign(factors.extras(i), factors.extras(i + 1));
      extras[bias_column] = static_cast<float>(extras[bias_column] * unit);
      model.method.restate_extras(side, part.numbers, extras);
      for (std::size_t e = 0; e < extras.size(); ++e) {
        if (!extra_names[e].empty()) cells.number(extras[e]);
      }
    }
  });
  table.end();
}

/// Calls `visit` for runs of the own rows of a side, with their places and their numbers.
void in_runs(const Runtime& runtime, const Dictionary& ids, Count row_bytes,
             const std::function<void(Range, std::span<const RowNumber>)>& visit) {
  const Count bytes = std::min(runtime.budget() / 4, Count{8 << 20} * thread_count());
  in_rounds(runtime.comm, ids.own().size(), bytes / row_bytes + 1, [&](Range run) {
    visit(run, listed(run.size(), [first = ids.own().begin + run.begin](Count i) {
            return static_cast<RowNumber>(first + i);
          }));
  });
}

/// Writes the vectors whose product is a list's score, but for the links.
void write_list_vectors(const Runtime& runtime, const TrainedModel& model, Side side,
                        const std::string& name, Sink& sink) {
  OptionReader defaults{Settings()};
  const ListScore score(runtime, model, ListOptions(defaults, 1), RankBy::interest);
  const Scoring scoring = score.scoring();
  const std::size_t k = model.method.layout.shape(side).k + 1;
  std::vector columns{text_column("id")};
  for (std::size_t f = 0; f < k; ++f) columns.push_back(number_column(fmt::format("f{}", f)));
  TableBuilder table(runtime.notify, sink, name, columns);
  const Dictionary& ids = model.known.ids(runtime.comm, side);
  in_runs(runtime, ids, scoring.row_bytes, [&](Range run, std::span<const RowNumber> rows) {
    const FactorTable vectors =
        side == Side::items ? scoring.items(0, rows)
                            : std::move(score.queries_of({scoring.queries(0, rows)}).back());
    table.add(run.size(), 1, [&](Range some, Cells& cells) {
      for (Count i = some.begin; i < some.end; ++i) {
        cells.text(ids.own_ids()[run.begin + i]);
        for (const float value : std::span(vectors.vector(i), k)) cells.number(value);
      }
    });
  });
  table.end();
}

void write_links(const Runtime& runtime, const TrainedModel& model, std::size_t part, Sink& sink) {
  TableBuilder table(runtime.notify, sink, std::string(links_component),
                     {text_column("id"), text_column("neighbour"), number_column("strength")});
  const Dictionary& ids = model.known.ids(runtime.comm, Side::items);
  const std::size_t places = model.specs[part].tables[Links::targets_table].shape.k;
  in_runs(runtime, ids, 32 * places, [&](Range run, std::span<const RowNumber> rows) {
    const FactorTable targets = model.parts->rows(runtime, {part, Links::targets_table}, rows);
    const FactorTable strengths = model.parts->rows(runtime, {part, Links::strengths_table}, rows);
    const RowNames names(
        runtime.comm, model, Side::items, listed(rows.size() * places, [&](Count at) {
          return std::bit_cast<RowNumber>(targets.vector(at / places)[at % places]);
        }));
    table.add(run.size(), places, [&](Range some, Cells& cells) {
      for (Count i = some.begin; i < some.end; ++i) {
        for (std::size_t n = 0; n < places && strengths.vector(i)[n] > 0; ++n) {
          cells.text(ids.own_ids()[run.begin + i])
              .text(names[i * places + n])
              .number(strengths.vector(i)[n]);
        }
      }
    });
  });
  table.end();
}

std::shared_ptr<const Part> mean_of_parts(const Communicator& comm, const TrainedModel& model,
                                          Range parts) {
  if (parts.size() == 1) return model.parts->main_tables(comm, parts.begin);
  Part mean = *model.parts->main_tables(comm, parts.begin);
  for (std::size_t index = 1; index < parts.size(); ++index) {
    const std::shared_ptr<const Part> next = model.parts->main_tables(comm, parts.begin + index);
    const Part& sample = *next;
    const auto pull = [share = 1 / static_cast<float>(index + 1)](float old, float value) {
      return old + share * (value - old);
    };
    for (const Side side : both_sides) {
      Factors& rows = mean[side];
      parallel_chunks(rows.size(), block_length, [&](Range some, int) {
        const auto [first, end] = some;
        std::transform(rows.vector(first), rows.vector(end), sample[side].vector(first),
                       rows.vector(first), pull);
        std::transform(rows.extras(first), rows.extras(end), sample[side].extras(first),
                       rows.extras(first), pull);
      });
    }
  }
  return std::make_shared<Part>(std::move(mean));
}

}  // namespace

Report export_factors(const Runtime& runtime, const TrainedModel& model, bool each_sample,
                      Sink& sink) {
  const std::vector<Export> exports = exports_of(model, each_sample);
  TableSet tables{.call = "export",
                  .sources = {model.path},
                  .is_related = is_factor_table,
                  .first_columns = {std::vector<std::string>{"id", "f0"}, {"id", "neighbour"}}};
  for (const Export& one : exports) {
    for (const Side side : both_sides)
      tables.names.push_back(std::string(name_of(side)) + one.suffix);
  }
  const bool has_list_vectors =
      model.takes_counts() && has_trend(model) && sink.wants("lists-users");
  if (has_list_vectors) tables.names.insert(tables.names.end(), {"lists-users", "lists-items"});
  const std::optional<std::size_t> links =
      sink.wants("links") ? model.part_of(links_component) : std::nullopt;
  if (links) tables.names.emplace_back(links_component);
  sink.announce(tables);
  auto name = tables.names.begin();
  for (const Export& one : exports) {
    const std::shared_ptr<const Part> part = mean_of_parts(runtime.comm, model, one.parts);
    for (const Side side : both_sides) write_side(runtime, model, *part, side, *name++, sink);
  }
  for (const Side side : both_sides) {
    if (has_list_vectors) write_list_vectors(runtime, model, side, *name++, sink);
  }
  if (links) write_links(runtime, model, *links, sink);
  sink.finish();
  return Report::Fields{{"tables", tables.names.size()},
                        {"offset", model.method.outcomes.scale.offset}};
}

}  // namespace rankfold
