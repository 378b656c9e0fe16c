// What a program that serves lists relies on, through the shared library.

#include <atomic>
#include <map>
#include <numeric>
#include <thread>

#include "rankfold/rankfold.hpp"
#include "support/mpi_test.hpp"

namespace {

std::atomic<int> watched_mpi_calls = 0;
thread_local bool is_watched = false;

}  // namespace

// Whatever the library does with its ranks starts with one of these.
#define WATCH(name, parameters, arguments)            \
  extern "C" RANKFOLD_API int MPI_##name parameters { \
    watched_mpi_calls += is_watched ? 1 : 0;          \
    return PMPI_##name arguments;                     \
  }
// NOLINTBEGIN
WATCH(Allreduce, (const void* a, void* b, int n, MPI_Datatype t, MPI_Op o, MPI_Comm c),
      (a, b, n, t, o, c))
WATCH(Allgather, (const void* a, int n, MPI_Datatype t, void* b, int m, MPI_Datatype u, MPI_Comm c),
      (a, n, t, b, m, u, c))
WATCH(Alltoall, (const void* a, int n, MPI_Datatype t, void* b, int m, MPI_Datatype u, MPI_Comm c),
      (a, n, t, b, m, u, c))
WATCH(Bcast, (void* a, int n, MPI_Datatype t, int root, MPI_Comm c), (a, n, t, root, c))
WATCH(Comm_compare, (MPI_Comm a, MPI_Comm b, int* result), (a, b, result))
WATCH(Comm_dup, (MPI_Comm a, MPI_Comm* b), (a, b))
WATCH(Finalized, (int* flag), (flag))
// NOLINTEND

namespace rankfold::test {
namespace {

/// Keeps warnings out of the test's output.
Context silent_context(MPI_Comm comm) {
  ContextOptions options;
  options.listener = std::make_shared<Listener>();
  return Context(comm, options);
}

Model small_model(const Context& context, const char* kind, const Options& more = {}) {
  TrainOptions options{option::model(kind), option::factors(6), option::sweeps(4)};
  for (const auto& [name, text] : more.given()) options.set({name, text});
  return train(
      context,
      Dataset::generate(context, {option::users(700), option::items(300), option::ratings(5000)}),
      options);
}

/// Only rank 0 passes lines.
template <class T>
std::vector<T> on_first_rank(const Context& context, const std::vector<T>& lines) {
  return context.rank() == 0 ? lines : std::vector<T>();
}

struct Lines {
  std::vector<std::string> users;
  std::vector<std::string> items;
  std::vector<float> values;

