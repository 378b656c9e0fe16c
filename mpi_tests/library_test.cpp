// The installed interface, through the shared library.

#include <cmath>
#include <numeric>
#include <set>
#include <thread>

#include "rankfold/rankfold.hpp"
#include "support/mpi_test.hpp"

namespace rankfold::test {
namespace {

using testing::HasSubstr;

Context quiet_context(MPI_Comm comm = MPI_COMM_WORLD, ContextOptions options = {}) {
  options.set(option::quiet());
  return Context(comm, options);
}

Dataset some_ratings(const Context& context) {
  return Dataset::generate(context, {option::users(80), option::items(40), option::ratings(1500)});
}

const TrainOptions brief{option::factors(4), option::sweeps(3), option::tolerance(0)};

TrainOptions brief_and(std::initializer_list<Setting> more) {
  TrainOptions options = brief;
  for (const Setting& setting : more) options.set(setting);
  return options;
}

/// Every rank asks the same.
std::vector<float> some_predictions(const Model& model) {
  const std::vector<std::int64_t> users{1, 2, 30, 80};
  const std::vector<std::int64_t> items{7, 1, 40, 3};
  return model.predict(Frame{{"user", users}, {"item", items}}).numbers("prediction");
}

ExitCode code_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.code();
  }
  return ExitCode::done;
}

TEST(Library, TwoContextsLiveSideBySide) {
  const Context all = quiet_context();
  const Context own = quiet_context(MPI_COMM_SELF, {option::threads(2)});
  const Dataset shared = some_ratings(all);
  const Dataset mine = some_ratings(own);
  const Model together = train(all, shared, brief);
  const Model apart = train(own, mine, brief);
  EXPECT_EQ(some_predictions(together), some_predictions(apart));
  EXPECT_NE(some_predictions(together),
            some_predictions(train(own, mine, brief_and({option::seed(2)}))));

  EXPECT_EQ(some_predictions(together), some_predictions(train(quiet_context(), shared, brief)));
  if (all.ranks() == 1) return;
  EXPECT_THAT(error_of([&] { train(all, mine, brief); }), HasSubstr("another context"));
}

TEST(Library, WorksWhereMpiErrorsReturnAndLeavesThatHandler) {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  const Context context = quiet_context(comm);
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm_get_errhandler(comm, &handler);
  EXPECT_EQ(handler, MPI_ERRORS_RETURN);
  MPI_Errhandler_free(&handler);
  MPI_Comm_free(&comm);

  EXPECT_EQ(code_of([&] { Model::load(context, "/no/such/model.h5"); }), ExitCode::bad_input);
  EXPECT_EQ(train(context, some_ratings(context), brief).info()["sweeps_done"].count(), 3);
  EXPECT_THAT(error_of([] { quiet_context(MPI_COMM_NULL); }), HasSubstr("MPI_COMM_NULL"));
}

/// On the last rank, it does something after each sweep.
struct Meddler : Listener {
  std::function<std::string()> act;

  std::string stop_reason() override {
    return act && world().rank() + 1 == world().size() ? act() : "";
  }

  int questions_left = -1;

  bool is_interrupted() override {
    return world().rank() + 1 == world().size() && questions_left-- == 0;
  }
};

std::pair<Context, std::shared_ptr<Meddler>> meddled_context() {
  ContextOptions options;
  const auto meddler = std::make_shared<Meddler>();
  options.listener = meddler;
  return {Context(MPI_COMM_WORLD, options), meddler};
}

TEST(Library, AListenersExceptionOnOneRankReachesAll) {
  const auto [context, meddler] = meddled_context();
  const Dataset ratings = some_ratings(context);
  const std::vector<float> expected = some_predictions(train(context, ratings, brief));
  meddler->act = []() -> std::string { throw std::logic_error("no more"); };
  try {
    train(context, ratings, brief);
    ADD_FAILURE();
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), ExitCode::failure);
    EXPECT_THAT(error.what(), HasSubstr("no more"));
  }
  meddler->act = nullptr;
  EXPECT_EQ(some_predictions(train(context, ratings, brief)), expected);
}

