#include "data/generate.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numbers>
#include <numeric>

#include "comm/router.hpp"
#include "core/error.hpp"
#include "core/id_table.hpp"
#include "core/parallel.hpp"
#include "core/random.hpp"
#include "core/units.hpp"
#include "rankfold/options/data.hpp"

namespace rankfold {
namespace {

enum Purpose : std::uint32_t { activity, choices, user_taste, item_taste };

// Activity and popularity are log-normal with these spreads, as in MovieLens.
constexpr double user_spread = 1;
constexpr double item_spread = 1.5;

/// A bias and ten planted factors of falling importance, each uniform around zero.
class Taste {
 public:
  explicit Taste(const RandomKey& key) { Random(key).fill_uniform(values_); }

  /// The rating before noise.
  [[nodiscard]] double of(const Taste& item) const {
    return with_factors(3.5 + 1.4 * (values_[0] + item.values_[0] - 1), item);
  }

  /// An item's best time, as a share of the log's length.
  [[nodiscard]] double season() const { return values_.back(); }

  [[nodiscard]] double with_factors(double score, const Taste& item) const {
    double importance = 4;
    for (std::size_t f = 1; f <= 10; ++f, importance *= 0.85)
      score += importance * (values_[f] - 0.5) * (item.values_[f] - 0.5);
    return score;
  }

 private:
  std::array<float, 12> values_{};
};

/// Makes up the ratings of any user from the seed alone.
class Generator {
 public:
  explicit Generator(const GenerateOptions& options)
      : options_(options), items_(options.rows.items) {}

  /// How many ratings each of `users` has, so that all ranks' add up exactly. Collective.
  [[nodiscard]] std::vector<Count> counts(const Communicator& comm, Range users) const {
    std::vector<std::array<double, 2>> draws(
        users.size());  // A weight, and an offset for rounding.
    for (std::size_t i = 0; i < draws.size(); ++i) {
      Random random(key(activity, users.begin + i));
      draws[i] = {std::exp(user_spread * random.normal()), random.uniform()};
    }
    std::vector<Count> counts(users.size());
    const auto total_at = [&](double scale) {
      for (std::size_t i = 0; i < draws.size(); ++i) {
        const double wanted =
            std::min(scale * draws[i][0] + draws[i][1], static_cast<double>(items_));
        counts[i] =
            std::max({static_cast<Count>(wanted), reserved(users.begin + i).size(), Count{1}});
      }
      return comm.sum(std::reduce(counts.begin(), counts.end()));
    };
    for (double low = 0, high = 1e4 * static_cast<double>(items_);;) {
      const double scale = std::midpoint(low, high);
      const Count total = total_at(scale);
      if (total == options_.ratings) return counts;
      if (scale == low || scale == high)
        fail("cannot share out the ratings with this seed; try another");
      (total < options_.ratings ? low : high) = scale;
    }
  }

  void add_user(RowNumber user, Count count, IdTable& item_ids, RatingBatch& batch) const {
    Random random(key(choices, user));
    const Taste taste(key(user_taste, user));
    const auto row = static_cast<RowNumber>(batch.ids.users.size());
    batch.ids.users.push_back(fmt::format_int(Count{user} + 1).str());
    for (const RowNumber item : choose_items(user, taste, count, random)) {
      const Taste its(key(item_taste, item));
      const double rating = taste.of(its) + 0.7 * random.normal();
      if (options_.days > 0) batch.times.push_back(draw_time(its, random));
      const fmt::format_int id(Count{item} + 1);
      batch.entries.push_back({row, item_ids.intern({id.data(), id.size()}),
                               static_cast<float>(std::clamp(std::round(rating), 1.0, 5.0))});
    }
  }

 private:
  [[nodiscard]] RandomKey key(Purpose purpose, Count row) const {
    return {options_.seed, purpose, 0, 0, static_cast<RowNumber>(row)};
  }

  /// Items that a user rates for certain, so that every user and every item has a rating.
  [[nodiscard]] Range reserved(Count user) const {
    if (items_ >= options_.rows.users) return Range{0, items_}.share(user, options_.rows.users);
    return user < items_ ? Range{user, user + 1} : Range{};
  }

