// Prints the median microseconds of one user's top 10 from a loaded model: for a known user,
// for a new one with 50 ratings, and for what follows a session of 10 items. Ids are whole numbers
// from 1 on, as `rankfold generate` has them.

#include <chrono>
#include <iostream>
#include <random>

#include "rankfold/rankfold.hpp"

namespace {

template <class Call>
double median_microseconds(Call call) {
  std::vector<double> times(300);
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    call();
    time = 1e6 * rankfold::Seconds(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

void measure(const char* path) {
  using namespace rankfold;
  const Model model = Model::load(Context({option::quiet()}), path);
  const Report about = model.info();
  const std::uint64_t users = about["users"].count();
  const std::uint64_t items = about["items"].count();
  std::mt19937_64 random(1);
  const auto any_of = [&](std::uint64_t count) {
    return static_cast<std::int64_t>(1 + random() % count);
  };

  std::cout << median_microseconds([&] {
    const std::array user{any_of(users)};
    return model.recommend(Frame{{"user", user}});
  }) << ' ';
  for (const bool is_session : {false, true}) {
    const std::vector<std::string> newcomer(is_session ? 10 : 50, "new");
    std::vector<std::int64_t> rated(newcomer.size());
    std::vector<float> ratings(newcomer.size());
    std::cout << median_microseconds([&] {
      std::ranges::generate(rated, [&] { return any_of(items); });
      std::ranges::generate(ratings, [&] { return static_cast<float>(any_of(5)); });
      RecommendOptions options;
      if (is_session) options.set(option::rank_by("next"));
      options.history = Frame{{"user", newcomer}, {"item", rated}, {"rating", ratings}};
      return model.recommend(std::nullopt, options);
    }) << (is_session ? '\n' : ' ');
  }
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc != 2) throw std::invalid_argument("usage: one_user MODEL.h5");
    measure(argv[1]);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