TEST(Library, AListenerOnOneRankStopsAllAndTrainingResumes) {
  const Scratch scratch;
  const auto [context, meddler] = meddled_context();
  const Dataset ratings = some_ratings(context);
  const Model straight = train(context, ratings, brief);
  const TrainOptions to_file = brief_and({option::output(scratch / "m.h5")});
  meddler->act = [] { return "lunch"; };
  EXPECT_EQ(error_of([&] { train(context, ratings, brief); }), "stopped after sweep 1 (lunch)");
  EXPECT_THAT(error_of([&] { train(context, ratings, to_file); }),
              HasSubstr("sweep 1 with a checkpoint (lunch)"));
  EXPECT_EQ(code_of([&] { some_predictions(straight); }), ExitCode::stopped);
  meddler->act = nullptr;
  EXPECT_EQ(some_predictions(train(context, ratings, to_file)), some_predictions(straight));
}

TEST(Library, AnInterruptionAnywhereEndsTheCallAndLeavesNothing) {
  const Scratch scratch;
  const auto [context, meddler] = meddled_context();
  const Dataset ratings = Dataset::generate(
      context, {option::users("20k"), option::items("300"), option::ratings("200k")});
  const Model model = train(context, ratings, brief);
  const std::vector<std::function<void()>> calls{
      [&] { train(context, ratings, brief); }, [&] { std::ignore = model.fold_in(ratings); },
      [&] { std::ignore = model.evaluate(ratings, {option::include_seen()}); },
      [&] { model.save(scratch / "m.h5"); }};
  const std::vector<float> expected = some_predictions(model);
  for (const auto& call : calls) {
    int stops = 0;
    for (int questions = 0;; questions = 2 * questions + 1, ++stops) {
      meddler->questions_left = questions;
      try {
        call();
        break;
      } catch (const Error& error) {
        ASSERT_EQ(error.code(), ExitCode::stopped) << error.what();
        EXPECT_FALSE(std::filesystem::exists(scratch / "m.h5"));
      }
    }
    EXPECT_GT(stops, 0);
  }
  meddler->questions_left = -1;
  EXPECT_EQ(some_predictions(model), expected);
}

TEST(Library, ATimeLimitCountsFromTheCall) {
  const Scratch scratch;
  const Context context = quiet_context();
  const Dataset ratings = some_ratings(context);
  const auto limited = [&](const char* name, Seconds limit) {
    return brief_and({option::output(scratch / name), option::time_limit(limit), option::sweeps(2),
                      option::weighting("sqrt"), option::no_interest()});
  };
  const auto start = std::chrono::steady_clock::now();
  EXPECT_EQ(code_of([&] { train(context, ratings, limited("a.h5", Seconds(1e-9))); }),
            ExitCode::stopped);
  // The limit is ample however slow this machine is, and the context and the process are older.
  const Seconds so_far = std::chrono::steady_clock::now() - start;
  const Seconds limit(world().max(2 + 8 * so_far.count()));
  std::this_thread::sleep_for(limit);
  EXPECT_EQ(code_of([&] { train(context, ratings, limited("b.h5", limit)); }), ExitCode::done);
}

TEST(Library, ErrorsNameOptionsAsKeywordsAndLeaveUsersTextAlone) {
  const Context context = quiet_context();
  const Dataset ratings = some_ratings(context);
  const auto refusal = [&](const TrainOptions& options) {
    return error_of([&] { train(context, ratings, options); });
  };
  EXPECT_EQ(refusal({{"cg_steps", "--cg-steps"}}),
            "`cg_steps` must be a whole number from 1 to 1000, not \"--cg-steps\"");
  EXPECT_EQ(refusal({{"alpha", 0.5}}), "`alpha` does not apply to `model=als` with `solver=cg`");
  EXPECT_EQ(refusal({option::top(3)}), "`top` is not an option of this call");
  EXPECT_THAT(refusal({option::stop_after(1)}), HasSubstr("`stop_after` needs `output`"));
  if (context.ranks() == 1) return;
  EXPECT_THAT(refusal({option::seed(context.rank())}), HasSubstr("different options"));
}

