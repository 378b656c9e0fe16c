// Exact lists that score few items. The items pass by as 16-bit vectors, the longest first. One is
// scored only if its rounded product, widened by the most that rounding can have moved it, could
// get it into the list. A query ends once the remaining items are too short for that.

#include "core/parallel.hpp"
#include "inference/lists/search/coarse_items.hpp"
#include "inference/lists/search/item_block.hpp"
#include "inference/lists/search/key_bounds.hpp"
#include "kernels/sort.hpp"

namespace rankfold {
namespace {

/// The most queries that one thread takes past the items together.
constexpr Count largest_group = 96;

/// The mean length of the queries' vectors in the last part.
double usual_length(const PartRows& queries) {
  const FactorTable& rows = queries.back();
  double sum = 0;
  for (std::size_t i = 0; i < rows.size(); ++i)
    sum += Extended{rows.vector(i), rows.shape().k}.length();
  return sum / static_cast<double>(std::max<std::size_t>(rows.size(), 1));
}

/// One query's way through a block.
struct Walk {
  std::size_t query;
  const std::int16_t* rounded;
  CoarseItems::Lengths lengths;
  KeyBound bound;
  std::vector<std::uint64_t> waiting{};  ///< To be scored: a bound on the key, and the place.
  double unit = 0;                       ///< In the current chunk: a product, over its rounded one,
  double error = 0;                      ///< and how far that can be off.
};

class SievedBlock final : public ItemBlock {
 public:
  SievedBlock(const Scoring& scoring, std::vector<RowNumber> items, double query_length)
      : items_(scoring, std::move(items)),
        coarse_(goes_by_mean_product(scoring)
                    ? CoarseItems(joined_items(items_.rows), false, 1)
                    : CoarseItems(items_.rows.back(), scoring.goes_by_bias_too(), query_length)),
        bounds_(scoring, items_.rows) {}

  void offer(const Search& search) const override {
    const Count group = std::min(round_up(search.size() / thread_count() + 1, 8), largest_group);
    PerThread<std::optional<Walker>> walkers;
    parallel_chunks(search.size(), group, [&](Range queries, int thread) {
      std::optional<Walker>& walker = walkers[thread];
      if (!walker) walker.emplace(*this, search, std::min<Count>(group, search.size()));
      walker->walk(queries);
    });
  }

 private:
  /// One thread's working space.
  class Walker {
   public:
    Walker(const SievedBlock& block, const Search& search, std::size_t group)
        : block_(block),
          coarse_(block.coarse_),
          search_(search),
          scorer_(search, block.items_),
          round_(std::min(kernels::padded(search.top), kernels::right_tile)),
          walks_(group),
          joined_(kernels::padded(coarse_.width())),
          rounded_(group * coarse_.width()),
          places_(group * kernels::most_sifted + kernels::sieve_panel),
          products_(places_.size()) {}

    void walk(Range queries) {
      active_.clear();
      for (Count i = 0; i < queries.size(); ++i) active_.push_back(&start(i, queries.begin + i));
      for (const CoarseItems::Chunk& chunk : coarse_.chunks()) {
        sieves_.clear();
        std::erase_if(active_, [&](Walk* walk) { return !set_sieve(*walk, chunk); });
        if (active_.empty()) break;
        sift(chunk);
        for (Walk* walk : active_) settle(*walk, round_);
      }
      for (Count i = 0; i < queries.size(); ++i) {
        settle(walks_[i], 1);
        if (search_.boosts) scorer_.add_boosts(queries.begin + i);
      }
    }

   private:
    Walk& start(std::size_t slot, std::size_t query) {
      Walk& walk = walks_[slot];
      std::int16_t* rounded = &rounded_[slot * coarse_.width()];
      walk.query = query;
      walk.rounded = rounded;
      const float* vector = search_.queries.back().vector(query);
      if (goes_by_mean_product(search_.scoring)) {
        join_query(search_.queries, query, joined_.data());
        vector = joined_.data();
      }
      walk.lengths = coarse_.round_query(vector, rounded);
      walk.bound = block_.bounds_.of(search_, query, scorer_);
      return walk;
    }

