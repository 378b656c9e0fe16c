// Does in memory what the commands do on files, in the locale of its environment and with one that
// misprints every number in streams. Only the results are written, to the working directory.
// Usage: library_client alone|world TRAIN TEST FRESH [NAME VALUE]...

#include <charconv>
#include <clocale>
#include <fstream>
#include <iostream>
#include <rankfold/rankfold.hpp>

namespace {

using namespace rankfold;

struct HostilePunctuation : std::numpunct<char> {
  [[nodiscard]] char do_decimal_point() const override { return ','; }
  [[nodiscard]] char do_thousands_sep() const override { return '.'; }
  [[nodiscard]] std::string do_grouping() const override { return "\1"; }
};

/// This rank's run of the lines of a table with a header.
struct Share {
  std::vector<std::string> users;
  std::vector<std::string> items;
  std::vector<float> values;

  Share(const Context& context, const char* path) {
    std::vector<std::string> words;
    std::ifstream file(path);
    for (std::string word; file >> word;) words.push_back(word);
    const std::size_t lines = words.size() / 3 - 1;
    const auto first_of = [&](int rank) { return 1 + lines * rank / context.ranks(); };
    for (std::size_t i = first_of(context.rank()); i < first_of(context.rank() + 1); ++i) {
      users.push_back(words[3 * i]);
      items.push_back(words[3 * i + 1]);
      const std::string& value = words[3 * i + 2];
      std::from_chars(value.data(), value.data() + value.size(), values.emplace_back());
    }
  }

  [[nodiscard]] Frame columns() const {
    return {{"user", users}, {"item", items}, {"rating", values}};
  }
};

Model run(const Context& context, std::span<char*> words) {
  const Share training(context, words[0]);
  const Share test(context, words[1]);
  const Share fresh(context, words[2]);
  TrainOptions options;
  for (std::size_t i = 3; i + 1 < words.size(); i += 2) options.set({words[i], words[i + 1]});

  const Model model = train(context, Dataset::open(context, training.columns()), options);
  const Report errors = model.evaluate(Dataset::open(context, test.columns()), {option::top(5)});
  const Model folded = model.fold_in(Dataset::load(context, fresh.columns()));
  if (context.rank() == 0) {
    std::cout << "files " << (std::filesystem::is_empty(".") ? "none" : "some") << '\n'
              << "point " << std::localeconv()->decimal_point << '\n';
    for (const auto& [name, value] : errors.fields()) {
      if (std::holds_alternative<double>(value.value()))
        std::cout << name << ' ' << Setting(name, value.number()).text << '\n';
    }
  }

  model.predict(test.columns(), *table_file(context, "predictions.tsv"));
  model.recommend(Frame{{"user", fresh.users}}, *table_file(context, "some-lists.tsv"));
  folded.recommend(std::nullopt, *table_file(context, "lists.tsv"), {option::top(3)});
  model.similar(std::nullopt, *table_file(context, "neighbours.tsv"));
  model.factors(*table_folder(context, "factors"));
  model.save("model.h5");
  folded.save("folded.h5");
  return Model::load(context, "model.h5");
}

}  // namespace

int main(int argc, char** argv) try {
  std::locale::global(std::locale(std::locale::classic(), new HostilePunctuation));
  std::setlocale(LC_NUMERIC, "");
  const std::span words(argv + 2, argc - 2);
  if (std::string_view(argv[1]) == "alone") {
    run(Context({option::quiet()}), words);
    return 0;
  }
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  const Model outlives_mpi = run(Context(MPI_COMM_WORLD, {option::quiet()}), words);
  MPI_Finalize();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