TEST(Library, ChecksItsOutputBeforeItReadsRatings) {
  const Scratch scratch;
  const Context context = quiet_context();
  const Dataset bad =
      Dataset::open(context, Files(scratch.write("bad.tsv", "a\tx\t1\nb\ty\tfour\n")));
  EXPECT_THAT(error_of([&] { train(context, bad, {option::output(scratch / "no/m.h5")}); }),
              HasSubstr("cannot write"));
  EXPECT_THAT(error_of([&] { train(context, bad); }), HasSubstr("\"four\""));
}

TEST(Library, RefusesBadColumnsOnAnyRank) {
  const Context context = quiet_context();
  const bool is_last = context.rank() + 1 == context.ranks();
  const auto refusal = [&](const std::vector<std::string>& users,
                           const std::vector<float>& values) {
    const std::vector<std::string_view> items{"x"};
    return error_of([&] {
      Dataset::load(
          context, is_last ? Frame{{"user", users}, {"item", items}, {"rating", values}} : Frame());
    });
  };
  EXPECT_EQ(refusal({"a"}, {1}), "");
  EXPECT_THAT(refusal({"a", "b"}, {1, 2}), HasSubstr("\"item\" has 1 values for 2 lines"));
  EXPECT_THAT(refusal({"a"}, {1, 2}), HasSubstr("\"rating\" has 2 values for 1 lines"));
  EXPECT_THAT(refusal({"a\nb"}, {1}), HasSubstr("line break"));
  EXPECT_THAT(refusal({"a"}, {INFINITY}), HasSubstr("infinite or too large"));
  EXPECT_THAT(refusal({"a"}, {NAN}), HasSubstr("holds no ratings"));
}

TEST(Library, RepeatsAreNeverTakenTheWrongWay) {
  const Context context = quiet_context();
  const std::vector<std::string> users{"a", "a", "b"};
  const std::vector<std::string> items{"x", "x", "y"};
  const std::vector<float> values{1, 2, 1};
  const Frame mine =
      context.rank() == 0 ? Frame{{"user", users}, {"item", items}, {"rating", values}} : Frame();
  const auto highest = [&](const Dataset& ratings, const char* model) {
    return train(context, ratings, brief_and({option::model(model)})).info()["highest"].number();
  };
  const Dataset open = Dataset::open(context, mine);
  EXPECT_EQ(highest(open, "als"), 2);
  EXPECT_EQ(highest(open, "implicit"), 3);
  EXPECT_EQ(highest(Dataset::load(context, mine, {option::implicit()}), "implicit"), 3);
  EXPECT_THAT(error_of([&] { highest(Dataset::load(context, mine), "implicit"); }),
              HasSubstr("`implicit`"));
}

TEST(Library, SplitsValidatesWarmStartsAndTunesInMemory) {
  const Scratch scratch;
  const Context context = quiet_context();
  const Dataset ratings = some_ratings(context);
  const Split parts = ratings.split();
  ratings.split(*table_folder(context, scratch / "parts"));
  const Dataset from_file = Dataset::open(context, Files(scratch / "parts/test.tsv"));
  EXPECT_EQ(parts.test.summary()["fingerprint"].text(), from_file.summary()["fingerprint"].text());
  EXPECT_EQ(parts.train.summary()["ratings"].count() + parts.test.summary()["ratings"].count(),
            1500);

  TrainOptions in_memory = brief;
  in_memory.validation = parts.test;
  in_memory.init = train(context, parts.train, brief);
  in_memory.init->save(scratch / "first.h5");
  const TrainOptions on_disk =
      brief_and({option::validation(scratch / "parts/test.tsv"), option::init(scratch / "first.h5"),
                 option::output(scratch / "tuned.h5")});
  std::size_t trials = 0;
  const Model tuned = tune(context, parts.train, in_memory,
                           [&](const Report& table) { trials = table.list().size(); });
  EXPECT_GT(trials, 2);
  EXPECT_EQ(some_predictions(tuned), some_predictions(tune(context, parts.train, on_disk)));
}

