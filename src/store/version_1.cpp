#include "store/version_1.hpp"

#include <charconv>
#include <set>

#include "core/error.hpp"
#include "core/units.hpp"

namespace rankfold::version_1 {
namespace {

constexpr std::string_view signature = "22 serialization::archive ";

/// Reads a text archive without Boost, which refuses those of any later Boost. The layout is the
/// same in all of them: words with a space between. {"a": "xy", "b": "z"} is
///
///     22 serialization::archive 18   0 0   2 0   0 0   1 a 2 xy   1 b 1 z
///     signature, Boost's version     map   size  pair  each text after its length
///
/// where the first object of each class, here the map and the pair, starts with two more words.
class Archive {
 public:
  explicit Archive(std::string_view text) : rest_(text.substr(signature.size())) { word(); }

  template <class... Fields>
  void operator()(Fields&... fields) {
    (read(fields), ...);
  }

  void read_model(ModelRecord& model, Settings& job) {
    begin_object("model");
    (*this)(model.settings, model.trained_on, job, model.progress, model.parts);
  }

  Provenance provenance;  ///< What a summary has had of it.

 private:
  std::string_view take(std::size_t length) {
    if (length > rest_.size()) refuse("it ends too soon");
    const std::string_view taken = rest_.substr(0, length);
    rest_.remove_prefix(std::min(length + 1, rest_.size()));
    return taken;
  }

  std::string_view word() { return take(std::min(rest_.find_first_of(" \n"), rest_.size())); }

  void begin_object(const std::string& type) {
    if (!seen_.insert(type).second) return;
    word();  // Whether addresses are tracked.
    word();  // The class's version.
  }

  Count begin_collection() {
    Count size = 0;
    read(size);
    word();  // The elements' version.
    return size;
  }

  // A program that called the library wrote numbers in its own locale.
  template <class Number>
    requires std::is_arithmetic_v<Number>
  void read(Number& number) {
    std::string digits(word());
    if constexpr (std::integral<Number>) {
      std::erase_if(digits, [](char c) { return c == ',' || c == '.' || c == '\''; });
    } else {
      std::ranges::replace(digits, ',', '.');
    }
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
    if (error != std::errc() || *end != '\0') refuse("\"{}\" is not a number", digits);
  }

  void read(std::optional<double>& error) {
    read(error.emplace());
    if (error < 0) error.reset();
  }

  void read(bool& flag) { flag = word() == "1"; }

  void read(std::string& text) {
    Count length = 0;
    read(length);
    text = take(length);
  }

  template <class T>
  void read(std::vector<T>& list) {
    if constexpr (std::same_as<T, SweepRecord>) begin_object("list of sweeps");
    for (Count left = begin_collection(); left > 0; --left) read(list.emplace_back());
  }

  /// No record holds two kinds of map.
  template <class T>
  void read(std::map<std::string, T>& map) {
    begin_object("map");
    for (Count left = begin_collection(); left > 0; --left) {
      begin_object("pair");
      std::string key;
      read(key);
      read(map[key]);
    }
  }

  void read(RatingSummary& data) {
    begin_object("summary");
    (*this)(data.rows.users, data.rows.items, data.ratings, data.mean, data.deviation, data.lowest,
            data.highest, data.levels, data.level_counts, provenance.repeats,
            provenance.repeats_added, provenance.missing, provenance.has_values, data.fingerprint);
  }

  void read(SweepRecord& sweep) {
    begin_object("sweep");
    (*this)(sweep.stage, sweep.sweep, sweep.objective, sweep.training_error, sweep.validation_error,
            sweep.compute_seconds, sweep.exchange_seconds, sweep.io_seconds, sweep.bytes_exchanged);
  }

  void read(Progress& progress) {
    begin_object("progress");
    (*this)(progress.stage, progress.sweep, progress.best_sweep, progress.curve, progress.kept,
            progress.parts);
  }

  std::string_view rest_;
  std::set<std::string> seen_;
};

/// No rating model had an interest part, and `implicit` had only the published confidence.
Settings without_additions(Settings options) {
  if (options["model"] == "implicit") {
    options.insert({{"confidence-exponent", "0"}, {"value-exponent", "1"}});
  } else {
    options["no-interest"] = "true";
  }
  return options;
}

/// Version 1 kept a run as one list of options, and did not say which of them were defaults.
RunRecord run_of(Settings options) {
  RunRecord run;
  for (const auto& option : options) run.given.push_back(option.first);
  if (const auto sweeps = options.extract("sweeps"))
    run.sweeps = parse_count(sweeps.mapped()).value_or(0);
  run.history = options.erase("no-history") == 0;
  run.replaces_init = options.contains("init");
  run.identity = without_additions(std::move(options));
  return run;
}

}  // namespace

bool is_record(std::string_view text) { return text.starts_with(signature); }

void migrate(std::string_view text, RatingSummary& summary) { Archive{text}(summary); }

void migrate(std::string_view text, Provenance& provenance) {
  Archive archive(text);
  RatingSummary summary;
  archive(summary);
  provenance = archive.provenance;
}

void migrate(std::string_view text, Progress& progress) { Archive{text}(progress); }

void migrate(std::string_view text, TrialErrors& trials) { Archive{text}(trials); }

void migrate(std::string_view text, RunRecord& run) {
  Settings identity;
  Archive{text}(identity);
  run = run_of(identity);
}

void migrate(std::string_view text, ModelRecord& model) {
  Settings job;
  Archive{text}.read_model(model, job);
  model.run = run_of(job);
  model.settings = without_additions(model.settings);
}

std::uint32_t sweeps_of(const TrialErrors& trials) {
  std::set<Count> found;
  for (const auto& trial : trials) {
    const std::vector<std::string> words = split(trial.first, ' ');
    for (std::size_t i = 1; i < words.size(); ++i) {
      if (words[i - 1] == "--sweeps") found.insert(parse_count(words[i]).value_or(0));
    }
  }
  return found.size() == 1 ? *found.begin() : 0;
}

}  // namespace rankfold::version_1
