#include "store/records.hpp"

#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/error.hpp"
#include "core/option_key.hpp"
#include "rankfold/options/training.hpp"
#include "store/version_1.hpp"
#include "store/version_2.hpp"

namespace rankfold {
namespace {

using Json = nlohmann::ordered_json;

/// Marks 64-bit hashes. They are stored as hexadecimal text, because many readers of JSON round
/// whole numbers above 2^53.
template <class T>
struct Hashes {
  T& value;
};

template <class T>
Hashes<T> as_hashes(T& value) {
  return {value};
}

template <class T, class Record>
concept Is = std::same_as<std::remove_const_t<T>, Record>;

// Each record's fields under their stored names, for writing and for reading.

void name_fields(Is<TimeSummary> auto& times, auto field) {
  field("known", times.known);
  field("start", times.start);
  field("present", times.present);
  field("earliest", times.earliest);
  field("latest", times.latest);
  field("per_second", times.per_second);
  field("fingerprint", as_hashes(times.fingerprint));
}

void name_fields(Is<BulkSummary> auto& bulk, auto field) {
  field("users", bulk.rows.users);
  field("items", bulk.rows.items);
  field("ratings", bulk.ratings);
  field("mean", bulk.mean);
  field("deviation", bulk.deviation);
  field("level_counts", bulk.level_counts);
}

void name_fields(Is<FeatureSummary> auto& features, auto field) {
  field("count", features.count);
  field("groups", features.groups);
  field("ids", features.ids);
  field("values", features.values);
  field("schema", features.schema);
}

void name_fields(Is<RatingSummary> auto& summary, auto field) {
  field("users", summary.rows.users);
  field("items", summary.rows.items);
  field("ratings", summary.ratings);
  field("mean", summary.mean);
  field("deviation", summary.deviation);
  field("lowest", summary.lowest);
  field("highest", summary.highest);
  field("levels", summary.levels);
  field("level_counts", summary.level_counts);
  field("cancelled", summary.cancelled);
  field("mean_below_zero", summary.mean_below_zero);
  field("times", summary.times);
  field("user_features", summary.features.users);
  field("item_features", summary.features.items);
  field("unrated_users", summary.unrated.users);
  field("unrated_items", summary.unrated.items);
  field("fingerprint", as_hashes(summary.fingerprint));
}

void name_fields(Is<LedgerEntry> auto& entry, auto field) {
  field("name", entry.name);
  field("lines", entry.lines);
  field("earliest", entry.earliest);
  field("latest", entry.latest);
  field("fingerprint", as_hashes(entry.fingerprint));
  field("timed_fingerprint", as_hashes(entry.timed_fingerprint));
}

void name_fields(Is<Provenance> auto& provenance, auto field) {
  field("has_values", provenance.has_values);
  field("repeats_added", provenance.repeats_added);
  field("count_name", provenance.count_name);
  field("are_counts", provenance.are_counts);
  field("has_stated_scale", provenance.has_stated_scale);
  field("has_positions", provenance.has_positions);
  field("events", provenance.events);
  field("repeats", provenance.repeats);
  field("missing", provenance.missing);
  field("comments", provenance.comments);
  field("bad_lines", provenance.bad_lines);
  field("ledger", provenance.ledger.entries);
  field("unlisted", provenance.ledger.unlisted);
}

void name_fields(Is<SweepRecord> auto& sweep, auto field) {
  field("stage", sweep.stage);
  field("sweep", sweep.sweep);
  field("objective", sweep.objective);
  field("training_error", sweep.training_error);
  field("validation_error", sweep.validation_error);
  field("compute_seconds", sweep.compute_seconds);
  field("exchange_seconds", sweep.exchange_seconds);
  field("io_seconds", sweep.io_seconds);
  field("bytes_exchanged", sweep.bytes_exchanged);
}

void name_fields(Is<Progress> auto& progress, auto field) {
  field("stage", progress.stage);
  field("sweep", progress.sweep);
  field("best_sweep", progress.best_sweep);
  field("curve", progress.curve);
  field("kept", progress.kept);
  field("later_sweeps", progress.later_sweeps);
  if constexpr (std::same_as<decltype(progress), Progress&>)  // Its name in version 2.
    field("interest_sweeps", progress.later_sweeps);
  field("parts", as_hashes(progress.parts));
}

void name_fields(Is<RunRecord> auto& run, auto field) {
  field("identity", run.identity);
  field("sweeps", run.sweeps);
  field("history", run.history);
  field("instruction_set", run.instruction_set);
  field("output", run.output);
  field("given", run.given);
  field("replaces_init", run.replaces_init);
  field("sources", run.sources);
  field("replays", run.replays);
}

void name_fields(Is<TrialRecord> auto& trial, auto field) {
  field("settings", trial.settings);
  field("errors", trial.errors);
}

void name_fields(Is<ModelRecord> auto& model, auto field) {
  field("settings", model.settings);
  field("trained_on", model.trained_on);
  field("user_id_type", model.id_types.users);
  field("item_id_type", model.id_types.items);
  field("times_are_positions", model.trained_on.times.are_positions);
  field("bulk", model.trained_on.bulk);
  field("run", model.run);
  field("progress", model.progress);
  field("parts", model.parts);
  field("components", model.components);
  field("trials", model.trials);
}

template <class T>
concept HasFields = requires(T& record) { name_fields(record, nullptr); };

template <class T>
concept IsList = std::same_as<T, std::vector<typename T::value_type>>;

template <class T>
concept IsMap = std::same_as<T, std::map<std::string, typename T::mapped_type>>;

template <class T>
Json encode(Hashes<T> hashes) {
  if constexpr (std::integral<T>) {
    return fmt::format("{:016x}", hashes.value);
  } else {
    Json list = Json::array();
    for (const std::uint64_t hash : hashes.value) list.push_back(encode(as_hashes(hash)));
    return list;
  }
}

/// An error that was not measured is stored as this.
constexpr double no_error = -1;

template <class T>
Json encode(const T& value);

Json encode(const std::optional<double>& error) { return encode(error.value_or(no_error)); }

template <class T>
Json encode(const T& value) {
  Json json = IsList<T> ? Json::array() : Json::object();
  if constexpr (HasFields<T>) {
    name_fields(value, [&](const char* name, const auto& field) { json[name] = encode(field); });
  } else if constexpr (IsMap<T>) {
    for (const auto& entry : value) json[entry.first] = encode(entry.second);
  } else if constexpr (IsList<T>) {
    for (const auto& element : value) json.push_back(encode(element));
  } else if constexpr (std::floating_point<T>) {
    // JSON has no numbers for "inf", "-inf" and "nan".
    json = std::isfinite(value) ? Json(value) : Json(fmt::format("{}", value));
  } else {
    json = value;
  }
  return json;
}

template <class T, class... Base>
void parse_text(const Json& json, T& value, Base... base) {
  const auto text = json.get<std::string>();
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base...);
  if (error != std::errc() || *end != '\0') refuse("\"{}\" is not a number", text);
}

template <class T>
void decode(const Json& json, Hashes<T> hashes) {
  if constexpr (std::integral<T>) {
    parse_text(json, hashes.value, 16);
  } else {
    for (const Json& hash : json) decode(hash, as_hashes(hashes.value.emplace_back()));
  }
}

template <class T>
void decode(const Json& json, T& value);

void decode(const Json& json, std::optional<double>& error) {
  decode(json, error.emplace());
  if (error == no_error) error.reset();
}

template <class T>
void decode(const Json& json, T& value) {
  if constexpr (HasFields<T>) {
    name_fields(value, [&](const char* name, auto&& field) {
      if (json.contains(name)) decode(json.at(name), field);
    });
  } else if constexpr (IsMap<T>) {
    for (const auto& entry : json.items()) decode(entry.value(), value[entry.key()]);
  } else if constexpr (IsList<T>) {
    value.clear();
    for (const Json& element : json) decode(element, value.emplace_back());
  } else {
    if constexpr (std::floating_point<T>) {
      if (json.is_string()) return parse_text(json, value);
    }
    json.get_to(value);
  }
}

template <class Record>
std::string array_of_record() {
  if constexpr (Is<Record, RatingSummary>) return "records/summary";
  if constexpr (Is<Record, Provenance>) return "records/provenance";
  if constexpr (Is<Record, Progress>) return "records/progress";
  if constexpr (Is<Record, RunRecord>) return "records/identity";
  return Is<Record, ModelRecord> ? "records/model" : "records/trials";
}

}  // namespace