  /// Item 0 is the most popular. Neither distribution needs a table of all items.
  [[nodiscard]] RowNumber draw_item(Random& random) const {
    const auto items = static_cast<double>(items_);
    const double place =
        options_.popularity == GenerateOptions::Popularity::zipf
            ? std::pow(2 * items + 1, random.uniform()) / 2 - 0.5
            : items * std::erfc((random.normal() + item_spread) / std::numbers::sqrt2) / 2;
    return std::min(static_cast<Count>(place), items_ - 1);
  }

  /// In a log, the one that suits the user best among a few.
  [[nodiscard]] RowNumber pick_item(const Taste& taste, Random& random) const {
    if (options_.days == 0) return draw_item(random);
    std::pair<double, RowNumber> best{-HUGE_VAL, 0};
    for (int look = 0; look < 8; ++look) {
      const RowNumber item = draw_item(random);
      best = std::max(best, {taste.with_factors(0, Taste(key(item_taste, item))), item});
    }
    return best.second;
  }

  /// Seasons come round again, as the log's last day borders on its first.
  [[nodiscard]] double draw_time(const Taste& item, Random& random) const {
    constexpr double first_day = 1'704'067'200;  // 1 January 2024
    const double share = item.season() + 0.15 * random.normal();
    return first_day +
           std::floor((share - std::floor(share)) * static_cast<double>(options_.days * 86400));
  }

  [[nodiscard]] std::vector<RowNumber> choose_items(RowNumber user, const Taste& taste, Count count,
                                                    Random& random) const {
    std::vector<RowNumber> items(reserved(user).size());
    std::iota(items.begin(), items.end(), reserved(user).begin);
    // Repeats are drawn again. A user who has run through the popular items draws evenly.
    for (int round = 0; items.size() < count; ++round) {
      if (round >= 16 && 2 * count > items_) return fill_up(items, count, random);
      std::vector<RowNumber> drawn(count - items.size());
      for (RowNumber& item : drawn)
        item = round < 16 ? pick_item(taste, random) : random.below(items_);
      std::ranges::sort(drawn);
      std::vector<RowNumber> all(count);
      std::ranges::merge(items, drawn, all.begin());
      items.assign(all.begin(), std::unique(all.begin(), all.end()));
    }
    return items;
  }

  /// Adds items evenly in one pass, for a user who rates most of them.
  [[nodiscard]] std::vector<RowNumber> fill_up(const std::vector<RowNumber>& taken, Count count,
                                               Random& random) const {
    std::vector<RowNumber> items;
    Count free = items_ - taken.size();
    Count needed = count - taken.size();
    for (RowNumber item = 0; item < items_; ++item) {
      const bool is_taken = std::ranges::binary_search(taken, item);
      if (!is_taken && random.below(free--) >= needed) continue;
      items.push_back(item);
      needed -= is_taken ? 0 : 1;
    }
    return items;
  }

  const GenerateOptions& options_;
  Count items_;
};

}  // namespace

GenerateOptions::GenerateOptions(OptionReader& reader)
    : rows{reader.get(option::users), reader.get(option::items)},
      ratings(reader.get(option::ratings)),
      popularity(static_cast<Popularity>(reader.choice(option::popularity))),
      days(reader.get(option::days)),
      seed(reader.get(option::seed)) {
  const auto [users, items] = rows;
  if (users == 0 || items == 0 || ratings == 0)
    refuse("generate needs {}, {} and {}", option::users, option::items, option::ratings);
  if (ratings < std::max(users, items) || ratings > users * items) {
    refuse(
        "{} must be from {}, so that every user and item has one, to {}, when all pairs are rated",
        option::ratings, format_count(std::max(users, items)), format_count(users * items));
  }
}

void generate_ratings(const Communicator& comm, const GenerateOptions& options,
                      const RoundVisitor& visit) {
  const Generator generator(options);
  const Range users = comm.share_of(options.rows.users);
  const std::vector<Count> counts = generator.counts(comm, users);
  const Count users_per_batch = divide_up(options.rows.users << 18U, options.ratings);
  const Count threads = comm.max(Count(thread_count()));
  in_rounds(comm, users.size(), users_per_batch * threads, [&](Range round) {
    std::vector<RatingBatch> batches(threads);
    parallel_for(threads, [&](std::size_t index, int) {
      IdTable items;
      const Range own = round.chunk(index, users_per_batch);
      for (Count i = own.begin; i < own.end; ++i)
        generator.add_user(users.begin + i, counts[i], items, batches[index]);
      batches[index].ids.items = items.take();
    });
    visit(batches);
  });
}

}  // namespace rankfold