  [[nodiscard]] Frame frame(const Context& context) const {
    if (context.rank() != 0) return {};
    return {{"user", users}, {"item", items}, {"rating", values}};
  }
};

const Lines fresh_ratings{{"new", "7", "new", "new", "other", "new"},
                          {"1", "2", "20", "3", "9", "3"},
                          {5, 1, 2, 1, 4, 4}};

void expect_same_lists(const Table& found, const Table& expected) {
  EXPECT_EQ(found.texts("user"), expected.texts("user"));
  EXPECT_EQ(found.texts("item"), expected.texts("item"));
  EXPECT_EQ(found.numbers("score"), expected.numbers("score"));
}

TEST(Serving, AHistoryGivesTheListsOfAFoldIn) {
  const Context context = silent_context(MPI_COMM_WORLD);
  const Scratch scratch;
  const Frame mine = fresh_ratings.frame(context);
  const auto users = on_first_rank<std::string>(context, {"new", "7", "other"});
  const std::map<std::string, Options> kinds{
      {"als", {}}, {"hmf", {}}, {"mmmf", {}}, {"bayes", {{"samples", 2}}}, {"implicit", {}}};
  for (const auto& [kind, more] : kinds) {
    SCOPED_TRACE(kind);
    const Model trained = small_model(context, kind.c_str(), more);
    trained.save(scratch / (kind + ".h5"));
    const Model model = Model::open(context, scratch / (kind + ".h5"));
    const Dataset fresh = Dataset::open(context, mine);
    const Model in_memory = trained.fold_in(fresh);
    const Model in_file = model.fold_in(fresh, {option::output(scratch / (kind + "-new.h5"))});
    for (const char* order : {"blend", "rating", "interest"}) {
      if (kind == "implicit" && order != std::string("blend")) continue;
      RecommendOptions options{option::rank_by(order), option::min_ratings(1), option::explain(2)};
      const Table expected = in_memory.recommend(Frame{{"user", users}}, options);
      expect_same_lists(in_file.recommend(Frame{{"user", users}}, options), expected);
      options.history = mine;
      const Table found = model.recommend(std::nullopt, options);
      expect_same_lists(found, expected);
      EXPECT_EQ(found.texts("because1"), expected.texts("because1"));
      EXPECT_EQ(found.texts("source"), std::vector<std::string>(users.size() * 10, "history"));
    }
  }
}

TEST(Serving, BayesListsByRatingAreTheStartOfTheWholeRanking) {
  const Context context = silent_context(MPI_COMM_WORLD);
  std::vector<std::int64_t> users(context.rank() == 0 ? 150 : 0);
  std::iota(users.begin(), users.end(), 1);
  for (const char* flag : {"no-rated-prior", "no-noise", "no-ordinal"}) {
    const Model model = small_model(context, "bayes", {{"samples", 3}, {flag, true}});
    RecommendOptions options{option::rank_by("rating"), option::min_ratings(1),
                             option::include_seen(), option::top(300)};
    const std::vector<float> all =
        model.recommend(Frame{{"user", users}}, options).numbers("score");
    options.set(option::top(3));
    const std::vector<float> best =
        model.recommend(Frame{{"user", users}}, options).numbers("score");
    ASSERT_EQ(100 * best.size(), all.size());
    for (std::size_t at = 0; at < best.size(); ++at)
      ASSERT_EQ(best[at], all[at / 3 * 300 + at % 3]) << flag;
  }
}

std::string text_of(const Report& about) {
  std::string text = about["fingerprint"].text();
  for (const char* key : {"users", "ratings", "mean", "deviation", "highest", "repeated_pairs"})
    text += ' ' + testing::PrintToString(about[key].number());
  return text;
}

TEST(Serving, AFewUsersFromFileToFileGiveTheModelThatMemoryGives) {
  const Context context = silent_context(MPI_COMM_WORLD);
  const Scratch scratch;
  // So many that some are new at either end of the rows. Their values are new levels, or floats.
  std::vector<std::int64_t> users;
  std::vector<std::int64_t> items;
  std::vector<float> values;
  for (std::int64_t i = 0; context.rank() == 0 && i < 4000; ++i) {
    users.push_back(600 + i % 3000);
    items.push_back(1 + i % 7);
    values.push_back(1 + static_cast<float>(i) / 1000);
  }
  const Lines two{{"7", "new"}, {"2", "1"}, {1.5, 5}};
  const Frame few = two.frame(context);
  for (const bool forgets : {false, true}) {
    const Path path = scratch / "model.h5";
    small_model(context, "als", {option::no_history(forgets)}).save(path, {option::overwrite()});
    for (const Input& input :
         {Input(few), Input(Frame{{"user", users}, {"item", items}, {"rating", values}}),
          Input(few)}) {
      const Model model = Model::open(context, path);
      const Dataset fresh = Dataset::open(context, input);
      const Model expected = model.fold_in(fresh, {option::refit()});
      const Model found =
          model.fold_in(fresh, {option::refit(), option::output(path), option::overwrite()});
      EXPECT_EQ(text_of(found.info()), text_of(expected.info()));
      const auto asked = on_first_rank<std::string>(context, {"7", "new", "650", "nobody"});
      const RecommendOptions options{option::include_seen(forgets), option::top(300)};
      expect_same_lists(found.recommend(Frame{{"user", asked}}, options),
                        expected.recommend(Frame{{"user", asked}}, options));
      if (context.ranks() > 1) continue;  // The two cut their rows differently.
      const std::vector<Table> tables = found.factors();
      EXPECT_EQ(tables[0].texts("id"), expected.factors()[0].texts("id"));
      EXPECT_EQ(tables[0].numbers("f1"), expected.factors()[0].numbers("f1"));
    }
  }
}

TEST(Serving, AFewNewcomersGetAnAnswerAndAMismatchDoesNot) {
  const Context context = silent_context(MPI_COMM_WORLD);
  const Model model = small_model(context, "als");
  std::vector<std::string> names(40);
  std::vector<std::int64_t> items(names.size());
  const auto ask = [&](std::size_t newcomers) {
    for (std::size_t i = 0; i < names.size(); ++i) {
      names[i] = "new" + std::to_string(i % newcomers);
      items[i] = static_cast<std::int64_t>(i + 1);
    }
    return model.predict(Frame{{"user", names}, {"item", items}});
  };
  EXPECT_EQ(ask(10).texts("unknown"), std::vector<std::string>(names.size(), "user"));
  EXPECT_THAT(error_of([&] { ask(11); }), testing::HasSubstr("none of the users"));
}

TEST(Serving, ThreadsShareAModelWithoutMpi) {
  const Context context = silent_context(MPI_COMM_SELF);
  const Scratch scratch;
  const Path path = scratch / ("model" + std::to_string(world().rank()) + ".h5");
  const Model trained = small_model(context, "als");
  trained.save(path);

  const auto answers = [&](const Model& model, std::int64_t turn) {
    const std::vector<std::int64_t> ids{1 + turn, 5000, 40 + turn};
    RecommendOptions options{option::top(3), option::min_ratings(1 + static_cast<int>(turn))};
    if (turn % 2 == 0) options.history = fresh_ratings.frame(context);
    std::vector<float> all = model.recommend(Frame{{"user", ids}}, options).numbers("score");
    const auto add = [&](const std::vector<float>& more) {
      all.insert(all.end(), more.begin(), more.end());
    };
    add(model.recommend(std::nullopt, options).numbers("score"));
    add(model.predict(Frame{{"user", ids}, {"item", ids}}).numbers("prediction"));
    add(model.similar(Frame{{"item", ids}}).numbers("score"));
    EXPECT_NE(
        error_of([&] { std::ignore = model.similar(Frame{{"item", ids}}, {option::top(0)}); }), "");
    if (turn > 0) return all;
    const Dataset fresh = Dataset::open(context, fresh_ratings.frame(context));
    add({static_cast<float>(model.evaluate(fresh, {option::include_seen()})["rmse"].number())});
    add(model.fold_in(fresh).factors().front().numbers("f0"));
    return all;
  };
  constexpr std::int64_t turns = 6;
  std::vector<std::vector<float>> expected;
  expected.reserve(turns);
  for (std::int64_t turn = 0; turn < turns; ++turn) expected.push_back(answers(trained, turn));

  const Model shared = Model::open(context, path);
  std::vector<std::jthread> threads(4);
  for (std::int64_t first = 0; first < std::ssize(threads); ++first) {
    threads[first] = std::jthread([&, first] {
      is_watched = true;
      for (std::int64_t turn = first; turn < first + turns; ++turn)
        EXPECT_EQ(answers(shared, turn % turns), expected[turn % turns]);
      EXPECT_EQ(answers(Model::load(context, path), 1), expected[1]);
    });
  }
  threads.clear();
  EXPECT_EQ(watched_mpi_calls, 0);

  is_watched = true;
  std::ignore = silent_context(MPI_COMM_SELF);
  is_watched = false;
  EXPECT_GT(watched_mpi_calls.exchange(0), 0);
}

}  // namespace
}  // namespace rankfold::test
