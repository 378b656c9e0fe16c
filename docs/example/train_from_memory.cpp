// Each rank makes up the ratings of its own users. Together they train a model in memory, save it,
// load it again, ask it questions, and fold in a new user.
// Usage: mpirun -n 4 train_from_memory MODEL.h5

#include <iostream>
#include <rankfold/rankfold.hpp>
#include <string>
#include <vector>

namespace {

namespace option = rankfold::option;
using Texts = std::vector<std::string>;

/// Even users like even items, and odd users odd ones.
rankfold::Dataset make_up_ratings(const rankfold::Context& context) {
  Texts users;
  Texts items;
  std::vector<float> values;
  for (int user = context.rank(); user < 200; user += context.ranks()) {
    for (int item = user % 3; item < 60; item += 3) {
      users.push_back("user" + std::to_string(user));
      items.push_back("item" + std::to_string(item));
      values.push_back(user % 2 == item % 2 ? 5 : 1);
    }
  }
  return rankfold::Dataset::load(
      context, rankfold::Frame{{"user", users}, {"item", items}, {"rating", values}});
}

void run(const rankfold::Context& context, const std::string& path) {
  const rankfold::Dataset ratings = make_up_ratings(context);
  rankfold::train(context, ratings, {option::factors(8)}).save(path);
  const rankfold::Model model = rankfold::Model::load(context, path);
  const std::uint64_t count = model.info()["ratings"].count();
  if (context.rank() == 0) std::cout << "Trained on " << count << " ratings\n";

  // Every rank makes every call, and gets the answers to its own questions. Here only rank 0 asks.
  const auto ask = [&](const Texts& ids) { return context.rank() == 0 ? ids : Texts(); };

  const rankfold::Table predicted = model.predict(
      rankfold::Frame{{"user", ask({"user0", "user0"})}, {"item", ask({"item0", "item3"})}});
  for (std::size_t i = 0; i < predicted.size(); ++i) {
    std::cout << "user0 would give " << predicted.texts("item")[i] << " "
              << predicted.numbers("prediction")[i] << '\n';
  }

  const Texts users = ask({"zoe", "zoe", "zoe", "zoe"});
  const Texts items = ask({"item0", "item1", "item2", "item3"});
  const std::vector<float> values =
      context.rank() == 0 ? std::vector<float>{1, 5, 1, 5} : std::vector<float>();
  const rankfold::Model larger = model.fold_in(rankfold::Dataset::load(
      context, rankfold::Frame{{"user", users}, {"item", items}, {"rating", values}}));

  const rankfold::Table lists =
      larger.recommend(rankfold::Frame{{"user", ask({"user0", "zoe"})}}, {option::top(2)});
  for (std::size_t i = 0; i < lists.size(); ++i)
    std::cout << lists.texts("user")[i] << " might like " << lists.texts("item")[i] << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  int provided = 0;
  int rank = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);

  int status = 0;
  try {
    run(rankfold::Context(MPI_COMM_WORLD, {option::quiet()}), argc > 1 ? argv[1] : "model.h5");
  } catch (const rankfold::Error& error) {
    if (rank == 0) std::cerr << error.what() << '\n';
    status = static_cast<int>(error.code());
  } catch (const std::exception& error) {
    // A failure of this program's own, which the other ranks know nothing of.
    std::cerr << error.what() << '\n';
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
  return status;
}