bool RunRecord::is_search() const { return identity.contains(key_of(option::try_factors)); }

Settings RunRecord::with_sweeps() const {
  Settings all = identity;
  if (sweeps > 0) all[key_of(option::sweeps)] = std::to_string(sweeps);
  return all;
}

Settings RunRecord::options() const {
  Settings all = with_sweeps();
  if (!history) all[key_of(option::no_history)] = "true";
  return all;
}

std::string trial_key(const Settings& settings, std::size_t fold) {
  std::string key = "--model " + settings.at(key_of(option::model));
  for (const auto& [name, value] : settings) {
    // These are the same in all trials of a search.
    if (name == option::model.name || name == option::no_interest.name ||
        name == option::timeless.name || name == option::links.name)
      continue;
    key += fmt::format(" --{}{}", name, value == "true" ? "" : " " + value);
  }
  return fmt::format("{} fold {}", key, fold);
}

ModelRecord ModelRecord::read(const Hdf5Reader& file) {
  file.expect("model");
  auto record = read_record<ModelRecord>(file);
  if (file.has(folded_items_array))
    record.folded_items = file.values<RowNumber>(folded_items_array);
  return record;
}

template <class Record>
void write_record(Hdf5Writer& file, const Record& record) {
  // Only a file's name can be other than UTF-8, and it serves only to tell runs apart.
  file.record(array_of_record<Record>(),
              encode(record).dump(-1, ' ', false, Json::error_handler_t::replace));
}