TEST(Library, SplitsByTimesInMemory) {
  const Context context = quiet_context();
  const std::vector<std::int64_t> users(3, context.rank());
  const std::vector<std::string_view> items{"old", "new", "older"};
  const std::vector<float> values{1, 2, 3};
  const std::vector<double> times{20, 30, 10};
  Collector parts;
  Dataset::open(context,
                Frame{{"user", users}, {"item", items}, {"rating", values}, {"time", times}})
      .split(parts, {option::protocol("latest"), option::test(1)});
  const Table& tested = parts.tables.at(1);
  EXPECT_EQ(world().sum(Count{tested.size()}), context.ranks());
  EXPECT_THAT(tested.texts("item"), testing::Each("new"));
}

TEST(Library, ListsHeedIdsInMemoryAndEachCallsOwnOptions) {
  const Context context = quiet_context();
  const Dataset ratings = some_ratings(context);
  const Model model = train(context, ratings, brief);
  const std::vector<std::int64_t> user{1 + context.rank()};
  const auto length = [&](const Model& asked, const RecommendOptions& options) {
    return asked.recommend(Frame{{"user", user}}, options).size();
  };
  RecommendOptions all{option::top(99), option::min_ratings(1)};
  EXPECT_LT(length(model, all), 40);
  const Model bare = train(context, ratings, brief_and({option::no_history()}));
  EXPECT_THAT(error_of([&] { length(bare, all); }), HasSubstr("`include_seen`"));
  all.set(option::include_seen());
  EXPECT_EQ(length(model, all), 40);
  EXPECT_EQ(length(bare, all), 40);

  const std::vector<std::string> among{"3", "9"};
  all.items = Frame{{"item", among}};
  EXPECT_THAT(model.recommend(Frame{{"user", user}}, all).texts("item"),
              testing::UnorderedElementsAre("3", "9"));
}

TEST(Library, AModelInAFileIsNeverTakenForItsSuccessor) {
  const Scratch scratch;
  const Context context = quiet_context();
  const Dataset ratings = some_ratings(context);
  const Model first = train(context, ratings, brief_and({option::output(scratch / "m.h5")}));
  train(context, ratings, brief_and({option::seed(2)}))
      .save(scratch / "m.h5", {option::overwrite()});
  EXPECT_THAT(error_of([&] { some_predictions(first); }), HasSubstr("has been replaced"));
}

TEST(Library, WhatComesOfAPrivateFileIsPrivate) {
  namespace fs = std::filesystem;
  const Scratch scratch;
  const Context context(MPI_COMM_WORLD, {option::quiet()});
  const Path path = scratch / "ratings.tsv";
  Dataset::generate(context, {{"users", 40}, {"items", 20}, {"ratings", 400}},
                    *table_file(context, path));
  constexpr fs::perms own = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(path, own);
  const Dataset part = Dataset::load(context, Files(path)).split().train;
  part.save(scratch / "part.h5");
  part.split(*table_folder(context, scratch / "split"));
  const Model model = train(context, part, {option::factors(2), option::sweeps(2)});
  model.recommend(std::nullopt, *table_file(context, scratch / "lists.tsv"));
  model.save(scratch / "model.h5");
  for (const char* name : {"part.h5", "split/test.tsv", "lists.tsv", "model.h5"})
    EXPECT_EQ(fs::status(scratch / name).permissions(), own) << name;
}

}  // namespace
}  // namespace rankfold::test
