#include "formats/batch_source.hpp"

#include "core/error.hpp"
#include "core/option_reader.hpp"
#include "core/units.hpp"
#include "formats/input_files.hpp"
#include "formats/memory_source.hpp"
#include "rankfold/options/data.hpp"

namespace rankfold {
namespace {

class TextSource final : public BatchSource {
 public:
  TextSource(const Communicator& comm, std::span<const Path> paths, const ReadOptions& options)
      : comm_(comm), reader_(comm, list_input_files(comm, paths), options) {}

  void for_each_batch(const BatchVisitor& visit) override {
    reader_.for_each_batch(comm_, std::cref(visit));
  }
  [[nodiscard]] std::string description() const override { return reader_.description(); }
  [[nodiscard]] bool has_values() const override { return reader_.has_values(); }
  [[nodiscard]] bool has_times() const override { return reader_.has_times(); }
  [[nodiscard]] Count missing() const override { return reader_.missing(); }
  [[nodiscard]] Count ratings_at_least() const override { return reader_.ratings_at_least(); }

 private:
  Communicator comm_;
  TextReader reader_;
};

/// Each line has the id on both sides, and a reader takes the one that it wants.
Input as_pairs(const IdInput& ids) {
  if (const auto* files = std::get_if<Files>(&ids)) return *files;
  return RatingColumns{.users = std::get<Ids>(ids), .items = std::get<Ids>(ids)};
}

}  // namespace

std::unique_ptr<BatchSource> open_batches(const Communicator& comm, const Input& input,
                                          ReadOptions options) {
  const auto* files = std::get_if<Files>(&input);
  if (files == nullptr) return open_memory(comm, input, options);
  if (files->paths.empty()) refuse("the list of files to read is empty");
  OptionReader format(files->format);
  options.columns = format.get(option::columns);
  options.separator = format.get(option::separator);
  format.refuse_unread("the format of files");
  return std::make_unique<TextSource>(comm, files->paths, options);
}

std::unique_ptr<BatchSource> open_ids(const Communicator& comm, const IdInput& ids, Side side) {
  return open_batches(comm, as_pairs(ids),
                      {.fields = side == Side::users ? Fields::users : Fields::items});
}

std::string name_of(const Input& input) {
  const std::vector<Path> paths = paths_of(input);
  if (paths.empty()) return "the input in memory";
  if (paths.size() == 1) return paths.front();
  return fmt::format("{} and {}", paths.front().string(), plural(paths.size() - 1, "other input"));
}

std::string name_of(const IdInput& ids) { return name_of(as_pairs(ids)); }

std::vector<Path> paths_of(const Input& input) {
  const auto* files = std::get_if<Files>(&input);
  return files != nullptr ? files->paths : std::vector<Path>();
}

std::vector<Path> paths_of(const IdInput& ids) { return paths_of(as_pairs(ids)); }

}  // namespace rankfold
