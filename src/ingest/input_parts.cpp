#include "ingest/input_parts.hpp"

#include "ingest/input_files.hpp"
#include "store/ratings_file.hpp"

namespace rankfold {
namespace {

LoadedRatings read_prepared(const Communicator& comm, const Path& path, Feedback feedback,
                            Times times, const Preview& preview) {
  const Hdf5Reader file(comm, path);
  expect_ratings(file);
  const bool is_model = file.kind() == "model";
  RatingSummary summary = read_summary(file);
  summary.features = {};
  check_suits(summary, feedback, times, path, is_model);
  if (times == Times::none) summary.set_times({});
  if (preview) preview(summary);
  LoadedRatings ratings{read_ids(file, comm), is_model ? "a model's ratings" : "prepared data"};
  ratings.summary = summary;
  read_matrix(file, comm, ratings);
  return ratings;
}

/// Prepared data, line by line.
class StoredSource final : public BatchSource {
 public:
  StoredSource(const Communicator& comm, std::string path, LoadedRatings ratings,
               const ReadOptions& options)
      : BatchSource(comm, options), path_(std::move(path)), ratings_(std::move(ratings)) {
    const RatingSummary& summary = ratings_.summary;
    found = {.description = ratings_.description,
             .has_values = summary.has_values,
             .has_times = summary.has_times(),
             .count_name = summary.count_name};
  }

  void for_each_round(const RoundVisitor& visit) override {
    ratings_.for_each_batch(
        ranks, [](Count) { return true; },
        [&](RatingBatch batch) {
          screen(batch, asked, {}, tally, [](std::size_t) { return 0; });
          check_bad_lines();
          visit({&batch, 1});
        });
  }

 private:
  [[nodiscard]] std::string place_of(const Tally::Fault& /*fault*/) const override { return path_; }

  std::string path_;
  LoadedRatings ratings_;
};

}  // namespace

InputParts::InputParts(const Communicator& comm, const Input& input, const LoadOptions& options)
    : reading{.fields = options.feedback == Feedback::ratings ? Fields::ratings : Fields::counts,
              .rules = options.rules},
      comm_(comm),
      input_(input),
      feedback_(options.feedback) {
  if (const auto* frame = std::get_if<Frame>(&input)) reading.read(frame->format);
  if (const auto* files = std::get_if<Files>(&input)) {
    reading.read(files->format);
    files_ = list_input_files(comm, files->paths);
  }
}

void InputParts::for_each(Times times, const std::function<void(BatchSource&)>& take_batches,
                          const std::function<void(LoadedRatings)>& take_whole,
                          const Preview& preview) const {
  ReadOptions options = reading;
  options.times = times;
  const LineRules& rules = options.rules;
  if (files_.empty()) take_batches(*open_batches(comm_, input_, options));
  for (auto first = files_.begin(); first != files_.end();) {
    if (first->kind != DataFile::Kind::prepared) {
      const auto end = std::find_if(first, files_.end(),
                                    [&](const DataFile& file) { return file.kind != first->kind; });
      take_batches(*open_files(comm_, {std::exchange(first, end), end}, options));
      continue;
    }
    const std::string& path = first++->path;
    LoadedRatings ratings = read_prepared(comm_, path, feedback_, times, preview);
    const RatingSummary& summary = ratings.summary;
    const bool is_in_scale = !rules.scale || (rules.scale->lowest <= summary.lowest &&
                                              summary.highest <= rules.scale->highest);
    if (take_whole && is_in_scale && rules.missing.empty()) {
      take_whole(std::move(ratings));
    } else {
      StoredSource source(comm_, path, std::move(ratings), options);
      take_batches(source);
    }
  }
}

bool InputParts::has_times() const {
  InputParts others = *this;
  bool has = false;
  std::erase_if(others.files_, [&](const DataFile& file) {
    if (file.kind != DataFile::Kind::prepared) return false;
    has = has || read_summary(Hdf5Reader(comm_, file.path)).has_times();
    return true;
  });
  if (!has && (files_.empty() || !others.files_.empty()))
    others.for_each(Times::if_any, [&](BatchSource& part) { has = has || part.facts().has_times; });
  return has;
}

}  // namespace rankfold