template <class Record>
Record read_record(const Hdf5Reader& file) {
  // Up to format version 2, the summary had what there was of the provenance.
  const bool is_in_summary = Is<Record, Provenance> && !has_record<Record>(file);
  const std::string array =
      is_in_summary ? array_of_record<RatingSummary>() : array_of_record<Record>();
  const std::string text = file.record(array);
  Record record;
  try {
    if (version_1::is_record(text)) {
      version_1::migrate(text, record);
    } else {
      decode(Json::parse(text), record);
    }
  } catch (const std::exception& error) {
    refuse("{}: cannot understand {}: {}", file.name().string(), array, error.what());
  }
  if constexpr (Is<Record, Provenance>) {
    if (is_in_summary) record.ledger.unlisted = read_record<RatingSummary>(file).ratings;
  }
  if constexpr (Is<Record, RunRecord>) {
    if (version_1::is_record(text) && has_record<TrialErrors>(file))
      record.sweeps = version_1::sweeps_of(read_record<TrialErrors>(file));
    leave_out_counting(record);
  }
  if constexpr (Is<Record, ModelRecord>) leave_out_counting(record.run);
  return record;
}

template <class Record>
bool has_record(const Hdf5Reader& file) {
  return file.has(array_of_record<Record>());
}

template void write_record(Hdf5Writer&, const RatingSummary&);
template void write_record(Hdf5Writer&, const Provenance&);
template void write_record(Hdf5Writer&, const Progress&);
template void write_record(Hdf5Writer&, const RunRecord&);
template void write_record(Hdf5Writer&, const ModelRecord&);
template void write_record(Hdf5Writer&, const TrialErrors&);
template RatingSummary read_record(const Hdf5Reader&);
template Provenance read_record(const Hdf5Reader&);
template Progress read_record(const Hdf5Reader&);
template RunRecord read_record(const Hdf5Reader&);
template TrialErrors read_record(const Hdf5Reader&);
template bool has_record<Provenance>(const Hdf5Reader&);
template bool has_record<Progress>(const Hdf5Reader&);

}  // namespace rankfold