    /// Adds the query's sieve, unless nothing from this chunk on can get into its list.
    bool set_sieve(Walk& walk, const CoarseItems::Chunk& chunk) {
      constexpr double underflow = 1e-35;
      const double reach = walk.lengths.extended * chunk.longest;
      walk.error = coarse_.error() * reach + underflow;
      walk.unit = std::max(reach, underflow) / CoarseItems::full_product;
      auto [low, high] = walk.bound.below(search_.list(walk.query).front().key);
      low += walk.error;
      high -= walk.error;
      if (low < -reach && walk.lengths.highest_in(chunk) < high) return false;
      const auto rounded = [&](double product, double inwards) {
        constexpr double range = kernels::sieve_range;
        return static_cast<std::int32_t>(std::clamp(product / walk.unit + inwards, -range, range));
      };
      kernels::Sieve sieve{walk.rounded, rounded(low, 2), rounded(high, -2)};
      if (sieve.highest < sieve.lowest) sieve.lowest = sieve.highest = -kernels::sieve_range;
      sieves_.push_back(sieve);
      return true;
    }

    void sift(const CoarseItems::Chunk& chunk) {
      const std::size_t count =
          kernels::sift(sieves_, chunk.panels, {places_.data(), products_.data()});
      for (std::size_t at = 0; at < count; ++at) {
        const auto caught = static_cast<std::size_t>(places_[at]);
        if (caught % kernels::most_sifted >= chunk.places.size()) continue;
        Walk& walk = *active_[caught / kernels::most_sifted];
        const RowNumber place = chunk.places[caught % kernels::most_sifted];
        const auto bound = static_cast<float>(walk.bound.at(products_[at] * walk.unit, walk.error));
        walk.waiting.push_back(kernels::pack(ordered_bits(bound), place));
      }
    }

    /// Scores the most hopeful items, and drops those that are hopeless after that, until fewer
    /// than `least` wait.
    void settle(Walk& walk, std::size_t least) {
      std::vector<std::uint64_t>& waiting = walk.waiting;
      if (waiting.size() < least) return;
      kernels::sort_distinct(waiting);
      auto first = waiting.begin();
      auto end = waiting.end();
      while (true) {
        const std::uint32_t worst = ordered_bits(search_.list(walk.query).front().key);
        first = std::lower_bound(first, end, kernels::pack(worst, 0));
        if (std::cmp_less(end - first, least)) break;
        std::size_t count = 0;
        while (end != first && count < round_) {
          const RowNumber place = chosen_[count] = kernels::minor_of(*--end);
          count += search_.barred[walk.query].contains(block_.items_.items[place]) ? 0 : 1;
        }
        scorer_.offer(walk.query, std::span(chosen_).first(count));
      }
      waiting.erase(end, waiting.end());
      waiting.erase(waiting.begin(), waiting.begin() + (first - waiting.begin()));
    }

    const SievedBlock& block_;
    const CoarseItems& coarse_;
    const Search& search_;
    ItemScorer scorer_;
    std::size_t round_;  ///< The items that are scored at a time.
    std::vector<Walk> walks_;
    std::vector<Walk*> active_;
    std::vector<kernels::Sieve> sieves_;
    std::vector<RowNumber> chosen_ = std::vector<RowNumber>(round_);
    Buffer<float> joined_;
    Buffer<std::int16_t> rounded_;
    Buffer<std::int32_t> places_;
    Buffer<std::int32_t> products_;
  };

  ItemRows items_;
  CoarseItems coarse_;
  KeyBounds bounds_;
};

}  // namespace

bool can_be_sieved(const Scoring& scoring) {
  if (!scoring.blend) return scoring.goes_by_product() || scoring.ceilings;
  return scoring.blend->gain == 0 || scoring.shape.rises != ScoreShape::Rises::unknown ||
         std::isfinite(scoring.shape.highest);
}

std::unique_ptr<ItemBlock> sieved_block(const Search& first, std::vector<RowNumber> items) {
  return std::make_unique<SievedBlock>(first.scoring, std::move(items),
                                       usual_length(first.queries));
}

}  // namespace rankfold
