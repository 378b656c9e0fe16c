#include "models/links/links.hpp"

#include "core/error.hpp"
#include "core/sparse_sums.hpp"
#include "core/spelling.hpp"
#include "core/units.hpp"
#include "kernels/sort.hpp"
#include "models/registry.hpp"

namespace rankfold {
namespace {

constexpr Count most_picks = 4096;
constexpr PartnerRule by_order{.reach = 8, .most_picks = most_picks};
constexpr PartnerRule by_basket{.basket = 64, .most_picks = most_picks};

/// Each further step between two picks leaves this share of their link.
constexpr double fading = 0.7;

/// The share of it for an item that came before.
constexpr double backwards = 0.3;

/// Terms are whole numbers in this unit, so that their order does not matter.
constexpr double unit = 1.0 / (1U << 17U);

/// An item with few picks has its links divided as if it had so many more.
constexpr float prior_picks = 5;

/// A link in order loses this share of its greatest term, since one user alone proves little.
constexpr float doubt = 0.8F;

/// Some terms of one link.
struct Evidence {
  std::uint32_t sum;
  std::uint32_t doubted;

  Evidence operator+(Evidence that) const {
    return {sum + that.sum, std::max(doubted, that.doubted)};
  }
  [[nodiscard]] float value() const {
    return static_cast<float>(sum) - doubt * static_cast<float>(doubted);
  }
};

using Sums = SparseSums<Evidence>;

/// What the partners in a window add to their links.
class Terms {
 public:
  Terms() {
    for (std::size_t steps = 1; steps <= by_order.reach; ++steps) {
      const double after = std::pow(fading, steps - 1) / unit;
      for (const std::size_t place : {by_order.reach - steps, by_order.reach + steps}) {
        apart_[place] = std::lround(after * (place < by_order.reach ? backwards : 1));
        tied_[place] = std::lround(after * (1 + backwards) / 2);
      }
    }
    for (std::size_t size = 1; size < in_basket_.size(); ++size)
      in_basket_[size] = std::lround(std::pow(size, -0.75) / unit);
  }

  void add_in_order(const Window& window, Sums& sums) const {
    sums.add(
        window.items.size(), [&](std::size_t at) { return window.items[at]; },
        [&, shift = by_order.reach - window.own](std::size_t at) {
          const std::uint32_t term =
              (window.tied.contains(at) ? tied_ : apart_)[at + shift] >> window.damping;
          return Evidence{term, term};
        });
  }

  void add_basket(const Window& window, Sums& sums) const {
    const std::uint32_t term =
        in_basket_[std::min(window.items.size(), in_basket_.size() - 1)] >> window.damping;
    sums.add(
        window.items.size(), [&](std::size_t at) { return window.items[at]; },
        [term](std::size_t) { return Evidence{term, 0}; });
  }

 private:
  std::array<std::uint32_t, 2 * by_order.reach + 1> apart_{};
  std::array<std::uint32_t, 2 * by_order.reach + 1> tied_{};
  std::array<std::uint32_t, 4 * by_basket.basket> in_basket_{};
};

/// Leaves the `count` greatest sums, each times its item's discount, as the bits of that and of the
/// item's complement: the greatest first, and of equal ones the lower item.
void keep_strongest(Sums& sums, std::span<const float> discounts, std::size_t count,
                    std::vector<std::uint64_t>& kept) {
  kept.resize(4 * count + 1);
  std::size_t size = 0;
  std::uint64_t bar = kernels::pack(1, 0);
  const auto cut = [&] {
    kernels::sort({kept.data(), size});
    if (size <= count) return;
    std::copy_n(&kept[std::exchange(size, count) - count], count, kept.begin());
    bar = kept.front();
  };
  for (std::size_t i = 0; i < sums.size(); ++i) {
    const auto [item, sum] = sums[i];
    kept[size] = kernels::pack(std::bit_cast<std::uint32_t>(sum.value() * discounts[item]), ~item);
    size += kept[size] >= bar ? 1 : 0;
    if (size == 4 * count) cut();
  }
  cut();
  kept.resize(size);
  std::ranges::reverse(kept);
}

/// Links count for more the further the smaller side outgrows the factors, and for less the longer
/// the rows are that those are fitted to.
double weight_for(const RatingSummary& data) {
  const double fewer = std::min(data.rated(Side::users), data.rated(Side::items));
  const double length = std::sqrt(data.mean_length(Side::users) * data.mean_length(Side::items));
  return to_three_digits(std::clamp(fewer / std::pow(length, 0.75) / 4500, 0.05,
                                    data.times.are_ordered() ? 0.3 : 0.8));
}

}  // namespace

Links::Links(std::size_t per_item, std::optional<double> given_weight, Feedback feedback,
             const RatingSummary& data)
    : Counting(feedback, data.times), weight(given_weight.value_or(weight_for(data))) {
  for (const char* name : {"targets", "strengths"})
    layout.tables.push_back({name, Side::items, {per_item, 0}});
  layout.tables[targets_table].names_items = true;
  footprint.places_per_item = most_picks * by_basket.basket;
  regimen.hyperparameters = {Hyperparameter::of_lists(option::link_weight, weight)};
}

void Links::count(const Histories& histories, const TimeSummary& /*times*/, Part& part) const {
  const std::vector<RowNumber> counts = histories.all_counts();
  const bool is_in_order = trained_on.are_ordered();
  const auto eased = [&](Count item) { return static_cast<float>(counts[item]) + prior_picks; };
  const Buffer<float> discounts = listed(counts.size(), [&](Count item) {
    return std::pow(eased(item), is_in_order ? -0.4F : -0.35F);
  });

  Factors& targets = part.tables[targets_table];
  Factors& strengths = part.tables[strengths_table];
  const Terms terms;
  PerThread<Sums> all_sums;
  PerThread<std::vector<std::uint64_t>> all_kept;
  const auto link = [&](std::size_t i, std::span<const Window> windows, int thread) {
    if (strengths.vector(i)[0] > 0) return;
    Sums& sums = all_sums[thread];
    Count partners = 0;
    for (const Window& window : windows) partners += window.items.size();
    sums.reset(partners, counts.size());
    for (const Window& window : windows)
      is_in_order ? terms.add_in_order(window, sums) : terms.add_basket(window, sums);
    const auto item = static_cast<RowNumber>(targets.own().begin + i);
    sums.of(item).sum = {};

    std::vector<std::uint64_t>& kept = all_kept[thread];
    keep_strongest(sums, discounts, targets.shape().k, kept);
    const double thinning = std::max(1.0, static_cast<double>(counts[item]) / most_picks);
    const auto scale =
        static_cast<float>(unit * thinning / std::pow(eased(item), is_in_order ? 0.5 : 0.65));
    for (std::size_t n = 0; n < kept.size(); ++n) {
      targets.vector(i)[n] = std::bit_cast<float>(~kernels::minor_of(kept[n]));
      strengths.vector(i)[n] = scale * std::bit_cast<float>(kernels::major_of(kept[n]));
    }
  };
  histories.for_each_item(is_in_order ? by_order : by_basket, counts, link);
}

ComponentFactory read_links(OptionReader& reader, const ModelKind& main, std::uint64_t /*seed*/) {
  if (!lists_go_by_interest(reader, main) && !reader.is_given(option::links)) return {};
  const Count per_item = reader.get(option::links);
  if (per_item == 0) return {};
  if (!lists_go_by_interest(reader, main))
    refuse("{} add to the interest; leave out {}", option::links, option::no_interest);
  const std::optional<double> weight = reader.find(option::link_weight);
  return [=, feedback = main.feedback](const RatingSummary& data) {
    return Component{.method = std::make_unique<Links>(per_item, weight, feedback, data),
                     .name = std::string(links_component),
                     .sweeps = 1,
                     .heading = "Links",
                     .note = fmt::format("counting {} ({} leaves them out)",
                                         data.times.are_ordered() ? "what follows each item"
                                                                  : "which items go together",
                                         option::links(0))};
  };
}

}  // namespace rankfold
